#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Makes every call of an allocator in the modules fail, one call site after
# another, on node 1. The sites come from the modules' own machine code.
# RDSX_SITES is a pattern that picks some of their functions.
# kernels: debug
# cpus: 1
# timeout: 400
# suite: long
# shellcheck source=selftests/keys.sh disable=SC2317
. "$(dirname "$0")/../keys.sh"

FAULTS=/sys/kernel/debug

# Prints MODULE FUNCTION RETURN-OFFSET FACILITY for each site.
sites() {
	local module

	for module in rdsx rdsx_verbs rdsx_tcp; do
		objdump -dr -j .text "$RDSX_RUN/modules/$module.ko" | awk -v module=$module '
			/>:$/ { name = substr($2, 2, length($2) - 3) }
			# The buffer for records is too large for a slab.
			/R_X86_64_PLT32.*(k[mv]*alloc|krealloc)/ {
				print module, name, $1, name ~ /peek_encrypted/ ? "fail_page_alloc" : "failslab"
			}
			/R_X86_64_PLT32.*alloc_pages/ { print module, name, $1, "fail_page_alloc" }'
	done
}

# arm MODULE OFFSET FACILITY TIMES
arm() {
	local dir=$FAULTS/$3 address

	address=$(($(<"/sys/module/$1/sections/.text") + 0x${2%:} + 4))
	printf '%#x\n' "$address" >"$dir/require-start"
	printf '%#x\n' $((address + 1)) >"$dir/require-end"
	printf '%#x\n' "$4" >"$dir/times"
	echo 100 >"$dir/probability"
}

disarm() { echo 0 >"$FAULTS/$1/probability"; }
fired() { (($(<"$FAULTS/$1/times") == 0)); }

# FROM TO OPTION...: many fragments, single pages, and bundles for a congested port.
LOADS=("1 2 -n 2 -s 64K" "2 1 -n 2 -s 200K -b 1M" "1 2 -n 5 -s 3K" "2 1 -n 3 -s 3K"
	"1 2 -n 300 -s 100 -b 2K -t 2" "2 1 -n 300 -s 100 -b 2K -t 2")

# traffic FABRIC FACILITY: checked loads on a new link, until the site has failed.
traffic() {
	local load

	rdsx-drive reset "$(addr "$1" 1)"
	for load in "${LOADS[@]}"; do
		# shellcheck disable=SC2086
		stream "$1" $load || return
		! fired "$2" || return 0
	done
	# Those readers may clear their bits before a map is sent.
	map_stops "$1" 1 2 && map_stops "$1" 2 1 || return
	! fired "$2" || return 0
	echo "$1: the site was not reached twice"
	return 1
}

# A larger send ring would come from vmalloc() after the failure.
settings() {
	set_fabric roce frame_size 4144 max_send_wr 8 && set_fabric iwarp frame_size 4144 max_send_wr 8
}

segments() {
	on_all set_core fair_queueing 1 && stream roce 2 1 -n 2 -s 64K
	set -- $?
	on_all set_core fair_queueing 0 && rdsx-drive reset "$(addr roce 1)" && return "$1"
}

# Only a connection that has never been up falls back at once, so each call takes a new TOS.
falls_back() {
	local before

	before=$(counter conn_fallback) && on 2 lose_module roce &&
		rdsx-ping -q -c 1 -W "$PATIENCE" -Q $((++serial)) "$(addr roce 2)" &&
		is counter conn_fallback -gt "$before"
	set -- $?
	on 2 regain_module && on 2 settings && return "$1"
}

gets_spare() {
	load_hosts roce tcp && rdsx-ping -q -c 1 -W "$PATIENCE" -Q $((++serial)) "$(addr roce 2)" &&
		await_links spares tcp
	set -- $?
	load_hosts && return "$1"
}

# copies_again MODULE OFFSET FACILITY: a READ and a WRITE make four copies on this node. Every
# second call fails, so each copy but perhaps the first has to be made again.
copies_again() {
	echo 2 >"$FAULTS/$3/interval" && arm "$@" 3 && socket_cases tcp transfer.vectors && fired "$3"
	set -- $? "$3"
	echo 1 >"$FAULTS/$2/interval" && return "$1"
}

# with_a_key FABRIC: node 2 calls, and has a stream encrypted.
with_a_key() {
	on_all load_keys 1 && pings "$1" 2 1 && stream "$1" 1 2 -n 2 -s 8K
	set -- $?
	on_all rdsx-key unload && pings roce 1 2 && return "$1"
}

# provoke FUNCTION: something that reaches a site outside the data path. It may
# fail, but must work when it is done again.
provoke() {
	case $1 in
	rdsx_sysctl_init) unshare -n true ;;
	rdsx_fabric_register | rdsx_verbs_sysctl_init) unload rdsx_iw && load_rdsx && settings ;;
	rdsx_verbs_device_add) rdma_del roce && rdma_add roce && pings roce 1 2 ;;
	rdsx_verbs_listen*)
		ip address add 192.0.2.$((++serial))/24 dev roce0 &&
			on 2 rdsx-ping -q -c 1 -W "$PATIENCE" "192.0.2.$serial" &&
			ip address delete "192.0.2.$serial/24" dev roce0
		;;
	rdsx_verbs_answer*) with_a_key iwarp ;;
	rdsx_tcp_peek_encrypted) with_a_key tcp ;;
	rdsx_tcp_send_zerocopy) socket_cases tcp zerocopy.completes ;;
	rdsx_link_report) on 2 rdsx-drive reset "$(addr roce 2)" && pings roce 2 1 ;;
	rdsx_tcp_*)
		rdsx-drive reset "$(addr tcp 1)" && on 2 rdsx-drive reset "$(addr tcp 2)" && pings tcp 2 1
		;;
	rdsx_info*) rdsx-info -c && rdsx-info -d ;;
	rdsx_laddr*) rdsx-ping -q -c 1 -I "127.0.0.$((++serial))" 127.0.0.1 ;;
	rdsx_hosts*) load_hosts roce tcp && load_hosts ;;
	rdsx_paths*) gets_spare ;;
	rdsx_fallback*) falls_back ;;
	rdsx_conn_*) rdsx-ping -q -c 1 -W "$PATIENCE" -Q $((++serial)) "$(addr roce 2)" ;;
	rdsx_share_net_init) unshare -n true ;;
	rdsx_share*) rdsx-ping -q -c 1 127.0.0.1 ;;
	rdsx_cong_await) socket_cases roce congestion.ends_under_half ;;
	rdsx_park*) socket_cases roce park.holds_up_no_other_port ;;
	rdsx_txq_set_fair | rdsx_reassembly*) segments ;;
	rdsx_sock_peer*) socket_cases roce peer.dead_peer_blocks_no_other ;;
	rdsx_sock_rdma* | rdsx_pin* | rdsx_mr* | rdsx_notifier* | rdsx_tx_ctx* | rdsx_verbs_wr_chain* | \
		rdsx_verbs_siw* | rdsx_verbs_pool*)
		socket_cases iwarp transfer.vectors
		;;
	*) return 100 ;;
	esac
}

# survives MODULE FUNCTION OFFSET FACILITY
survives() {
	local fabric

	if [[ $2 == rdsx_pinned_copy ]]; then
		copies_again "$1" "$3" "$4"
		return
	fi
	# A connection allocates each congestion map once, and earlier traffic may have done so.
	if [[ $2 == rdsx_cong_map* ]]; then
		fresh_rdsx && on_all settings || return
	fi
	arm "$1" "$3" "$4" 1
	provoke "$2"
	if (($? != 100)); then
		wait_for 10 fired "$4" && provoke "$2"
		return
	fi
	# TCP shares the core's sites for datagrams and maps, but not those for bundles.
	for fabric in roce iwarp $([[ $1:$2 != rdsx:rdsx_dgram_@(alloc|append) ]] || echo tcp); do
		arm "$1" "$3" "$4" 2
		traffic "$fabric" "$4" || return
	done
}

# Nothing can be received, so the sender runs out of credits and falls silent.
resumes_unprompted() {
	local site

	read -ra site < <(printf '%s\n' "${all[@]}" | grep -m 1 ' rdsx_dgram_alloc ')
	pings "$1" 1 2 && arm "${site[0]}" "${site[2]}" "${site[3]}" 1000000000 || return
	start_ready sink rdsx-drive sink -W "$PATIENCE" -n 30 -s 8K "$(addr "$1" 1)" || return
	on 2 rdsx-drive source -a -n 1 -p 5009 "$(addr "$1" 2)" "$(addr "$1" 1)" || return
	start source on 2 rdsx-drive source -W "$PATIENCE" -n 30 -s 8K -b 64K \
		"$(addr "$1" 2)" "$(addr "$1" 1)"
	wait_for "$PATIENCE" is on 2 fabric_counter "$1" tx_throttle -gt 0 &&
		wait_for "$PATIENCE" quiet "$1" 1 && running sink || return
	disarm "${site[3]}"
	succeeds sink && is fabric_counter "$1" rx_no_memory -gt 0 && is counter conn_reset -eq 0
}

for facility in failslab fail_page_alloc; do
	echo 0 >$FAULTS/$facility/verbose
	echo N >$FAULTS/$facility/ignore-gfp-wait
	# Deep enough for the allocator's own frames, and no further.
	echo 10 >$FAULTS/$facility/stacktrace-depth
done
echo 0 >$FAULTS/fail_page_alloc/min-order
echo N >$FAULTS/fail_page_alloc/ignore-gfp-highmem

serial=10
with_tcp
check "the modules load" fresh_rdsx || finish
on_all settings
mapfile -t all < <(sites)
check "the sites are found" test ${#all[@]} -ge 20
for site in "${all[@]}"; do
	read -r module function offset facility <<<"$site"
	# shellcheck disable=SC2053
	[[ $function == ${RDSX_SITES:-*} ]] || continue
	check "$function, at ${offset%:}" survives "$module" "$function" "$offset" "$facility"
	disarm "$facility"
done
check "the credits add up" credits_add_up

for fabric in roce iwarp; do
	check "$fabric: the modules load" fresh_rdsx || finish
	on_all set_core ack_delay_ms 0
	on_all set_fabric $fabric max_recv_wr 4 heartbeat_ms 0
	check "$fabric: after failed refills, delivery resumes with no new traffic" \
		resumes_unprompted $fabric
	disarm failslab
	check "$fabric: the credits add up" credits_add_up $fabric
	on_all pkill rdsx-drive
	wait
done
finish
