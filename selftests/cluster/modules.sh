#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Loading, unloading, and what the log says of mistakes.
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

logged() { dmesg | grep -qE "$1"; }
no_rdma_resources() {
	local held

	held=$(for kind in cm_id qp cq pd; do rdma resource show "$kind"; done) || return
	! grep rdsx <<<"$held"
}

no_trace() {
	! grep -i '^rds' /proc/modules /proc/slabinfo /proc/net/protocols &&
		! pgrep -l '^(kworker/R-)?rdsx(_connect)?$' && [[ ! -e /proc/sys/net/rds ]]
}

# Many failures in a row, of which the log may show only a few.
bind_noise_is_limited() {
	local i before

	before=$(dmesg | grep -c 'cannot bind')
	for ((i = 0; i < 25; i++)); do
		rdsx-drive sink 203.0.113.1 2>/dev/null
	done
	is eval "dmesg | grep -c 'cannot bind'" -lt $((before + 25))
}

load_intree
check "rdsx does not load beside the kernel's RDS" fails load_rdsx
check "the log says why, and what to do" logged "rdsx: the kernel's own rds.*modprobe -r"

check "the modules load" fresh_rdsx || finish
# The debug kernel has only the test-only build.
[[ $RDSX_KERNEL == debug ]] ||
	check "a release build has no test switches" test ! -e /sys/module/rdsx_verbs/parameters
check "a bind to an address without RDMA fails" fails rdsx-drive sink 203.0.113.1
check "the log names the address and the cause" \
	logged 'cannot bind 203.0.113.1:5000: no device of a loaded transport'
check "that message is rate-limited" bind_noise_is_limited

for fabric in roce iwarp; do
	check "$fabric: a window under 4 is refused" fails set_fabric $fabric max_recv_wr 3
	check "$fabric: traffic" stress -c 20 -s 0-64K "$(addr $fabric 1)" "$(addr $fabric 2)"
	check "$fabric: a datagram stays queued for a host that is not there" \
		leave_orphan "$(addr $fabric)" "$(addr $fabric 77)"
done
check "RDMA resources are in use" fails no_rdma_resources
check "the modules unload, with connections up and datagrams queued" unload_rdsx
check "no RDMA resource is left" no_rdma_resources
check "no cache, thread, protocol or setting is left" no_trace
check "the kernel's RDS loads again" load_intree
finish
