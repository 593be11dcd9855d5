#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each quirk of a real driver by itself, so that one fault cannot hide another.
# RDSX_QUIRKS takes only the named functions.
# cpus: 1
# build: test
# kernels: 6.12 debug
# before: selftests/adapters/build
# timeout: 400
# suite: long
# shellcheck source=selftests/paths.sh disable=SC2317
. "$(dirname "$0")/../paths.sh"
# shellcheck source=selftests/adapters/lib.sh
. "$RDSX_TOP/selftests/adapters/lib.sh"

PATH+=:$RDSX_TOP/build/selftests/transfers

# device FABRIC PROFILE QUIRK...: on node 1, whose peer keeps the stock drivers.
device() { unload_rdsx && adapter "$@" && load_rdsx; }

# tuned PROFILE QUIRK NAME VALUE...: on RoCE. The peer is reloaded, or it could reconnect too early.
tuned() {
	on_all unload_rdsx && adapter roce "$1" "$2" && on_all load_rdsx && set_fabric roce "${@:3}"
}

between() { stress "${@:2}" "$(addr "$1" 1)" "$(addr "$1" 2)"; }
small_sizes() { between roce -s 1-260 -a 1-260 --sweep -c 260 -d 1; }

inline_empty() { device roce bnxt_re inline_empty && pings roce 1 2; }
inline_tail() { device roce hns inline_tail && small_sizes; }

inline_listed() {
	local sends

	device roce mlx5 none && pings roce 1 2 && is adapter_count roce inline_sends -gt 0 &&
		tuned mlx5 none max_inline_data 0 && pings roce 1 2 &&
		sends=$(adapter_count roce sends) && ((sends)) && is adapter_count roce inline_sends -eq 0
}

query_no_depth() { device iwarp cxgb4 query_no_depth && socket_cases iwarp transfer.vectors; }

lowest_key() {
	device roce hns lowest_key && socket_cases roce access.freed_key_opens_no_later_region &&
		device iwarp qedr lowest_key && socket_cases iwarp access.freed_key_opens_no_later_region
}

# interrupted FABRIC FAULT: a REG_MR whose QP fails is repeated on a new MR.
interrupted() {
	adapter_set "$1" "$2" 1 && socket_cases "$1" transfer.in_place_when_the_message_arrives &&
		is cat "$(adapter_file "$1" faults "$2")" -eq 0 && is adapter_count "$1" dereg_mrs -ge 1 &&
		is adapter_count "$1" reg_mrs -le 3
}

swaps_pages() { device iwarp cxgb4 swaps_pages && interrupted iwarp lose_reg_mr; }

no_local_inv() {
	device roce hns no_local_inv && interrupted roce lose_reg_mr &&
		device roce hns no_local_inv && interrupted roce stall_reg_mr
}

# served_by_cpu COMMAND...: succeeds, and makes a region that this node's CPU serves.
served_by_cpu() {
	local before

	before=$(counter recv_cpu_transfer) && "$@" && is counter recv_cpu_transfer -gt "$before"
}

# served_by_device FABRIC
served_by_device() {
	local before

	before=$(counter recv_cpu_transfer) &&
		socket_cases "$1" transfer.in_place_when_the_message_arrives &&
		is counter recv_cpu_transfer -eq "$before"
}

given_up() {
	device roce hns none && adapter_set roce lose_reg_mr 3 &&
		served_by_cpu socket_cases roce transfer.in_place_when_the_message_arrives &&
		is adapter_count roce reg_mrs -eq 3 && dmesg | grep -F 'rxe0: REG_MR failed 3 times' &&
		served_by_device roce && adapter_set roce lose_reg_mr 3 &&
		served_by_cpu socket_cases roce atomic.plain
}

refusals_left() { cat "$(adapter_file iwarp faults refuse_self)"; }

# 70 regions must not cause a connect each. A later one gets the QP.
refuse_self() {
	device iwarp qedr none && adapter_set iwarp refuse_self 1000 &&
		served_by_cpu socket_cases iwarp region.one_for_each_request &&
		is adapter_count iwarp reg_mrs -eq 0 && is refusals_left -gt 980 &&
		dmesg | grep -F 'siw0: connecting the QP for regions' &&
		adapter_set iwarp refuse_self 0 && wait_for 40 served_by_device iwarp
}

# Of the MRs here, only sinks are large.
refuse_large_mr() {
	device iwarp cxgb4 none && adapter_set iwarp refuse_large_mr 1000000 &&
		between iwarp -m write -D 4K -c 20 && fails between iwarp -m read -D 4K -c 1 &&
		dmesg | grep -E 'siw0: READ: -(ENOMEM|12)' && adapter_set iwarp refuse_large_mr 0 &&
		between iwarp -m read -D 4K -c 20
}

rc_qps() { rdma resource show qp link rxe0/1 | grep -c 'type RC'; }

# The region is for a socket of its own address, so the only QP is that for regions.
removed_address() {
	local extra

	extra=$(addr roce 77) && device roce mlx4 none && ip address add "$extra/24" dev roce0 &&
		RDSX_TRANSPORT=$(transport roce) RDSX_ADDR=$extra RDSX_ADDR2=$(addr2 roce) \
			RDSX_ADDR6=$(addr6 roce) RDSX_ADDR6_2=$(addr6_2 roce) \
			"$RDSX_TOP/selftests/socket/run" transfer.write_and_read_on_one_address &&
		(($(rc_qps) == 1)) && ip address delete "$extra/24" dev roce0 &&
		wait_for "$PATIENCE" fails rc_qps && served_by_device roce
}

# hfi1 lets an access go on after a LOCAL_INV.
late_access() {
	device roce hfi1 && socket_cases roce access.{freed,used_once}_key &&
		is adapter_count roce local_invs -eq 0 && is adapter_count roce dereg_mrs -eq 2
}

commands() { echo $(($(adapter_count "$1" alloc_mrs) + $(adapter_count "$1" dereg_mrs))); }

# pooled FABRIC PROFILE: each run makes 70 regions, and the first fills the pool.
pooled() {
	local before regions

	device "$@" && adapter_set "$1" slow_mr 100 && socket_cases "$1" region.one_for_each_request &&
		before=$(commands "$1") && regions=$(adapter_count "$1" reg_mrs) &&
		socket_cases "$1" region.one_for_each_request || return
	is adapter_count "$1" reg_mrs -eq $((regions + 70)) && is commands "$1" -eq "$before" &&
		is adapter_count "$1" local_invs -eq 140 && socket_cases "$1" region.stale_key_of_a_reused_mr
}

pool() {
	pooled roce mlx5 && pooled iwarp cxgb4 && pooled roce qedr &&
		wait_for 40 is adapter_count roce dereg_mrs -eq "$(adapter_count roce alloc_mrs)"
}

huge_page() {
	device roce mlx4 none && socket_cases roce region.in_a_huge_page &&
		is adapter_count roce mr_entries -eq 1
}

# Both cases find the key invalid, although the device never does the LOCAL_INV.
hold_local_inv() {
	local case

	for case in freed_key used_once_key; do
		device roce mlx4 none && adapter_set roce hold_local_inv 1 &&
			socket_cases roce access.$case && is adapter_count roce dereg_mrs -eq 1 || return
	done
}

hold_reg_mr() {
	local case=region.get_before_any_connection

	device roce mlx4 none && adapter_set roce hold_reg_mr 1 &&
		served_by_cpu socket_cases roce $case &&
		dmesg | grep -F 'rxe0: the device registers no MR' &&
		wait_for "$PATIENCE" served_by_device roce && is adapter_count roce dereg_mrs -eq 1 &&
		wait_for 10 is pinned_pages -eq 0
}

small_pages() {
	device iwarp irdma_large_pages && between iwarp -m write -D 1-100K -c 20 &&
		between iwarp -m read -D 1-100K -c 20 && is adapter_count iwarp reads -ge 20
}

empty_write() {
	device roce mlx4 none && between roce -m write -D 4K -c 20 &&
		is adapter_count roce reg_mrs -eq 20 && is adapter_count roce empty_writes -eq 0
}

masked_refused() { device roce bnxt_re masked_refused && socket_cases roce atomic.{plain,masked}; }

large_qp() {
	tuned mlx5 large_qp max_send_wr 16384 && pings roce 1 2 &&
		is adapter_count roce refused_qps -gt 0
}

cqe_short() { tuned hns cqe_short max_send_wr 93 max_recv_wr 128 && pings roce 1 2; }

no_fast_registration() {
	local output

	device roce hns_hip08 none && pings roce 1 2 || return
	output=$(between roce -m write -D 1 -c 1 2>&1) && return 1
	echo "$output"
	[[ $output == *"not supported"* ]]
}

# Each run registers 1 MiB, and exits. Only a device without LOCAL_INV destroys a valid MR.
dereg_busy() {
	local before

	device roce hns none && socket_cases roce region.largest && before=$(kernel_kib) &&
		adapter_set roce dereg_busy 100 || return
	for _ in {1..8}; do
		socket_cases roce region.largest || return
	done
	adapter_set roce dereg_busy 0
	is kernel_kib -ge $((before + 6 * 1024)) && dmesg | grep -E 'rxe0: ib_dereg_mr failed with -(EBUSY|16)'
}

# explained FAULT PATTERN: a stream survives the fault, and each outlet gives the cause.
explained() {
	local tracing=/sys/kernel/tracing

	device roce mlx5 none && pings roce 1 2 && echo 1 >$tracing/events/rdsx/rdsx_cause/enable &&
		adapter_set roce "$1" 1 && stream roce 1 2 -n 4 -s 8K && pings roce 1 2 || return
	dmesg | grep -E "rxe0: $2" && grep -E "$2" $tracing/trace &&
		rdsx-info -d | grep -E "$2" && rdsx-info --check "$(addr roce 2)" | grep -E "$2"
}

fail_send() { explained fail_send 'completion: local protection error \(4\), vendor error 0x51'; }
refuse_recv() { explained refuse_recv 'ib_post_recv: -(EIO|5)'; }
device_fatal() { explained device_fatal 'asynchronous event: device fatal error \(8\)'; }

refusal_event() {
	on 2 unload_rdsx && device iwarp cxgb4 refusal_event || return
	rdsx-ping -q -c 1 -W 1 "$(addr iwarp 2)"
	on 2 load_rdsx && dmesg | grep -F 'nothing listens at the peer: siw0: CM event: rejected' &&
		pings iwarp 1 2
}

no_early_flush() {
	on 2 unload_rdsx && device roce qedr no_early_flush &&
		fails rdsx-ping -q -c 1 -W 1 "$(addr roce 2)" && on 2 load_rdsx && pings roce 1 2
}

# half_connected FROM TO: node 1's QP fails between RTR and RTS.
half_connected() {
	on 2 eval 'unload_rdsx && load_rdsx' && device roce qedr no_early_flush &&
		adapter_set roce refuse_rts 1 && pings roce "$1" "$2" && unload_rdsx &&
		is adapter_count roce failed_qps -eq 1 && is adapter_count roce stale_polls -eq 0
}

refuse_rts() { half_connected 1 2 && half_connected 2 1; }

# ib_drain_qp() would warn.
refuse_err() {
	device iwarp cxgb4 none && pings iwarp 1 2 && adapter_set iwarp refuse_err 100 &&
		unload_rdsx && is adapter_count iwarp failed_qps -gt 0 &&
		is adapter_count iwarp early_cq_frees -eq 0
}

# The job "user" has a READ in flight on node 1's adapter.
lose_read() {
	local cookie ends=("$(addr roce 1)" "$(addr roce 2)") options=(-s 4096 -W "$PATIENCE")

	start_ready owner on 2 rdsx-transfers own -s 4096 -g /run/gate "${ends[1]}" &&
		cookie=$(rdsx-transfers borrow "${options[@]}" "${ends[@]}") && await_home &&
		adapter_set roce lose_read 1 || return
	start user rdsx-transfers use "${options[@]}" -c "$cookie" "${ends[@]}"
	wait_for "$PATIENCE" is adapter_count roce lost_reads -eq 1
}

# A slow first handshake can have left the connection on TCP.
await_home() { await_links active roce && await_links spares tcp; }

# close() gives up on anything but an adapter after 2 s, so it must still wait after 3.
goes_on_while_hung() {
	local closed

	adapter_set roce hang_err 1 && strike silence 1 roce && await_links active tcp &&
		wait_for "$PATIENCE" is adapter_count roce hung_calls -gt 0 && kill "${JOBS[user]}" &&
		closed=$SECONDS && between roce -m write -D 4K -c 3 || return
	((SECONDS > closed + 3)) || nap $((closed + 4 - SECONDS))
	running user || { echo "close() has returned while the QP had the socket's READ" && return 1; }
}

hung_teardown() {
	local status=0

	on 2 rm -f /run/gate && unload_rdsx && adapter roce mlx5 none &&
		fresh_paths roce tcp failover_ms 2000 failback_ms 100 && lose_read &&
		goes_on_while_hung || status=1
	adapter_set roce hang_err 0 && mend silence 1 roce && on 2 touch /run/gate &&
		wait_for "$PATIENCE" fails running user && succeeds owner && return $status
}

# fault FUNCTION DESCRIPTION
fault() { [[ " ${RDSX_QUIRKS:-$1} " != *" $1 "* ]] || check "$2" "$1"; }

check "the modules load" fresh_rdsx || finish
fault inline_empty "bnxt_re: a link comes up"
fault inline_tail "hns: small datagrams arrive intact"
fault inline_listed "mlx5: small frames go inline, unless that is turned off"
fault query_no_depth "cxgb4: a READ works"
fault lowest_key "hns and qedr: a freed key opens no later region"
fault masked_refused "bnxt_re: a masked atomic is refused at once"
fault large_qp "mlx5: a link comes up with the largest send ring"
fault empty_write "no adapter gets a WRITE without an SGE"
fault no_fast_registration "hns HIP08: datagrams work, and a region is not supported"
fault dereg_busy "the pages of an MR that cannot be destroyed are not reused"
fault fail_send "a failed completion's status and vendor code reach log, trace, -d and --check"
fault refuse_recv "so does the error of ib_post_recv"
fault device_fatal "and a device's fatal event"
fault refusal_event "cxgb4 and irdma: a refused SYN means that nothing listens"
fault small_pages "irdma beside larger pages: regions and sinks have the device's"
fault cqe_short "hns: a link comes up when its CQ needs a power of two"
fault swaps_pages "cxgb4: a registration survives the failure of its QP"
fault no_local_inv "hns: so does one there, whether or not it had taken effect"
fault given_up "a region that cannot be registered is logged, and the CPU serves it"
fault refuse_self "qedr: without a QP for regions the CPU serves them, until a retry succeeds"
fault refuse_large_mr "without a sink a link comes up and WRITEs, and a READ fails"
fault removed_address "the QP for regions goes with its address, and the next region makes another"
fault late_access "hfi1: a freed region's MR is destroyed"
fault hold_reg_mr "a REG_MR that never completes leaves its region to the CPU, and later ones work"
fault hold_local_inv "a key whose LOCAL_INV never completes is revoked all the same"
fault pool "regions reuse their MRs, and an idle pool is emptied"
[[ ! -e /sys/kernel/mm/transparent_hugepage ]] || fault huge_page "a huge page is mapped as one piece"
fault no_early_flush "qedr: a refused connect is tried again"
fault refuse_rts "qedr: a QP that fails after RTR is not polled as it goes, at either end"
fault refuse_err "cxgb4: a QP that refuses the error state is not drained, and its CQ outlasts the softirq"
fault hung_teardown "while a QP's teardown hangs, traffic and new regions move, and close() waits for its READ"
unload_rdsx && stock_adapters
finish
