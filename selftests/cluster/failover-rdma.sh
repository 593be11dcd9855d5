#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# READs, WRITEs and atomics across failovers. Node 2 owns the regions, and node 1 uses them.
# Each cookie is sent only once, so nothing but the modules keeps it good.
# kernels: 6.12 7.3 debug
# timeout: 200
# shellcheck source=selftests/paths.sh disable=SC2317
. "$(dirname "$0")/../paths.sh"

PATH+=:$RDSX_TOP/build/selftests/transfers
# The test measures no gap, and a busy host must not move a connection.
FAILOVER_MS=2000

# transfers COMMAND OPTION...
transfers() { rdsx-transfers "$@" -W "$PATIENCE" "$(addr "$home" 1)" "$(addr "$home" 2)"; }

# Once the connection is at home, it does not return until the test lets it.
begin() {
	home=$1 other=$2 cookies=()
	fresh_paths "$home" "$other" failover_ms $FAILOVER_MS failback_ms 100 && on 2 rm -f /run/gate &&
		start_ready owner on 2 rdsx-transfers own -g /run/gate "$(addr "$home" 2)" &&
		borrow && await_links active "$home" && on_all set_core failback_ms 0 &&
		await_links spares "$other"
}

# The newest cookie comes first.
borrow() {
	local cookie

	cookie=$(transfers borrow) && cookies=(-c "$cookie" "${cookies[@]}")
}

# start_user use|queue
start_user() { rm -f /run/gate && start_ready user transfers "$1" -g /run/gate "${cookies[@]}"; }

# user_dropped LEAST MOST
user_dropped() {
	touch /run/gate && succeeds user && [[ $(</run/job.user) =~ dropped\ ([0-9]+) ]] &&
		((BASH_REMATCH[1] >= $1 && BASH_REMATCH[1] <= $2))
}

# done_by adapter|cpu: a round on every region. The CPU does the atomics in any case.
done_by() {
	local regions=$((${#cookies[@]} / 2)) before

	before=$(counter send_cpu_transfer) && transfers use "${cookies[@]}" | grep ' dropped 0$' || return
	[[ $1 == adapter ]] || regions=$((3 * regions))
	is counter send_cpu_transfer -eq $((before + regions))
}

# cut_under_load FROM TO: the user has one round of three operations in flight.
cut_under_load() {
	local failovers

	failovers=$(counter conn_failover) && start_user use && strike silence 2 "$1" &&
		await_links active "$2" && user_dropped 1 $((3 * ($(counter conn_failover) - failovers)))
}

# result_lost FROM TO: the owner does the first of 15 queued operations, an atomic, and its
# result is lost. The others have not begun.
result_lost() {
	local served

	start_user queue && served=$(on 2 counter recv_cpu_transfer) && strike one-way 2 "$1" &&
		user_dropped 1 1 && await_links active "$2" &&
		is on 2 counter recv_cpu_transfer -eq $((served + 15))
}

# To the first user, another's atomic looks like one of its own that was repeated.
notices_repeat() {
	start_user queue && transfers use "${cookies[@]}" && fails user_dropped 0 0 &&
		printed user 'the word has grown by 0x1,'
}

resets() { total counter conn_reset; }

refuses_without_reset() {
	local before

	before=$(resets) && transfers trespass "${cookies[@]}" | tee /dev/stderr |
		grep -qx 'statuses 1 1 1 1 1 1' && is resets -eq "$before"
}

crossed_reads() {
	local before

	before=$(total counter send_cpu_transfer) &&
		stress -m read -D 256K -d 4 -c 6 "$(addr "$home" 1)" "$(addr "$home" 2)" &&
		is total counter send_cpu_transfer -eq $((before + 12))
}

returns() {
	local moved

	moved=$(counter conn_moved) && mend silence 2 "$home" && on_all set_core failback_ms 100 &&
		await_links active "$home" && on_all set_core failback_ms 0 &&
		is counter conn_moved -gt "$moved"
}

returns_under_load() { start_user use && returns && user_dropped 0 0; }

device_goes() { strike device 2 "$home" && await_links active "$other"; }
device_returns() { mend device 2 "$home" && returns; }

# The regions of the device that has gone are the CPU's from now on.
only_new_regions_by_adapter() {
	local old=("${cookies[@]}") cookies=()

	borrow && done_by adapter && cookies=("${old[@]}") && done_by cpu
}

owner_ends() { on 2 touch /run/gate && succeeds owner; }

# scenario HOME OTHER
scenario() {
	as="$1 to $2"
	check "$as: a region is made" begin "$1" "$2" || finish
	check "$as: the adapter does its READs and WRITEs" done_by adapter
	check "$as: a silent cut drops only what is in flight" cut_under_load "$1" "$2"
	check "$as: a region is made meanwhile" borrow
	check "$as: the owner's CPU serves both" done_by cpu
	check "$as: it refuses a wrong range or key, with no reset" refuses_without_reset
	check "$as: READs cross" crossed_reads
	check "$as: the return drops nothing" returns_under_load
	check "$as: a region is made after it" borrow
	check "$as: the adapter serves all three" done_by adapter
}

the_end() {
	check "$as: the bytes around the regions are intact" owner_ends
	check "$as: no page stays pinned" wait_for 10 is total pinned_pages -eq 0
	check "$as: no rule was broken" is total counter conn_protocol_error -eq 0
}

scenario roce tcp
check "$as: an atomic too many would be noticed" notices_repeat
check "$as: the owner's device is deleted" device_goes
check "$as: a region is made without it" borrow
check "$as: every cookie is still good" done_by cpu
check "$as: the device is added again" device_returns
check "$as: the old cookies stay good, and never reach the new device" only_new_regions_by_adapter
the_end

scenario iwarp roce
check "$as: an atomic whose result is lost is not repeated, and those behind it are done" \
	result_lost iwarp roce
mend one-way 2 iwarp
the_end
finish
