#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A peer's restart is told, counted and logged however quick it is, and nothing else is taken for one.
# before: selftests/release/build
# kernels: 6.12
# cpus: 1
# timeout: 400
# suite: long
# shellcheck source=selftests/tenant/tenant.sh disable=SC2317
. "$(dirname "$0")/../tenant/tenant.sh"
# shellcheck source=selftests/release/release.sh
. "$RDSX_TOP/selftests/release/release.sh"

as_today() { load_rdsx; }
as_rds_rdma() { modprobe rds_rdma; }
as_rds_tcp() { modprobe rds_tcp; }
as_release() { load_from "$RELEASE_DIR/$RDSX_KERNEL"; }

reload() { wait_for 20 unload_any && "as_$1"; }

# With this delay, only a restart can cause an event.
load() {
	on_all wait_for 20 unload_any && load_rdsx && set_core unreachable_delay_ms 3600000 &&
		on 2 "as_$1" && dmesg -C
}

ping_all() {
	local fabric

	for fabric in "${fabrics[@]}"; do
		pings "$fabric" 1 2 || return
	done
}

start_monitors() {
	local fabric

	for fabric in "${fabrics[@]}"; do
		start_monitor "$fabric" monitor "$fabric" addr
	done
	all_ready "${fabrics[@]}"
}

logged() { dmesg | grep -c 'has restarted' || :; }
restarts() { is counter conn_peer_restarted -eq "$1" && is logged -eq "$1"; }

# reset_by NODE
reset_by() {
	local before

	before=$(counter conn_established) && on "$1" rdsx-info --reset all &&
		wait_for "$PATIENCE" is counter conn_established -ge $((before + ${#fabrics[@]})) && ping_all
}

# The peer frees a connection only when it is down, and knows that we have nothing to resend.
peer_frees() {
	on 2 set_core idle_timeout_ms 100 && ping_all && nap 1 && rdsx-info --reset all &&
		wait_for 20 is on 2 counter conn_freed -ge ${#fabrics[@]} &&
		on 2 set_core idle_timeout_ms 60000 && ping_all
}

# rdsx-drive's watch knows only the first release's form of the event.
old_program() {
	start_ready watch rdsx-drive watch -W "$PATIENCE" "$(addr tcp 1)" "$(addr tcp 2)" &&
		on 2 reload today && succeeds watch
}

# peer GUISE FABRIC...
peer() {
	local count=$(($# - 1))

	fabrics=("${@:2}")
	check "$1: the modules load" load "$1" || finish
	# The kernel's RDS frees none, and nothing on the wire tells the release's freeing from a restart.
	if [[ $1 == today ]]; then
		check "$1: the peer frees its idle connections, and we connect again" peer_frees
		check "$1: that is no restart" restarts 0
	fi
	check "$1: sockets monitor the peer" start_monitors || finish
	check "$1: we reset the links" reset_by 1
	[[ $1 == rds_* ]] || check "$1: the peer resets them" reset_by 2
	check "$1: a reset is no restart" restarts 0
	check "$1: and no event" told 0 '' "${fabrics[@]}"

	check "$1: the peer reloads" on 2 reload "$1"
	check "$1: each socket hears of it" told 20 'unreachable reachable+restarted' "${fabrics[@]}"
	check "$1: it is counted and logged for each connection" restarts $count
	check "$1: we reset the links again" reset_by 1
	check "$1: which repeats neither the event" told 0 'unreachable reachable+restarted' "${fabrics[@]}"
	check "$1: nor the count" restarts $count
	check "$1: the monitors end" end_jobs "${fabrics[@]}"
}

export RELEASE_DIR
with_tcp
without_fallback
peer today roce iwarp tcp
check "the peer reloads with no socket watching" eval 'on 2 reload today && ping_all'
check "that is counted and logged too" restarts 6
check "a program written for the old event hears of a restart" old_program
peer release roce iwarp tcp
peer rds_rdma roce
peer rds_tcp tcp
finish
