#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Datagrams far larger than the window reach a peer that never sends data, and
# then the wire falls silent. No timer may help, so they are all off.
# timeout: 200
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

packets() { cat "/sys/class/net/$(netdev "$1")/statistics/tx_packets"; }

# A few packets may be neighbour discovery or TCP's own.
silent() {
	local before

	sleep 0.5
	before=$(total packets "$1")
	quiet "$1" 1 && is total packets "$1" -le $((before + 6))
}

for window in 4 8; do
	for initiator in 1 2; do
		check "the modules load" fresh_rdsx || finish
		on_all set_core ack_delay_ms 0
		for fabric in roce iwarp; do
			name="$fabric, window $window, node $initiator connects"
			on_all set_fabric $fabric max_recv_wr $window heartbeat_ms 0
			# The initiator's QP is the one that does not retry an overrun.
			check "$name: connected" pings $fabric $initiator $((3 - initiator))
			check "$name: 1 MiB datagrams all arrive" stress -o -s 1M -c 6 \
				"$(addr $fabric 1)/send" "$(addr $fabric 2)/recv"
			check "$name: the sender ran out of credits" \
				is fabric_counter $fabric tx_throttle -gt 0
			check "$name: the wire falls silent" silent $fabric
		done
		check "window $window, node $initiator connects: no reset" is total counter conn_reset -eq 0
		check "window $window, node $initiator connects: the credits add up" credits_add_up
	done
done
finish
