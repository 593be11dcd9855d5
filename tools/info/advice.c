// SPDX-License-Identifier: GPL-2.0
/* --check: what to look at, for the errors that devices and their connection managers report. */
#include <errno.h>

#include "check.h"

/* No header for programs has all of these: they are the kernel's IB_WC_* and IB_EVENT_*. */
enum {
	WC_LOC_LEN_ERR		= 1,
	WC_LOC_PROT_ERR		= 4,
	WC_REM_INV_REQ_ERR	= 9,
	WC_REM_ACCESS_ERR	= 10,
	WC_REM_OP_ERR		= 11,
	WC_RETRY_EXC_ERR	= 12,
	WC_RNR_RETRY_EXC_ERR	= 13,
};

enum {
	EVENT_QP_REQ_ERR	= 2,
	EVENT_QP_ACCESS_ERR	= 3,
};

/* These are its RDMA_CM_EVENT_*, IB_CM_REJ_* and RDSX_REJECT_*. */
enum {
	CM_EVENT_ROUTE_ERROR	= 3,
	CM_EVENT_CONNECT_ERROR	= 6,
	CM_EVENT_REJECTED	= 8,
};

enum {
	REJ_STALE_CONN		= 10,
	REJ_INVALID_GID		= 12,
	REJ_INVALID_MTU		= 26,
};

enum {
	REJECT_VERSION		= 2,
};

static const struct advice lost = {
	HERE, "Packets were lost, or the peer went down. Check PFC, the MTUs and the cabling.",
	"rdma statistic show; ip -s link"
}, bad_key = {
	HERE, "A program here used a cookie that is stale, or beyond its region.",
	"rdsx-info -p"
}, bad_key_of_peer = {
	ON_PEER, "A program of the peer used a cookie that is stale, or beyond its region.",
	"rdsx-info -p"
}, bad_dma = {
	HERE, "The device could not reach a buffer. Look for faults of the IOMMU.", "dmesg | tail"
}, peer_device = {
	ON_PEER, "The peer's device failed the request, and its log says why.", "dmesg | tail"
}, bug = {
	HERE, "The two ends disagree about their buffers. Please report this.", "dmesg | grep rdsx"
}, local_device = {
	HERE, "Look for messages of the driver. Its vendor can decode a vendor error.",
	"dmesg | tail"
}, no_resources = {
	HERE, "The host or the device is out of resources. Lower max_send_wr and max_recv_wr.",
	"rdma resource show; sysctl -ar 'net.rds.*_wr'"
}, no_path = {
	HERE, "No path was found. On InfiniBand, check the subnet manager and the partition.",
	"rdma link show"
}, no_setup = {
	HERE, "The device could not connect. On iWARP, check the peer's listener and iwpmd.",
	"dmesg | tail; pgrep -a iwpmd"
}, version = {
	ON_PEER, "The hosts share no protocol version. Install the same rdsx on both.",
	"modinfo rdsx"
}, stale = {
	ON_PEER, "The peer still holds an earlier QP. If this lasts, two hosts share an address.",
	"rdma resource show cm_id"
}, gid = {
	ON_PEER, "The peer lacks the GID. Compare the RoCE versions and the VLANs.",
	"grep -rs . /sys/class/infiniband/*/ports/*/gid_attrs"
}, mtu = {
	ON_PEER, "The peer's MTU is smaller. Give both hosts the same.", "ip link"
};

static const struct advice *completion_advice(int status)
{
	switch (status) {
	case WC_RETRY_EXC_ERR:
		return &lost;
	case WC_REM_ACCESS_ERR:
	case WC_REM_INV_REQ_ERR:
		return &bad_key;
	case WC_REM_OP_ERR:
		return &peer_device;
	case WC_LOC_PROT_ERR:
		return &bad_dma;
	case WC_LOC_LEN_ERR:
	case WC_RNR_RETRY_EXC_ERR:
		return &bug;
	default:
		return &local_device;
	}
}

static const struct advice *cm_advice(const struct cause *cause)
{
	if (cause->event == CM_EVENT_ROUTE_ERROR)
		return &no_path;
	if (cause->event == CM_EVENT_CONNECT_ERROR)
		return &no_setup;
	if (cause->event != CM_EVENT_REJECTED)
		return NULL;
	if (cause->reject == REJECT_VERSION)
		return &version;
	switch (cause->status) {
	case REJ_STALE_CONN:
		return &stale;
	case REJ_INVALID_GID:
		return &gid;
	case REJ_INVALID_MTU:
		return &mtu;
	default:
		return NULL;
	}
}

/* Return NULL if the cause suggests no more than its reason does. */
const struct advice *cause_advice(const struct cause *cause)
{
	if (!cause_is_fault(cause))
		return NULL;
	switch (cause->source) {
	case RDSX_SOURCE_COMPLETION:
		/* Only an RDMA operation's invalid request is a program's fault. */
		if (cause->reason >= RDSX_REASON_OVERRUN)
			return &bug;
		return completion_advice(cause->status);
	case RDSX_SOURCE_CM_EVENT:
		return cm_advice(cause);
	case RDSX_SOURCE_ASYNC_EVENT:
		return cause->event == EVENT_QP_ACCESS_ERR || cause->event == EVENT_QP_REQ_ERR ?
		       &bad_key_of_peer : &local_device;
	default:
		if (cause->status == -ENOMEM && cause->reason == RDSX_REASON_NO_MEMORY)
			return &no_resources;
		return cause->reason == RDSX_REASON_IO_ERROR ? &local_device : NULL;
	}
}
