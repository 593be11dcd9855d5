// SPDX-License-Identifier: GPL-2.0
/* Turning what the RDMA stack reports into the reason and the cause of a link's failure. */
#include <rdma/ib_cm.h>

#include "fail.h"

static __printf(3, 4) void rdsx_verbs_fail_cause(struct rdsx_verbs_link *vl,
						 struct rdsx_cause *cause, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(cause->text, sizeof(cause->text), fmt, args);
	va_end(args);
	if (vl->dev)
		strscpy(cause->device, vl->dev->ib_dev->name, sizeof(cause->device));
	rdsx_link_fail_cause(&vl->link, cause);
}

/* @err is the negative errno of the function that @verb names. */
void rdsx_verbs_fail_call(struct rdsx_verbs_link *vl, enum rdsx_reason reason, const char *verb,
			  int err)
{
	struct rdsx_cause cause = {
		.reason = reason,
		.source = RDSX_SOURCE_CALL,
		.status = err,
		/* siw refuses a post in this way while a QP closes. */
		.ordinary = err == -ENOTCONN,
	};

	rdsx_verbs_fail_cause(vl, &cause, "%s: %pe", verb, ERR_PTR(err));
}

/*
 * When siw sends on a socket that the peer has closed, it reports an operation error and a fatal
 * event. On siw, those are therefore part of an ordinary disconnect.
 */
static bool rdsx_verbs_on_siw(const struct rdsx_verbs_link *vl)
{
	return vl->dev->ib_dev->ops.driver_id == RDMA_DRIVER_SIW;
}

void rdsx_verbs_fail_wc(struct rdsx_verbs_link *vl, enum rdsx_reason reason, const struct ib_wc *wc)
{
	struct rdsx_cause cause = {
		.reason = reason,
		.source = RDSX_SOURCE_COMPLETION,
		.status = wc->status,
		.vendor_err = wc->vendor_err,
		.ordinary = wc->status == IB_WC_WR_FLUSH_ERR ||
			    (wc->status == IB_WC_LOC_QP_OP_ERR && rdsx_verbs_on_siw(vl)),
	};

	rdsx_verbs_fail_cause(vl, &cause, "completion: %s (%d), vendor error 0x%x",
			      ib_wc_status_msg(wc->status), wc->status, wc->vendor_err);
}

/* Like rdsx_verbs_fail_wc(), with the reason that the status implies. */
void rdsx_verbs_wc_error(struct rdsx_verbs_link *vl, const struct ib_wc *wc)
{
	switch (wc->status) {
	case IB_WC_WR_FLUSH_ERR:
		/*
		 * A rejected QP is flushed before the CM event that says why, and closing the
		 * link would lose that event. It, or else the handshake's deadline, fails it.
		 */
		if (!rdsx_link_failed(&vl->link) &&
		    (vl->link.passive || test_bit(RDSX_EVENT_ESTABLISHED, &vl->events)))
			rdsx_verbs_fail_wc(vl, RDSX_REASON_DISCONNECTED, wc);
		break;
	case IB_WC_RETRY_EXC_ERR:
		rdsx_verbs_fail_wc(vl, RDSX_REASON_SILENT, wc);
		break;
	case IB_WC_RNR_RETRY_EXC_ERR:
		rdsx_verbs_fail_wc(vl, RDSX_REASON_OVERRUN, wc);
		break;
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_REM_INV_REQ_ERR:
		rdsx_verbs_fail_wc(vl, RDSX_REASON_BAD_FRAME, wc);
		break;
	default:
		rdsx_verbs_fail_wc(vl, RDSX_REASON_IO_ERROR, wc);
	}
}

/* Takes any asynchronous event, and ignores those that a QP survives. */
void rdsx_verbs_fail_event(struct rdsx_verbs_link *vl, const struct ib_event *event)
{
	struct rdsx_cause cause = {
		.reason = RDSX_REASON_IO_ERROR,
		.source = RDSX_SOURCE_ASYNC_EVENT,
		.event = event->event,
		.ordinary = event->event == IB_EVENT_QP_FATAL && rdsx_verbs_on_siw(vl),
	};

	switch (event->event) {
	/* A user's bad rkey can cause the first two events, so they are not protocol errors. */
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_DEVICE_FATAL:
		rdsx_verbs_fail_cause(vl, &cause, "asynchronous event: %s (%d)",
				      ib_event_msg(event->event), event->event);
		break;
	default:
		break;
	}
}

static const char *rdsx_verbs_reject_text(u32 reject)
{
	switch (reject) {
	case RDSX_REJECT_BUSY:
		return "the peer is connecting too";
	case RDSX_REJECT_VERSION:
		return "no common protocol version";
	case RDSX_REJECT_ADDRESS:
		return "the peer sees other addresses";
	case RDSX_REJECT_RESOURCES:
		return "the peer is out of resources";
	case RDSX_REJECT_CLAIM:
		return "the peer's hosts file lacks this path";
	case RDSX_REJECT_KEY_NEEDED:
		return "the peer requires a key";
	case RDSX_REJECT_NO_KEY:
		return "the peer has no key";
	case RDSX_REJECT_WRONG_KEY:
		return "the peer has another key";
	default:
		return "a reason of a later rdsx";
	}
}

/*
 * An iWARP driver reports a refused TCP connection and an MPA reject as the same event, and the
 * drivers disagree on which is -ECONNREFUSED and which -ECONNRESET. But a listener of ours
 * always rejects with private data.
 */
static bool rdsx_verbs_no_listener(struct rdma_cm_id *id, const struct rdma_cm_event *event)
{
	if (rdma_cap_ib_cm(id->device, id->port_num))
		return event->status == IB_CM_REJ_INVALID_SERVICE_ID;
	return !event->param.conn.private_data_len &&
	       (event->status == -ECONNREFUSED || rdsx_verbs_driver_keeps_reject_data(id->device));
}

static enum rdsx_reason rdsx_verbs_reject_reason(const struct rdsx_verbs_link *vl, u32 reject)
{
	switch (reject) {
	case RDSX_REJECT_ADDRESS:
		/* Our REQ names the addresses that we used, so the peer saw translated ones. */
		return RDSX_REASON_NAT;
	case RDSX_REJECT_KEY_NEEDED:
		return RDSX_REASON_KEY_NEEDED;
	case RDSX_REJECT_NO_KEY:
		return RDSX_REASON_NO_KEY;
	case RDSX_REJECT_WRONG_KEY:
		return RDSX_REASON_WRONG_KEY;
	default:
		break;
	}
	/* A key's request has an unknown version for an older rdsx, and for the kernel's RDS. */
	if (READ_ONCE(vl->phase) == RDSX_PHASE_KEY &&
	    (reject ? reject == RDSX_REJECT_VERSION : !vl->vt->fabric->needs_credits))
		return RDSX_REASON_NO_KEY;
	return RDSX_REASON_REJECTED;
}

static void rdsx_verbs_fail_rejected(struct rdsx_verbs_link *vl, struct rdma_cm_id *id,
				     const struct rdma_cm_event *event, struct rdsx_cause *cause)
{
	const struct rdma_conn_param *param = &event->param.conn;

	cause->reject = rdsx_verbs_reject_parse(param->private_data, param->private_data_len);
	cause->reason = rdsx_verbs_no_listener(id, event) ? RDSX_REASON_NO_LISTENER :
			rdsx_verbs_reject_reason(vl, cause->reject);
	/* A connect race ends so. A peer that gives up its own attempt also rejects our REP. */
	cause->ordinary = cause->reject == RDSX_REJECT_BUSY ||
			  (vl->link.passive && (event->status == IB_CM_REJ_CONSUMER_DEFINED ||
						event->status == IB_CM_REJ_TIMEOUT));
	rdsx_verbs_fail_cause(vl, cause, "CM event: %s: %s (%d)%s%s", rdma_event_msg(event->event),
			      rdma_reject_msg(id, event->status), event->status,
			      cause->reject ? ": " : "",
			      cause->reject ? rdsx_verbs_reject_text(cause->reject) : "");
}

/* Takes a CM event that is no step of a successful handshake. */
void rdsx_verbs_fail_cm(struct rdsx_verbs_link *vl, struct rdma_cm_id *id,
			const struct rdma_cm_event *event)
{
	const char *name = rdma_event_msg(event->event);
	struct rdsx_cause cause = {
		.source = RDSX_SOURCE_CM_EVENT,
		.event = event->event,
		.status = event->status,
	};

	switch (event->event) {
	case RDMA_CM_EVENT_REJECTED:
		rdsx_verbs_fail_rejected(vl, id, event, &cause);
		return;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
		cause.reason = RDSX_REASON_NO_ROUTE;
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		cause.reason = RDSX_REASON_DISCONNECTED;
		cause.ordinary = true;
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		cause.reason = RDSX_REASON_NO_DEVICE;
		break;
	default:
		cause.reason = RDSX_REASON_IO_ERROR;
	}
	if (event->status < 0)
		rdsx_verbs_fail_cause(vl, &cause, "CM event: %s: %pe", name,
				      ERR_PTR(event->status));
	else if (event->status)
		rdsx_verbs_fail_cause(vl, &cause, "CM event: %s: status %d", name, event->status);
	else
		rdsx_verbs_fail_cause(vl, &cause, "CM event: %s", name);
}
