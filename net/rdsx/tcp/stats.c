// SPDX-License-Identifier: GPL-2.0
/* The transport's counters, for the whole host. */
#include "tcp.h"

u64 __percpu *rdsx_tcp_counters;

const char * const rdsx_tcp_counter_names[RDSX_NR_TCP_COUNTERS] = {
	[RDSX_COUNT_CUES_SENT]		= "cues_sent",
	[RDSX_COUNT_CUES_RECEIVED]	= "cues_received",
	[RDSX_COUNT_STRANGERS_DROPPED]	= "strangers_dropped",
	[RDSX_COUNT_NAT_REFUSED]	= "nat_refused",
	[RDSX_COUNT_TX_CALLS]		= "tx_calls",
	[RDSX_COUNT_TX_FRAMES]		= "tx_frames",
	[RDSX_COUNT_TX_THROTTLE]	= "tx_throttle",
	[RDSX_COUNT_TX_PROBES]		= "tx_probes",
	[RDSX_COUNT_ACK_SENT]		= "ack_sent",
	[RDSX_COUNT_ACK_RECEIVED]	= "ack_received",
	[RDSX_COUNT_RX_COPIED]		= "rx_copied",
	[RDSX_COUNT_RX_HANDED_ON]	= "rx_handed_on",
	[RDSX_COUNT_RX_NO_MEMORY]	= "rx_no_memory",
	[RDSX_COUNT_RX_WITHHELD]	= "rx_withheld",
};
