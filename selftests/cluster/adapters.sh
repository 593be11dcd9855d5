#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Sockets, transfers and resets on devices that imitate real adapters, with all DMA bounced.
# RDSX_PROFILES=all takes every profile and every socket case; a list takes those profiles.
# Without it, a short pass takes one profile of each fabric and the cases that move data.
# cpus: 1
# build: test
# kernels: 6.12 debug
# before: selftests/adapters/build
# cmdline: swiotlb=131072,force
# timeout: 2400
# suite: long
# shellcheck source=selftests/keys.sh disable=SC2317
. "$(dirname "$0")/../keys.sh"
# shellcheck source=selftests/adapters/lib.sh
. "$RDSX_TOP/selftests/adapters/lib.sh"

CASES=() RESETS=20
[[ ${RDSX_PROFILES-} ]] ||
	CASES=(payload.sizes transfer.{write_and_read,spares_the_rest_of_the_page} atomic.plain
		region.{one_for_each_request,stale_key_of_a_reused_mr,in_a_huge_page}) RESETS=3

# wanted FABRIC
wanted() {
	local profile

	for profile in $(profiles "$1"); do
		[[ ${RDSX_PROFILES-} != all && " ${RDSX_PROFILES:-mlx5 cxgb4} " != *" $profile "* ]] ||
			echo "$profile"
	done
}

all_known() {
	local profile

	for profile in ${RDSX_PROFILES-}; do
		[[ " all $(profiles roce) $(profiles iwarp) " != *" $profile "* ]] || continue
		echo "no profile is named '$profile'"
		return 1
	done
}

# cases FABRIC PROFILE [CASE...]
cases() {
	local -x RDSX_MAX_REGION RDSX_ATOMICS

	[[ $2 != cxgb4 ]] || RDSX_MAX_REGION=$((512 * 1024))
	[[ $2 != @(mlx5|irdma) ]] || RDSX_ATOMICS=0
	socket_cases "$1" "${@:3}"
}

between() { stress "${@:2}" "$(addr "$1" 1)" "$(addr "$1" 2)"; }

# Sizes go singly as frames of their own, and in a stream as bundles.
every_size() {
	between "$1" -s 1-260 -a 1-260 --sweep -c 260 -d 1 &&
		between "$1" -s 1-260 -a 1-260 --sweep -c 260 -d 32
}

datagrams_through_resets() {
	local goal=$(($(counter conn_reset) + RESETS)) status=0

	start_traffic "$1" -S 2 -s 0-40K -a 0-260 && on_all hook reset_one_in 25 || return
	wait_for $((3 * PATIENCE)) is counter conn_reset -ge $goal >/dev/null || status=$?
	on_all hook reset_one_in 0
	flows 20 && stop_traffic "$1" && return $status
}

dropped() { grep -c '^status 3' /run/job.borrow || :; }
working() { [[ $(tail -n 1 /run/job.borrow) == ready ]]; }

# A reset can fall between two transfers, so it has several tries.
transfers_through_resets() {
	local options=(-s 256K -W "$PATIENCE") status=0

	rm -f /run/gate
	start_ready lend on 2 rdsx-drive lend "${options[@]}" "$(addr "$1" 2)" &&
		start_ready borrow rdsx-drive borrow "${options[@]}" -g /run/gate \
			"$(addr "$1" 1)" "$(addr "$1" 2)" || return
	for _ in {1..10}; do
		rdsx-drive reset "$(addr "$1" 1)" && wait_for 3 is dropped -gt 0 && break
	done
	is dropped -gt 0 && wait_for "$PATIENCE" working || status=$?
	touch /run/gate
	succeeds borrow || status=$?
	on 2 pkill rdsx-drive
	wait "${JOBS[lend]}"
	return $status
}

# A slow reader holds pages that were decrypted in place while their buffers are unmapped.
encrypted() {
	local status=0

	on_all load_keys 1 && between "$1" -m mixed -s 0-40K -D 1-100K -c 10 && rm -f /run/gate &&
		start_ready sink rdsx-drive sink -W "$PATIENCE" -n 4 -s 30K -b 1M -g /run/gate "$(addr "$1" 1)" &&
		on 2 rdsx-drive source -W "$PATIENCE" -n 4 -s 30K "$(addr "$1" 2)" "$(addr "$1" 1)" &&
		links_are 1 first true && rdsx-drive reset "$(addr "$1" 1)" && pings "$1" 1 2 &&
		touch /run/gate && succeeds sink || status=$?
	on_all rdsx-key unload && pings "$1" 1 2 && return $status
}

# traffic FABRIC PROFILE
traffic() {
	local name="$2 on $1" errors

	errors=$(total counter conn_protocol_error)
	check "$name: every size from 1 to 260 bytes" every_size "$1"
	check "$name: READs and WRITEs at any alignment" between "$1" -m mixed -D 1-100K -c 20
	check "$name: datagrams through $RESETS resets" datagrams_through_resets "$1"
	check "$name: transfers through a reset" transfers_through_resets "$1"
	check "$name: encrypted datagrams and transfers" encrypted "$1"
	check "$name: no rule was broken" is total counter conn_protocol_error -eq "$errors"
	check "$name: the credits add up" credits_add_up "$1"
}

set_up() {
	on_all unload_any || return
	[[ ! $roce ]] || on_all adapter roce "$roce" || return
	[[ ! $iwarp ]] || on_all adapter iwarp "$iwarp" || return
	idle=$(total bounce_buffers) && on_all load_rdsx
}

bounce_buffers() { cat /sys/kernel/debug/swiotlb/io_tlb_used; }
iwarp_results() { cat /run/job.iwarp && return "$iwarp_status"; }

check "the profiles exist" all_known || finish
check "the dummy interface's module loads" on_all modprobe dummy numdummies=0 || finish
with_tcp
mapfile -t on_roce < <(wanted roce)
mapfile -t on_iwarp < <(wanted iwarp)

# Each round has a profile of each fabric, whose socket cases run on a node each.
for ((round = 0; round < ${#on_roce[@]} || round < ${#on_iwarp[@]}; round++)); do
	roce=${on_roce[round]-} iwarp=${on_iwarp[round]-}
	check "devices like ${roce:+$roce }${iwarp:+$iwarp }come up" set_up || continue
	[[ ! $iwarp ]] || start iwarp on 2 cases iwarp "$iwarp" "${CASES[@]}"
	[[ ! $roce ]] || subtests "$roce on roce" cases roce "$roce" "${CASES[@]}"
	if [[ $iwarp ]]; then
		wait "${JOBS[iwarp]}"
		iwarp_status=$?
		subtests "$iwarp on iwarp" iwarp_results
	fi

	# The socket cases leave connections that try to reach absent peers.
	check "the modules load again" fresh_rdsx || continue
	on_all set_core reconnect_max_delay_ms 20
	[[ ! $roce ]] || traffic roce "$roce"
	[[ ! $iwarp ]] || traffic iwarp "$iwarp"
	check "DMA goes through bounce buffers" is total bounce_buffers -gt "$idle"
	on_all unload_rdsx
	check "none outlives the modules" wait_for 10 is total bounce_buffers -le "$idle"
done
on_all eval 'unload_rdsx && stock_adapters'
finish
