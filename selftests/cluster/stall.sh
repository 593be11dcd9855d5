#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Forces the four-step race of Documentation/internals/flow-control.md in the real modules.
# Node 1 sends and node 2 receives. Every timer that could end a stall is off.
# build: test
# kernels: 6.12 debug
# timeout: 200
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

race_is_over() { [[ $(on 2 hook force_race) == N ]]; }

# Node 2 holds the frames that it gets, until it next sends with the window full.
# Its first datagram lets node 1 spend the reserved credit, and a later one races.
force_race() {
	local try

	on 2 hook force_race Y
	start_ready sink on 2 rdsx-drive sink -n 20 -s 16K -W "$PATIENCE" "$(addr "$1" 2)" || return
	start source rdsx-drive source -n 20 -s 16K -b 1M -W "$PATIENCE" \
		"$(addr "$1" 1)" "$(addr "$1" 2)"
	wait_for "$PATIENCE" is fabric_counter "$1" tx_throttle -gt 0 || return
	for try in 1 2 3; do
		wait_for "$PATIENCE" quiet "$1" 0.3 || return
		on 2 rdsx-drive source -a -p $((6000 + try)) "$(addr "$1" 2)" "$(addr "$1" 1)" || return
		! race_is_over || return 0
	done
	return 1
}

prepare() {
	fresh_rdsx && on_all set_core ack_delay_ms 0 &&
		on_all set_fabric "$1" max_recv_wr 4 heartbeat_ms 0 &&
		on 2 hook skip_refetch "$3" && pings "$1" "$2" $((3 - $2))
}

stalled() { sleep 0.5 && quiet "$1" 2 && running sink; }

for fabric in roce iwarp; do
	for initiator in 1 2; do
		name="$fabric, node $initiator connects"

		check "$name, no refetch: connected" prepare $fabric $initiator Y || finish
		check "$name, no refetch: the race is forced" force_race $fabric
		# So that the rest cannot stall by chance. This sends nothing.
		on 2 hook skip_refetch N
		check "$name, no refetch: the connection stalls" stalled $fabric
		check "$name, no refetch: a ping from the receiver is answered" pings $fabric 2 1
		check "$name, no refetch: and frees it" succeeds sink
		check "$name, no refetch: the credits add up" credits_add_up $fabric
		pkill rdsx-drive
		wait

		check "$name: connected" prepare $fabric $initiator N || finish
		check "$name: the race is forced" force_race $fabric
		check "$name: traffic flows" succeeds sink
		check "$name: the refetch found the credits" \
			is on 2 fabric_counter $fabric tx_refetch_found -gt 0
		check "$name: no reset helped" is total counter conn_reset -eq 0
		check "$name: the credits add up" credits_add_up $fabric
		pkill rdsx-drive
		wait
	done
done
finish
