#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Node 1 runs rdsx, and node 2 the kernel's own RDS, on RoCE.
# kernels: 6.12 6.1 7.3
# cpus: 1
# timeout: 300
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

mixed() { on_all unload_any && load_rdsx && on 2 load_intree; }

peer_is_idle() {
	local qps

	qps=$(on 2 rdma resource show qp) && [[ $qps != *"type RC"* ]]
}

# Linux 7.3 unloads its RDS without waiting for connections to close, and leaks
# them. So we leave first, and the peer tries only once to connect to us again.
part() {
	on 2 set_core reconnect_max_delay_ms 1000000000 reconnect_min_delay_ms 1000000000 &&
		unload_rdsx && wait_for "$PATIENCE" peer_is_idle && sleep 1 &&
		wait_for "$PATIENCE" peer_is_idle
}

# transfers BORROWER LENDER
transfers() {
	local status=0

	start_ready lend on "$2" rdsx-drive lend -s 1M "$(addr roce "$2")" || return
	on "$1" rdsx-drive borrow -n 2 -s 1M "$(addr roce "$1")" "$(addr roce "$2")" || status=$?
	on "$2" pkill rdsx-drive
	succeeds lend
	return "$status"
}

for initiator in 1 2; do
	((initiator == 1)) || check "the peer lets go when we leave" part
	check "the modules load" mixed || finish
	check "node $initiator connects: ping" pings roce $initiator $((3 - initiator))
	check "node $initiator connects: checked datagrams of up to 64 KiB, both ways" \
		stress -S 2 -R 2 -c 25 -s 0-64K -a 0-9K "$(addr roce 1)" "$(addr roce 2)"
done
check "IPv6, 1 MiB both ways" stress -c 2 -s 1M "$(addr6 roce 1)" "$(addr6 roce 2)"
check "TOS 5, both connecting at once" stress -Q 5 -c 50 "$(addr roce 1)" "$(addr roce 2)"
check "the last datagram is acknowledged, unasked by the program" stream roce 1 2 -n 3

check "a small receive limit holds our sender back" \
	stress -o -c 400 -s 4K --rcvbuf 8K "$(addr roce 1)/send" "$(addr roce 2)/recv"
check "its map reaches us" map_stops roce 1 2
check "a small receive limit holds its sender back" \
	stress -o -c 400 -s 4K --rcvbuf 8K "$(addr roce 1)/recv" "$(addr roce 2)/send"
check "our map reaches it" map_stops roce 2 1

check "we write and read its region" transfers 1 2
check "it writes and reads ours" transfers 2 1

check "resets under load lose nothing" under_resets roce 1 1 1 1 1
check "it got no bundle" is counter ib_tx_bundles -eq 0
check "it got no credit" is counter ib_tx_credits_granted -eq 0
check "it broke no rule of ours" is counter conn_protocol_error -eq 0
check "the peer lets go when we leave" part

check "the modules load" mixed || finish
check "the peer turns its flow control on" on 2 set_core ib/flow_control 1
for initiator in 1 2; do
	check "with that, node $initiator connects" on $initiator rdsx-ping -q -c 1 -W "$PATIENCE" \
		-Q $initiator "$(addr roce $((3 - initiator)))"
	check "and more datagrams pass than its ring holds" \
		stress -Q $initiator -d 32 -c 1500 "$(addr roce 1)" "$(addr roce 2)"
done
check "the peer lets go when we leave" part
finish
