#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One connection for each pair of addresses and TOS, made on demand and freed in time.
# kernels: 6.12 7.3 debug
# timeout: 200
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

# Each has a CQ of its own. The list of QPs itself leaves out one of siw's.
qps() {
	rdma resource show cq dev "$(rdma_dev "$1")" | awk '/rdsx_verbs/ { n++ } END { print n + 0 }'
}

all_connections() { echo $(($(connections up) + $(connections connecting) + $(connections down))); }

# The delay keeps each side's requests in flight until the other's have left.
both_connect() {
	local node

	for node in 1 2; do
		start_ready "echo.$node" on "$node" rdsx-drive echo -q 16 "$(addr "$1" "$node")" || return
	done
	on_all netem "$1" delay 300ms
	start mesh on 2 rdsx-drive mesh -q 16 -W "$PATIENCE" "$(addr "$1" 2)" "$(addr "$1" 1)"
	rdsx-drive mesh -q 16 -W "$PATIENCE" "$(addr "$1" 1)" "$(addr "$1" 2)" && succeeds mesh
}

refused_at_limit() {
	rdsx-drive source -W 1 "$(addr "$1" 1)" "$(addr2 "$1" 2)" 2>&1 | grep 'No space left'
}

for fabric in roce iwarp; do
	check "$fabric: the modules load" fresh_rdsx || finish
	check "$fabric: no connection before it is needed" is all_connections -eq 0
	check "$fabric: both sides connect 16 TOS values at once" both_connect $fabric
	on_all netem $fabric
	check "$fabric: some requests crossed" is total fabric_counter $fabric connect_raced -gt 0
	check "$fabric: each side has 16 connections" is total connections up -eq 32
	check "$fabric: and 16 QPs" wait_for 20 is total qps $fabric -eq 32
	check "$fabric: the credits add up" credits_add_up $fabric
	on_all pkill rdsx-drive

	set_core max_connections 16
	check "$fabric: past the limit, a send fails at once" refused_at_limit $fabric
	set_core max_connections 65536 idle_timeout_ms 1000

	check "$fabric: the last ACKs are in" wait_for 20 quiet $fabric 0.5
	rdsx-drive reset "$(addr $fabric 1)"
	check "$fabric: with nothing to send, nobody connects again" \
		wait_for 20 is total connections down -ge 16
	check "$fabric: and the QPs are gone" wait_for 20 is total qps $fabric -eq 0

	freed=$(counter conn_freed)
	check "$fabric: IPv6" rdsx-ping -q -c 1 -W "$PATIENCE" "$(addr6 $fabric 2)"
	set_core orphan_timeout_ms 500
	leave_orphan "$(addr $fabric)" "$(addr $fabric 77)"
	check "$fabric: a connection that nobody needs is freed" \
		wait_for 20 is counter conn_freed -gt "$freed"
done
finish
