#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Node 1 loses its device, its address or its transport module, in each state of
# a connection. The same checked run goes on throughout.
# build: test
# kernels: 6.12 debug
# timeout: 400
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

TRAFFIC_ADDR=addr2
# A connect on iWARP cannot be called off before siw's own timeout of 10 s.
QUICKLY=15

small_window() { set_fabric "$1" max_recv_wr 4; }

enter_busy() { :; }
leave_busy() { :; }
enter_idle() { on_all pkill -STOP rdsx-stress && wait_for "$PATIENCE" quiet "$1" 0.2; }
leave_idle() { on_all pkill -CONT rdsx-stress; }

# The load may have nothing queued here, so more datagrams spend what credits are left.
out_of_credits() {
	leave_orphan "$(addr2 "$1")" "$(addr2 "$1" 2)"
	quiet "$1" 0.2 && rdsx-info -s --json | grep -q '"seq"'
}
enter_throttled() { on 2 hook hold_frames Y && wait_for "$PATIENCE" out_of_credits "$1"; }
leave_throttled() { on 2 hook hold_frames N; }

# The datagram gives it a reason to connect, whatever the load had queued.
enter_connecting() {
	on 2 netem "$1" loss 100% && rdsx-drive reset "$(addr2 "$1")" &&
		start waiting rdsx-ping -q -c 1 -W "$PATIENCE" -I "$(addr2 "$1")" "$(addr2 "$1" 2)" &&
		wait_for "$PATIENCE" is connections connecting -gt 0
}
leave_connecting() { on 2 netem "$1" && succeeds waiting; }

# survives FABRIC WHAT STATE
survives() {
	local began

	"enter_$3" "$1" || return
	began=$SECONDS
	"lose_$2" "$1" && wait_for "$QUICKLY" is connections up -eq 0 || return
	((SECONDS - began <= QUICKLY)) || { echo "it took $((SECONDS - began)) s" && return 1; }
	"regain_$2" "$1" && small_window "$1" && "leave_$3" "$1" && flows 20
}

for fabric in roce iwarp; do
	check "$fabric: the modules load" fresh_rdsx || finish
	on_all small_window $fabric
	on_all set_core reconnect_max_delay_ms 200
	check "$fabric: traffic starts" start_traffic $fabric -s 40K-64K -d 8 || finish
	for what in device address module; do
		for state in busy idle throttled connecting; do
			check "$fabric: the $what goes and returns, while $state" \
				survives $fabric $what $state || finish
		done
	done
	check "$fabric: nothing was lost, repeated or reordered" stop_traffic $fabric
	check "$fabric: the credits add up" credits_add_up $fabric
done
finish
