#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Full rings both ways, then a flush. The rings are sized so that the completion
# queue is exactly as large as the drivers make it, with no slack from rounding.
# A lost completion would be the drain's marker, and teardown would hang.
# kernels: 6.12 debug
# timeout: 200
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

SENDS=4
RDMA_WRS=33

cq_entries() {
	rdma resource show cq dev "$(rdma_dev "$1")" |
		awk '/rdsx_verbs/ { for (i = 1; i < NF; i++) if ($i == "cqe") print $(i + 1) }'
}

flush_full_rings() {
	local round resets

	for round in 1 2 3; do
		flows 4 && on_all netem "$1" loss 100% || return
		sleep 0.3
		resets=$(counter conn_reset)
		on_all eval "rdsx-drive reset \$(addr $1)"
		on_all netem "$1"
		echo "round $round"
		wait_for "$PATIENCE" is counter conn_reset -gt "$resets" || return
	done
	flows 4
}

no_overflow_logged() { ! dmesg | grep -iE 'cq.*(overflow|overrun|full)'; }

check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp; do
	receives=$(by_fabric $fabric 23 24)
	on_all set_fabric $fabric max_send_wr $SENDS min_recv_wr "$receives" max_recv_wr "$receives"
	check "$fabric: traffic starts" start_traffic $fabric -s 256K -a 256K || finish
	flows 4
	check "$fabric: the CQ holds both rings, the RDMA work requests, two drain markers and one more" \
		is cq_entries $fabric -eq $((SENDS + RDMA_WRS + receives + 3))
	check "$fabric: flushes complete" flush_full_rings $fabric
	check "$fabric: the send ring was full" is fabric_counter $fabric tx_ring_full -gt 0
	check "$fabric: nothing was lost" stop_traffic $fabric
	check "$fabric: the credits add up" credits_add_up $fabric
done
check "no driver reported an overflow" on_all no_overflow_logged
finish
