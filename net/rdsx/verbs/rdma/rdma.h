/* SPDX-License-Identifier: GPL-2.0 */
/* What a link and its device need of the MRs. */
#ifndef _RDSX_VERBS_RDMA_H
#define _RDSX_VERBS_RDMA_H

#include "../data/data.h"

/* siw.c */
void rdsx_verbs_siw_flushed(struct rdsx_verbs_link *vl);
void rdsx_verbs_siw_service(struct rdsx_verbs_link *vl);
void rdsx_verbs_siw_skip_idle(struct rdsx_verbs_link *vl);
void rdsx_verbs_siw_init(struct rdsx_device *dev);
void rdsx_verbs_siw_exit(struct rdsx_device *dev);

#endif
