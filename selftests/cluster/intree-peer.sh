#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Node 1 runs rdsx, and node 2 the kernel's own RDS, on RoCE.
# kernels: 6.12 6.1
# timeout: 300
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

mixed() { on_all unload_any && load_rdsx && on 2 load_intree; }

under_resets() {
	local i

	start_traffic roce -s 0-20K || return
	for ((i = 0; i < 5; i++)); do
		flows 50 && rdsx-drive reset "$(addr roce 1)" || return
	done
	flows 50 && stop_traffic roce
}

for dialler in 1 2; do
	check "the modules load" mixed || finish
	check "node $dialler dials: ping" pings roce $dialler $((3 - dialler))
	check "node $dialler dials: checked datagrams of up to 64 KiB, both ways" \
		stress -S 2 -R 2 -c 25 -s 0-64K -a 0-9K "$(addr roce 1)" "$(addr roce 2)"
done
check "IPv6, 1 MiB both ways" stress -c 2 -s 1M "$(addr6 roce 1)" "$(addr6 roce 2)"
check "TOS 5, both dialling at once" stress -Q 5 -c 50 "$(addr roce 1)" "$(addr roce 2)"
check "the last datagram is acknowledged, unasked by the program" stream roce 1 2 -n 3

check "a small receive limit holds our sender back" \
	stress -o -c 400 -s 4K --rcvbuf 8K "$(addr roce 1)/send" "$(addr roce 2)/recv"
check "its map reached us" is counter cong_send_error -gt 0
check "a small receive limit holds its sender back" \
	stress -o -c 400 -s 4K --rcvbuf 8K "$(addr roce 1)/recv" "$(addr roce 2)/send"
check "our map reached it" is on 2 counter cong_send_error -gt 0

check "resets under load lose nothing" under_resets
check "it got no bundle" is counter ib_tx_bundles -eq 0
check "it got no credit" is counter ib_tx_credits_granted -eq 0
check "it broke no rule of ours" is counter conn_protocol_error -eq 0
finish
