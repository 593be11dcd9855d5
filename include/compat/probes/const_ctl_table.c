// SPDX-License-Identifier: GPL-2.0
#include <linux/sysctl.h>

#ifdef NEW
int (*probe)(const struct ctl_table *table, int write, void *buffer, size_t *len,
	     loff_t *pos) = proc_dointvec;
#else
int (*probe)(struct ctl_table *table, int write, void *buffer, size_t *len,
	     loff_t *pos) = proc_dointvec;
#endif
