#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A peer that breaks the protocol loses its own connection and harms no other.
# It runs in user space on node 2's second address, against the modules on node 1,
# while a checked load runs between the nodes' first addresses.
# kernels: 6.12 7.3 debug
# timeout: 240
# shellcheck source=selftests/faults.sh
. "$(dirname "$0")/../faults.sh"

PROGRAMS=$RDSX_TOP/selftests/peer
CONTROL=203.0.113.1 LOAD_PORT=4021 WITNESS_PORT=4030
declare -A silent

prepare() {
	fresh_rdsx && on 2 modprobe -a ib_uverbs rdma_ucm &&
		# selftests/peer/greedy.c reckons with this overrun.
		sysctl -q net.rds.max_overrun_bytes=16384 net.rds.{ib,iw}.max_recv_wr=32
}

# peer FABRIC [ARGUMENT...]
peer() {
	on 2 "$PROGRAMS/bad-peer" "$1" "$(addr2 "$1" 2)" "$(addr "$1" 1)" "${@:2}"
}

# The ping settles who connects, so that no reset can come of both doing so.
start_load() {
	rdsx-ping -c 1 -W 30 "$(addr "$1" 2)" && resets=$(on 2 counter conn_reset) || return
	: >/run/load
	on_all rdsx-stress -q -T 0 -d 1 -s 0-8K -C "$CONTROL" -p "$LOAD_PORT" \
		"$(addr "$1" 1)/send" "$(addr "$1" 2)/recv" &>/run/load &
	load=$!
	wait_for 60 grep -q ^started /run/load
}

stop_load() {
	local status=0

	rdsx-stress --stop -C "$CONTROL" -p "$LOAD_PORT" && wait "$load" || status=$?
	cat /run/load
	return "$status"
}

# Node 2's modules see nothing of the peer's connections, so any reset there is the load's.
no_reset() {
	local now

	now=$(on 2 counter conn_reset) || return
	echo "conn_reset on node 2 was $resets, and is $now"
	((now == resets))
}

silent_results() {
	wait "${silent[$1]}"
	subtests "$1" cat "/run/silent.$1"
}

check "the modules load" prepare || finish
for fabric in roce iwarp; do
	peer $fabric &>/run/silent.$fabric &
	silent[$fabric]=$!
done

for fabric in roce iwarp; do
	check "$fabric: the load starts" start_load $fabric || continue
	"$PROGRAMS/witness" $CONTROL $WITNESS_PORT "$(addr $fabric 1)" "$(addr2 $fabric 2)" &
	subtests $fabric peer $fabric "$(addr $fabric 2)" $CONTROL $WITNESS_PORT
	check "$fabric: the load lost nothing" stop_load
	check "$fabric: the load's connection was never reset" no_reset
	check "$fabric: the credits add up" credits_add_up $fabric
done

silent_results roce
silent_results iwarp
finish
