#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Node 2 restarts, in several guises, and node 1 must not take its new datagrams
# for duplicates. They get every chance: the clock that their numbers start from
# is set back, and their first link is lost, so they arrive flagged as resent.
# build: test
# kernels: 6.12 debug
# timeout: 300
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

COUNT=20

as_rdsx() { load_rdsx; }
as_smaller() { load_rdsx && set_fabric "$1" max_recv_wr 4 frame_size 4144; }
as_intree() { load_intree; }

# comes_back FABRIC GUISE FIRST-NUMBER
comes_back() {
	local frames

	on 2 unload_any && on 2 date -s '1 hour ago' && hook hold_frames Y && on 2 "as_$2" "$1" || return
	frames=$(fabric_counter "$1" rx_cq_event)
	start source on 2 rdsx-drive source -W "$PATIENCE" -f "$3" -n "$COUNT" -s 6K -b 128K \
		"$(addr "$1" 2)" "$(addr "$1" 1)"
	wait_for "$PATIENCE" is fabric_counter "$1" rx_cq_event -ge $((frames + 3)) || return
	rdsx-drive reset "$(addr "$1" 1)" && hook hold_frames N && succeeds source &&
		stream "$1" 1 2 -n "$COUNT" -s 6K -p 5001
}

# Plain mode has no incarnation, and switching to it is no restart.
switch_mode() {
	local negotiate

	start_traffic roce -s 0-8K || return
	for negotiate in 0 1 0 1; do
		flows 50 && set_fabric roce negotiate "$negotiate" && rdsx-drive reset "$(addr roce 1)" || return
	done
	flows 50 && stop_traffic roce
}

for fabric in roce iwarp; do
	guises=(rdsx rdsx smaller)
	# The kernel's RDS sets off lockdep.
	[[ $fabric != roce || $RDSX_KERNEL == debug ]] || guises+=(intree rdsx)
	check "$fabric: the modules load" fresh_rdsx || finish
	start_ready survivor rdsx-drive sink -W 200 -n $((COUNT * ${#guises[@]})) -s 6K -b 1M \
		"$(addr $fabric 1)"
	for i in "${!guises[@]}"; do
		check "$fabric: the peer comes back as ${guises[i]}" \
			comes_back $fabric "${guises[i]}" $((i * COUNT)) || finish
	done
	check "$fabric: the survivor got every new datagram" succeeds survivor
	check "$fabric: the credits add up" credits_add_up $fabric
done
check "roce: a change of mode under load repeats nothing" switch_mode
check "roce: the credits add up after that" credits_add_up roce
finish
