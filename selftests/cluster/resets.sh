#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Exactly once and in order, through resets, packet loss and an outage.
# build: test
# kernels: 6.12 7.3 debug
# timeout: 500
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

RESETS=1000
[[ $RDSX_KERNEL != debug ]] || RESETS=40

# fell_everywhere HOOK
fell_everywhere() {
	is total hook "${1%reset_one_in}resets_within_dgram" -gt 0 &&
		is total counter recv_drop_old_seq -gt 0 &&
		{ [[ $1 == tcp/* ]] || is total hook resets_within_bundle -gt 0; }
}

# many_resets HOOK
# Each end counts the same reset, so one node's count is the number of them.
# A small count may miss the places that are checked below, so it goes on until it has not.
many_resets() {
	local goal=$(($(counter conn_reset) + RESETS)) now

	on_all hook "$1" 25
	while now=$(counter conn_reset) && ((now < goal + 200)); do
		((now < goal)) || ! fell_everywhere "$1" || break
		nap 2
		wait_for "$PATIENCE" is counter conn_reset -gt "$now" || return
	done
	on_all hook "$1" 0
}

lossy() { on_all netem "$1" loss 2% && flows 300 && on_all netem "$1"; }
dropped() { tc -s qdisc show dev "$(netdev "$1")" | sed -n 's/.*dropped \([0-9]*\).*/\1/p'; }
outage() { on_all netem "$1" loss 100% && sleep 5 && on_all netem "$1" && flows; }

tcp_has_all() { ss -Htn dport = 16385 | awk '{ print } $3 == 0 { found = 1 } END { exit !found }'; }

# Node 2's TCP has taken every byte, and its RDS none, when the link is reset.
acknowledged_by_tcp_alone() {
	local options=(-W "$PATIENCE" -n 20 -s 1K) frames

	pings tcp 1 2 && wait_for "$PATIENCE" quiet tcp 1.5 && on 2 hook tcp/hold_frames Y || return
	frames=$(fabric_counter tcp tx_frames)
	start_ready sink on 2 rdsx-drive sink "${options[@]}" "$(addr tcp 2)" || return
	start source rdsx-drive source "${options[@]}" "$(addr tcp 1)" "$(addr tcp 2)"
	wait_for "$PATIENCE" is fabric_counter tcp tx_frames -ge $((frames + 20)) &&
		wait_for "$PATIENCE" tcp_has_all && running source || return
	on 2 rdsx-drive reset "$(addr tcp 2)" &&
		wait_for "$PATIENCE" is counter send_retransmitted -ge 20 &&
		on 2 hook tcp/hold_frames N && succeeds sink && succeeds source
}

with_tcp
check "tcp: the modules load" fresh_rdsx || finish
check "tcp: a reset loses nothing that only TCP has acknowledged" acknowledged_by_tcp_alone

for fabric in roce iwarp tcp; do
	hooks=$(by_fabric $fabric '' '' tcp/)
	check "$fabric: the modules load" fresh_rdsx || finish
	on_all set_core reconnect_max_delay_ms 20
	[[ $fabric == tcp ]] || on_all set_fabric $fabric frame_size 8192 max_send_wr 16
	check "$fabric: traffic starts" start_traffic $fabric -S 2 -R 2 -s 0-20K -a 0-200 || finish
	check "$fabric: $RESETS resets at random points" many_resets "${hooks}reset_one_in"
	check "$fabric: some fell inside a datagram" is total hook "${hooks}resets_within_dgram" -gt 0
	[[ $fabric == tcp ]] ||
		check "$fabric: some fell inside a bundle" is total hook resets_within_bundle -gt 0
	check "$fabric: duplicates were filtered out" is total counter recv_drop_old_seq -gt 0

	before=$(total dropped $fabric)
	check "$fabric: traffic flows through 2% loss" lossy $fabric
	check "$fabric: packets were lost" is total dropped $fabric -gt "$before"
	check "$fabric: traffic resumes after an outage of 5 s" outage $fabric
	check "$fabric: every datagram came once and in order" stop_traffic $fabric
	check "$fabric: no rule was broken" is total counter conn_protocol_error -eq 0
	[[ $fabric == tcp ]] || check "$fabric: the credits add up" credits_add_up $fabric
done
finish
