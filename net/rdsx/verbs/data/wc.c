// SPDX-License-Identifier: GPL-2.0
/* Mapping the status of a failed completion to the reason for which the link fails. */
#include "data.h"

void rdsx_verbs_wc_error(struct rdsx_verbs_link *vl, const struct ib_wc *wc)
{
	switch (wc->status) {
	case IB_WC_WR_FLUSH_ERR:
		/*
		 * A rejected QP may be flushed before the CM event that says why, and a link
		 * keeps its first reason. That event, or else the handshake's deadline, fails it.
		 */
		if (vl->link.passive || test_bit(RDSX_EVENT_ESTABLISHED, &vl->events))
			rdsx_verbs_fail(vl, RDSX_REASON_DISCONNECTED);
		break;
	case IB_WC_RETRY_EXC_ERR:
		rdsx_verbs_fail(vl, RDSX_REASON_SILENT);
		break;
	case IB_WC_RNR_RETRY_EXC_ERR:
		rdsx_verbs_fail(vl, RDSX_REASON_OVERRUN);
		break;
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_REM_INV_REQ_ERR:
		rdsx_verbs_fail(vl, RDSX_REASON_BAD_FRAME);
		break;
	default:
		rdsx_verbs_fail(vl, RDSX_REASON_IO_ERROR);
	}
}
