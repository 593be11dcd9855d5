#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Dead peers with queued data hold up neither the connections to a live peer, nor MRs on siw.
# kernels: 6.12 6.1 7.3
# timeout: 300
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"
# shellcheck source=selftests/crowds.sh
. "$RDSX_TOP/selftests/crowds.sh"

DEAD=1000
TENANT=1000
RETRIES_A_SECOND=50

# The rings are small, so that the QPs towards dead peers cost little.
restart() { fresh_rdsx && set_fabric "$1" min_recv_wr 4 frame_size 8192 max_send_wr 8; }

# overtakes FABRIC UID OPTION...: the failures of the crowd are the clock. An attempt that
# queued behind the crowd would start only when most of that had failed once more.
overtakes() {
	local failed

	failed=$(counter conn_attempt_failed) &&
		(as_user "$2" rdsx-drive mesh -W "$PATIENCE" "${@:3}" "$(addr "$1" 1)" "$(addr "$1" 2)") &&
		is counter conn_attempt_failed -lt $((failed + DEAD / 2))
}

# The factor is for the first attempts that are left, and for the time that reading takes.
retries_are_paced() {
	local failed start

	wait_for "$PATIENCE" is counter conn_attempt_failed -gt $((3 * DEAD / 2)) >/dev/null || return
	start=$SECONDS
	failed=$(counter conn_attempt_failed) && nap 2 &&
		failed=$(($(counter conn_attempt_failed) - failed)) &&
		is echo "$failed" -gt 0 && is echo "$failed" -le $((2 * RETRIES_A_SECOND * (SECONDS - start)))
}

qps() { rdma resource show qp link "$(rdma_dev "$1")/1" | grep -c 'type RC'; }

# holds_qps FABRIC COUNT: the attempts take so many QPs, and no more.
holds_qps() { wait_for "$PATIENCE" is qps "$1" -ge "$2" >/dev/null && nap 1 && is qps "$1" -le "$2"; }

for fabric in roce iwarp; do
	route_dead add $fabric
	check "$fabric: the modules load" restart $fabric || finish
	start_ready echo on 2 rdsx-drive echo -q 3 "$(addr $fabric 2)"
	check "$fabric: a live peer answers" echo_us "$(addr $fabric 1)" "$(addr $fabric 2)"
	check "$fabric: a user queues data for $DEAD absent peers" start_dead $TENANT $fabric absent $DEAD
	check "$fabric: another user's first contact overtakes them" overtakes $fabric 0 -q 2
	check "$fabric: so does a reconnect" overtakes $fabric 0 -r
	check "$fabric: so does that user's own first contact" overtakes $fabric $TENANT -q 3
	[[ $fabric != roce ]] || check "$fabric: their retries go on, at a bounded rate" retries_are_paced
	stop_job dead
	on 2 pkill rdsx-drive
	wait
done

check "the modules load" restart iwarp || finish
silent=$(dead_addrs iwarp silent 1)
start dead as_user 0 rdsx-drive mesh -W 600 -q 100 "$(addr2 iwarp)" "$silent"
check "a silent peer with 100 connections takes 32 places" holds_qps iwarp 32
stop_job dead

check "the modules load" restart iwarp || finish
start_dead $TENANT iwarp silent 300
check "a user with 300 silent peers takes half of the 512 places" holds_qps iwarp 256
stop_job dead

# The pages of freed MRs may fill an eighth of memory. An attempt takes 10 s to time out.
check "the modules load" restart iwarp || finish
start_dead 0 iwarp silent 1
regions=$(awk '$1 == "MemTotal:" { print int($2 / 1024 / 4) }' /proc/meminfo)
check "on siw, no MR waits for the QP of an attempt" \
	is rdsx-calls regions "$regions" "$(addr iwarp 1)" "$(addr iwarp 2)" -lt 4000
stop_job dead

check "the modules unload" on_all unload_rdsx
route_dead delete roce
route_dead delete iwarp
finish
