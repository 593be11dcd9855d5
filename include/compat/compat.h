/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kbuild puts this file ahead of every source file. The rest of the tree is
 * written for the newest kernel and tests no version.
 */
#ifndef _RDSX_COMPAT_H
#define _RDSX_COMPAT_H

/* The kernel's headers would otherwise settle this before a source file can. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/net_namespace.h>

/*
 * Kernels whose register_net_sysctl() is a function find the end of a table by
 * an empty entry. Every table that we register is followed by one.
 */
#ifndef register_net_sysctl
#define register_net_sysctl_sz(net, path, table, size) \
	((void)(size), register_net_sysctl(net, path, table))
#endif

#endif
