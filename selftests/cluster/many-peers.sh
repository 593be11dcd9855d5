#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# 256 connections connect at once: towards one node, while attempts fail half-way;
# and from one node, while another peer is unreachable.
# build: test
# kernels: 6.12 debug
# timeout: 400
# suite: long
# alone: yes
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

mesh() { rdsx-drive mesh -W "$PATIENCE" "$@"; }

# An rxe device connects from about 250 addresses, so node 1 supplies some peers.
storm() {
	start_ready echo rdsx-drive echo "$(addr "$1" 1)" || return
	start near mesh -r -n 3 "$(many_addrs "$1" 1 56)" "$(addr "$1" 1)"
	on 2 mesh -r -n 3 "$(many_addrs "$1" 2 200)" "$(addr "$1" 1)" && succeeds near && return
	on_all eval "rdsx-info -d --json | tr '{' '\n' | grep -v 'queued_bytes.:0,.unacked_bytes.:0,'"
	return 1
}

# The time, in the quicker of two rounds, until 90% are back after a reset of all.
reconnect_us() {
	local rounds

	rounds=$(mesh -r -n 2 -q 2 "$(addr "$1" 1)" "$(many_addrs "$1" 2 128)") || return
	awk '!best || $8 < best { best = $8 } END { print best }' <<<"$rounds"
}

# Were they held up, it would be for 256 look-ups of 200 ms. The factor is for noise.
as_fast() {
	local alone=$2 beside

	beside=$(reconnect_us "$1") || return
	echo "$1: 90% were back in $((alone / 1000)) ms alone, $((beside / 1000)) ms beside a dead peer" |
		tee /run/reconnect
	((beside < 2 * alone + 1000000))
}

revive() {
	local address

	address=$(addr "$1" 77)
	on 2 ip address add "$address/24" dev "$(netdev "$1")" &&
		wait_for "$PATIENCE" is counter conn_established -gt "$2"
}

restart() {
	on_all pkill rdsx-drive
	wait
	fresh_rdsx && on_all set_fabric "$1" min_recv_wr 4 frame_size 8192 max_send_wr 8
}

for fabric in roce iwarp; do
	add_addrs $fabric 56
	on 2 add_addrs $fabric 200

	check "$fabric: the modules load" restart $fabric || finish
	on_all hook fail_handshake_one_in 25
	check "$fabric: 256 peers get through, three times over" storm $fabric
	check "$fabric: some attempts failed half-way" is total counter conn_attempt_failed -ge 30
	check "$fabric: the credits add up" credits_add_up $fabric

	check "$fabric: the modules load" restart $fabric || finish
	# Among 512 links, some heartbeat would pass between the two nodes' counts of credits.
	on_all set_fabric $fabric heartbeat_ms 0
	start_ready echo on 2 rdsx-drive echo -q 2 "$(many_addrs $fabric 2 128)"
	mesh -q 2 "$(addr $fabric 1)" "$(many_addrs $fabric 2 128)" >/dev/null
	alone=$(reconnect_us $fabric)
	start dead mesh -W 600 -q 256 "$(addr2 $fabric 1)" "$(addr $fabric 77)"
	check "$fabric: look-ups of a dead peer fail" \
		wait_for "$PATIENCE" is counter conn_attempt_failed -gt 3
	check "$fabric: 90% of 256 connections are back as fast as without it" as_fast $fabric "$alone"
	note </run/reconnect
	check "$fabric: attempts had to take turns" is fabric_counter $fabric connect_waited -gt 0
	check "$fabric: at most 64 look-ups ran at once" is hook peak_lookups -le 64
	check "$fabric: the dead peer is reached once it is there" \
		revive $fabric "$(counter conn_established)"
	# Its other connections are still connecting, so the links are not at rest yet.
	wait_for "$PATIENCE" is connections up -ge 512 >/dev/null
	check "$fabric: the credits add up" credits_add_up $fabric

	on_all pkill rdsx-drive
	wait
	check "$fabric: the modules unload" on_all unload_rdsx
	on 2 ip address delete "$(addr $fabric 77)/24" dev "$(netdev $fabric)"
	delete_addrs $fabric 56
	on 2 delete_addrs $fabric 200
done
finish
