#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Three nodes, each with 4 jobs of 4 senders and 4 receivers: a load that
# provokes the stall in Documentation/internals/flow-control.md.
# nodes: 3
# timeout: 400
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

COUNT=12
[[ $RDSX_KERNEL != debug ]] || COUNT=4

load() {
	on_all rdsx-stress -q -j 4 -S 4 -R 4 -d 2 -c "$COUNT" -s 0-6K -W "$PATIENCE" -C 203.0.113.1 \
		"$(addr "$1" 1)" "$(addr "$1" 2)" "$(addr "$1" 3)"
}

for window in 128 4; do
	check "window $window: the modules load" fresh_rdsx || finish
	for fabric in roce iwarp; do
		on_all set_fabric $fabric max_recv_wr $window heartbeat_ms 0
		check "$fabric, window $window: nothing is lost, repeated, reordered or stalled" \
			load $fabric
		check "$fabric, window $window: small datagrams shared frames" \
			is total fabric_counter $fabric tx_bundles -gt 0
	done
	check "window $window: no frame overran a window" is total counter conn_protocol_error -eq 0
	check "window $window: each pair has one connection for each fabric" \
		is total connections up -eq 12
	check "window $window: the credits add up" credits_add_up
done

with_tcp
for buffer in 0 8192; do
	check "tcp, buffers of $buffer: the modules load" fresh_rdsx || finish
	on_all set_fabric tcp rds_tcp_sndbuf $buffer rds_tcp_rcvbuf $buffer
	check "tcp, buffers of $buffer: nothing is lost, repeated, reordered or stalled" load tcp
	check "tcp, buffers of $buffer: no link was reset" is total counter conn_reset -eq 0
	check "tcp, buffers of $buffer: each pair has one connection" is total connections up -eq 6
done
finish
