#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One node runs rdsx, and the other the kernel's own RDS, on TCP. Then they change places.
# kernels: 6.12 7.3
# cpus: 1
# timeout: 400
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

mixed() { on_all unload_any && on "$ours" load_rdsx && on "$theirs" load_intree; }
# A write to its buffer settings resets its connections.
reset_theirs() { on "$theirs" set_fabric tcp rds_tcp_sndbuf 1000000; }
both_ways() { stream tcp 1 2 -n 20 -s 6K && stream tcp 2 1 -n 20 -s 6K; }

# Several sockets, which the kernel's RDS would spread over eight paths if it could.
load() { stress -S 4 -R 4 -c 15 -s 0-64K -a 0-9K "$(addr tcp 1)" "$(addr tcp 2)"; }
streams() { ss -Htn state established '( sport = 16385 or dport = 16385 )' | wc -l; }

# comes_back COMMAND...: with either side as the first to send afterwards.
comes_back() {
	local first

	for first in 1 2; do
		"$@" && pings tcp "$first" $((3 - first)) && both_ways || return
	done
}

reload_ours() { on "$ours" unload_rdsx && on "$ours" load_rdsx; }
reload_theirs() { on "$theirs" wait_for 20 unload_intree && on "$theirs" load_intree; }
idle_reset() { wait_for "$PATIENCE" on "$ours" is connections up -ge 1 && "$1" && sleep 1; }

with_tcp
for ours in 1 2; do
	theirs=$((3 - ours))
	as="rdsx has the $( ((ours == 1)) && echo lower || echo higher) address"
	for first in 1 2; do
		check "$as: the modules load" mixed || finish
		check "$as: node $first sends first" pings tcp $first $((3 - first))
		check "$as: checked datagrams of up to 64 KiB, both ways" load
		check "$as: they took one path" is streams -eq 1
	done
	check "$as: IPv6, 1 MiB both ways" stress -c 2 -s 1M "$(addr6 tcp 1)" "$(addr6 tcp 2)"
	check "$as: a small receive limit holds node 1 back" \
		stress -o -c 400 -s 4K --rcvbuf 8K "$(addr tcp 1)/send" "$(addr tcp 2)/recv"
	check "$as: and node 2" \
		stress -o -c 400 -s 4K --rcvbuf 8K "$(addr tcp 1)/recv" "$(addr tcp 2)/send"
	check "$as: its map reaches us" map_stops tcp $ours $theirs
	check "$as: our map reaches it" map_stops tcp $theirs $ours
	check "$as: our resets under load lose nothing" under_resets tcp $ours $ours $ours $ours
	check "$as: traffic resumes after its resets" comes_back idle_reset reset_theirs
	check "$as: it broke no rule of ours" is on "$ours" counter conn_protocol_error -eq 0
	check "$as: it got no bare ACK" is on "$ours" fabric_counter tcp ack_sent -eq 0
	check "$as: traffic resumes after a reload of ours" comes_back reload_ours
	check "$as: and after one of its own" comes_back reload_theirs
done
finish
