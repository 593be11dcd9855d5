/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SHIM_LINUX_KCONFIG_H
#define _SHIM_LINUX_KCONFIG_H

/* The tests stand for a kernel that has all that the modules can use. */
#define IS_ENABLED(...)	1

#endif
