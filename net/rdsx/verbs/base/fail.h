/* SPDX-License-Identifier: GPL-2.0 */
/* Failing a link with what the RDMA stack has reported. Any context may call these functions. */
#ifndef _RDSX_VERBS_FAIL_H
#define _RDSX_VERBS_FAIL_H

#include "base.h"

void rdsx_verbs_fail_call(struct rdsx_verbs_link *vl, enum rdsx_reason reason, const char *verb,
			  int err);
void rdsx_verbs_fail_wc(struct rdsx_verbs_link *vl, enum rdsx_reason reason,
			const struct ib_wc *wc);
void rdsx_verbs_wc_error(struct rdsx_verbs_link *vl, const struct ib_wc *wc);
void rdsx_verbs_fail_event(struct rdsx_verbs_link *vl, const struct ib_event *event);
void rdsx_verbs_fail_cm(struct rdsx_verbs_link *vl, struct rdma_cm_id *id,
			const struct rdma_cm_event *event);

#endif
