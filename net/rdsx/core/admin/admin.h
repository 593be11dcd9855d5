/* SPDX-License-Identifier: GPL-2.0 */
/* The administrator's interfaces: sysctls and generic netlink. */
#ifndef _RDSX_ADMIN_H
#define _RDSX_ADMIN_H

#include "../conn/conn.h"

/* sysctl.c */
int rdsx_sysctl_init(struct rdsx_net *rn);
void rdsx_sysctl_exit(struct rdsx_net *rn);

/* netlink.c */
int rdsx_netlink_init(void);
void rdsx_netlink_exit(void);

#endif
