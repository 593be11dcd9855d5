/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SHIM_LINUX_ALIGN_H
#define _SHIM_LINUX_ALIGN_H

#include <linux/const.h>

#define ALIGN(x, a)	__ALIGN_KERNEL(x, a)

#endif
