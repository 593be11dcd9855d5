/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SHIM_LINUX_EXPORT_H
#define _SHIM_LINUX_EXPORT_H

#define SHIM_NOTHING(...)	_Static_assert(1, "")
#define EXPORT_SYMBOL_GPL	SHIM_NOTHING

#endif
