// SPDX-License-Identifier: GPL-2.0
/* The names of the core's counters, and the accounting of dropped datagrams. */
#include "base.h"

const char * const rdsx_counter_names[RDSX_NR_COUNTERS] = {
	[RDSX_COUNT_CONN_RESET]			= "conn_reset",
	[RDSX_COUNT_CONN_ESTABLISHED]		= "conn_established",
	[RDSX_COUNT_CONN_ATTEMPT_FAILED]	= "conn_attempt_failed",
	[RDSX_COUNT_CONN_PROTOCOL_ERROR]	= "conn_protocol_error",
	[RDSX_COUNT_CONN_REFUSED_LIMIT]		= "conn_refused_limit",
	[RDSX_COUNT_CONN_FREED]			= "conn_freed",
	[RDSX_COUNT_CONN_PEER_RESTARTED]	= "conn_peer_restarted",
	[RDSX_COUNT_RECV_DROP_BAD_CHECKSUM]	= "recv_drop_bad_checksum",
	[RDSX_COUNT_RECV_DROP_OLD_SEQ]		= "recv_drop_old_seq",
	[RDSX_COUNT_RECV_DROP_NO_SOCK]		= "recv_drop_no_sock",
	[RDSX_COUNT_RECV_DROP_PING]		= "recv_drop_ping",
	[RDSX_COUNT_RECV_DROP_UNREAD]		= "recv_drop_unread",
	[RDSX_COUNT_RECV_DROP_ABANDONED]	= "recv_drop_abandoned",
	[RDSX_COUNT_RECV_QUEUED]		= "recv_queued",
	[RDSX_COUNT_RECV_DELIVERED]		= "recv_delivered",
	[RDSX_COUNT_RECV_PING]			= "recv_ping",
	[RDSX_COUNT_RECV_PAUSED]		= "recv_paused",
	[RDSX_COUNT_SEND_QUEUED]		= "send_queued",
	[RDSX_COUNT_SEND_QUEUE_FULL]		= "send_queue_full",
	[RDSX_COUNT_SEND_REFUSED_LIMIT]		= "send_refused_limit",
	[RDSX_COUNT_SEND_PARKED]		= "send_parked",
	[RDSX_COUNT_SEND_SEGMENTS]		= "send_segments",
	[RDSX_COUNT_SEND_ACK_REQUIRED]		= "send_ack_required",
	[RDSX_COUNT_SEND_RETRANSMITTED]		= "send_retransmitted",
	[RDSX_COUNT_SEND_DROP_CANCELLED]	= "send_drop_cancelled",
	[RDSX_COUNT_SEND_DROP_CLOSED]		= "send_drop_closed",
	[RDSX_COUNT_SEND_DROP_TRANSFER]		= "send_drop_transfer",
	[RDSX_COUNT_SEND_DROP_IDLE]		= "send_drop_idle",
	[RDSX_COUNT_SEND_PONG]			= "send_pong",
	[RDSX_COUNT_CONG_UPDATE_QUEUED]		= "cong_update_queued",
	[RDSX_COUNT_CONG_UPDATE_RECEIVED]	= "cong_update_received",
	[RDSX_COUNT_CONG_SEND_ERROR]		= "cong_send_error",
	[RDSX_COUNT_CONG_SEND_BLOCKED]		= "cong_send_blocked",
	[RDSX_COUNT_CONN_FAILOVER]		= "conn_failover",
	[RDSX_COUNT_CONN_MOVED]			= "conn_moved",
	[RDSX_COUNT_CONN_FALLBACK]		= "conn_fallback",
	[RDSX_COUNT_CONN_REFUSED_CLAIM]		= "conn_refused_claim",
	[RDSX_COUNT_SEND_CPU_TRANSFER]		= "send_cpu_transfer",
	[RDSX_COUNT_RECV_CPU_TRANSFER]		= "recv_cpu_transfer",
	[RDSX_COUNT_CONN_REFUSED_KEY]		= "conn_refused_key",
	[RDSX_COUNT_RECV_DROP_BAD_TAG]		= "recv_drop_bad_tag",
	[RDSX_COUNT_SEND_PING]			= "send_ping",
	[RDSX_COUNT_SEND_RDMA_BYTES]		= "send_rdma_bytes",
	[RDSX_COUNT_RECV_RDMA_BYTES]		= "recv_rdma_bytes",
	[RDSX_COUNT_COPY_TO_USER]		= "copy_to_user",
};

/* Every drop goes through here, so that the counters and the trace agree. Context: any. */
void rdsx_count_drop(struct rdsx_net *rn, enum rdsx_counter counter, const struct rdsx_tuple *tuple,
		     const struct rdsx_dgram_hdr *hdr)
{
	this_cpu_inc(rn->counters[counter]);
	trace_rdsx_drop(tuple, hdr, rdsx_counter_names[counter]);
}
