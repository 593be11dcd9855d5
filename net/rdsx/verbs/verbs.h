/* SPDX-License-Identifier: GPL-2.0 */
/* The top layer of rdsx_verbs.ko: what it registers with the core and with the RDMA stack. */
#ifndef _RDSX_VERBS_H
#define _RDSX_VERBS_H

#include "cm/cm.h"

/* client.c */
int rdsx_verbs_client_init(void);
void rdsx_verbs_client_exit(void);

/* mr_ops.c */
extern const struct rdsx_mr_ops rdsx_verbs_mr_ops;

/* ops.c */
void rdsx_verbs_fill_transport(struct rdsx_transport *trans);

#endif
