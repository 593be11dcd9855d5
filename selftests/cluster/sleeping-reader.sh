#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Node 1's reader sleeps. Its memory stays bounded, its neighbours go on, and
# nothing is lost. bad-peer.sh has the sender that ignores the congestion map.
# kernels: 6.12 debug
# timeout: 300
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

unread() { echo $(($(counter recv_queued) - $(counter recv_delivered))); }

# held FABRIC MOST-UNREAD COUNT SIZE SEND-LIMIT
held() {
	local options=(-W "$PATIENCE" -n "$3" -s "$4")

	rm -f /run/gate
	start_ready sink rdsx-drive sink "${options[@]}" -b 64K -g /run/gate "$(addr "$1" 1)" || return
	start source on 2 rdsx-drive source "${options[@]}" -b "$5" "$(addr "$1" 2)" "$(addr "$1" 1)"
	wait_for "$PATIENCE" is unread -gt 0 && wait_for "$PATIENCE" quiet "$1" 0.5 &&
		running source && is unread -le "$2"
}

wakes() { touch /run/gate && succeeds sink && succeeds source; }

# A paused peer must still get our datagrams, and we its ACKs.
other_way() { stream "$1" 1 2 -n 100 -s 8K -p 5001; }

resets_add_nothing() {
	local i before established

	before=$(unread)
	for i in 1 2 3; do
		established=$(counter conn_established)
		rdsx-drive reset "$(addr "$1" 1)"
		wait_for "$PATIENCE" is counter conn_established -gt "$established" || return
	done
	wait_for "$PATIENCE" quiet "$1" 0.3 && is unread -eq "$before"
}

with_tcp
for fabric in roce iwarp tcp; do
	check "$fabric: the modules load" fresh_rdsx || finish

	# Both limits of 64 KiB, and a datagram's overshoot of each.
	check "$fabric: the map stops a sender" held $fabric 36 500 4K 64K
	check "$fabric: another port is not held up" stream $fabric 2 1 -n 50 -p 5001
	check "$fabric: nothing is lost" wakes

	# A limit of 64 KiB also means 4,096 datagrams.
	check "$fabric: it stops a flood of empty datagrams" held $fabric 8500 20000 0 64K
	check "$fabric: nothing is lost" wakes

	# All 6 MiB are queued before the link is up, so no map can stop them.
	check "$fabric: the modules load" fresh_rdsx || finish
	set_core max_overrun_bytes 262144
	# What is on its way when the pause begins is a window, or the sender's TCP buffer.
	if [[ $fabric == tcp ]]; then
		on 2 set_fabric tcp rds_tcp_sndbuf 65536
	else
		set_fabric $fabric max_recv_wr 8
	fi
	on 2 netem $fabric loss 100%
	{ wait_for "$PATIENCE" is on 2 counter send_queued -ge 384 && on 2 netem $fabric; } >/dev/null &
	check "$fabric: a pause stops what was queued already" \
		held $fabric "$(by_fabric $fabric 40 40 60)" 384 16K 8M
	check "$fabric: the sender obeyed it" is fabric_counter $fabric rx_withheld -eq 0
	check "$fabric: datagrams still flow the other way" other_way $fabric
	check "$fabric: the pause outlasts resets" resets_add_nothing $fabric
	check "$fabric: nothing is lost" wakes
	[[ $fabric == tcp ]] || check "$fabric: the credits add up" credits_add_up $fabric
done
finish
