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
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"
# shellcheck source=selftests/adapters/lib.sh
. "$RDSX_TOP/selftests/adapters/lib.sh"

# device FABRIC PROFILE QUIRK...: on node 1, whose peer keeps the stock drivers.
device() { unload_rdsx && adapter "$@" && load_rdsx; }

between() { stress "${@:2}" "$(addr "$1" 1)" "$(addr "$1" 2)"; }
small_sizes() { between roce -s 1-260 -a 1-260 --sweep -c 260 -d 1; }

inline_empty() { device roce bnxt_re inline_empty && pings roce 1 2; }
inline_tail() { device roce hns inline_tail && small_sizes; }

inline_listed() {
	local sends

	device roce mlx5 none && pings roce 1 2 && is adapter_count roce inline_sends -gt 0 &&
		device roce mlx5 none && set_fabric roce max_inline_data 0 && pings roce 1 2 &&
		sends=$(adapter_count roce sends) && ((sends)) && is adapter_count roce inline_sends -eq 0
}

query_no_depth() { device iwarp cxgb4 query_no_depth && socket_cases iwarp transfer.vectors; }

lowest_key() {
	device roce hns lowest_key && socket_cases roce access.freed_key_opens_no_later_region &&
		device iwarp qedr lowest_key && socket_cases iwarp access.freed_key_opens_no_later_region
}

# interrupted FABRIC FAULT: a reset during a REG_MR costs at most two more, and no transfer.
interrupted() {
	adapter_set "$1" "$2" 1 && socket_cases "$1" transfer.in_place_when_the_message_arrives &&
		is adapter_count "$1" failed_qps -eq 1 && is adapter_count "$1" reg_mrs -le 3
}

swaps_pages() { device iwarp cxgb4 swaps_pages && interrupted iwarp lose_reg_mr; }

no_local_inv() {
	device roce hns no_local_inv && interrupted roce lose_reg_mr &&
		device roce hns no_local_inv && interrupted roce stall_reg_mr
}

empty_write() {
	device roce mlx4 none && between roce -m write -D 4K -c 20 &&
		is adapter_count roce reg_mrs -eq 20 && is adapter_count roce empty_writes -eq 0
}

masked_refused() { device roce bnxt_re masked_refused && socket_cases roce atomic.{plain,masked}; }

large_qp() {
	device roce mlx5 large_qp && set_fabric roce max_send_wr 16384 && pings roce 1 2 &&
		is adapter_count roce refused_qps -gt 0
}

sink_busy() { device roce mlx5 none && socket_cases roce transfer.short_vector_before_long; }

cqe_short() {
	device roce hns cqe_short && set_fabric roce max_send_wr 94 max_recv_wr 128 && pings roce 1 2
}

no_fast_registration() {
	local output

	device roce hns_hip08 none && pings roce 1 2 || return
	output=$(between roce -m write -D 1 -c 1 2>&1) && return 1
	echo "$output"
	[[ $output == *"not supported"* ]]
}

# Each run registers 1 MiB, and exits.
dereg_busy() {
	local before

	device roce hfi1 dereg_busy && socket_cases roce region.largest && before=$(kernel_kib) &&
		adapter_set roce dereg_busy 100 || return
	for _ in {1..8}; do
		socket_cases roce region.largest || return
	done
	adapter_set roce dereg_busy 0
	is kernel_kib -ge $((before + 6 * 1024)) && dmesg | grep -E 'rxe0: ib_dereg_mr failed with -(EBUSY|16)'
}

fail_send() {
	local cause='local protection error (4), vendor error 0x51' tracing=/sys/kernel/tracing

	device roce mlx5 none && pings roce 1 2 && echo 1 >$tracing/events/rdsx/rdsx_cause/enable &&
		adapter_set roce fail_send 1 && stream roce 1 2 -n 4 -s 8K || return
	dmesg | grep -F "rxe0: completion: $cause" && grep -F "$cause" $tracing/trace &&
		rdsx-info -d | grep -F "$cause" && rdsx-info --check "$(addr roce 2)" | grep -F "$cause"
}

no_early_flush() {
	on 2 unload_rdsx && device roce qedr no_early_flush &&
		fails rdsx-ping -q -c 1 -W 1 "$(addr roce 2)" && on 2 load_rdsx && pings roce 1 2
}

# half_connected FROM TO: node 1's QP fails between RTR and RTS.
half_connected() {
	on 2 eval 'unload_rdsx && load_rdsx' && device roce qedr no_early_flush &&
		adapter_set roce refuse_rts 1 && pings roce "$1" "$2" && unload_rdsx &&
		is adapter_count roce failed_qps -eq 1 && is adapter_count roce undrained_qps -eq 0
}

late_flush() { half_connected 1 2 && half_connected 2 1; }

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
fault dereg_busy "hfi1: the pages of an MR that cannot be destroyed are not reused"
fault fail_send "a failed completion's status and vendor code reach log, trace, -d and --check"
fault sink_busy "mlx5: a READ without its sink MR fits the send queue"
fault cqe_short "hns: a link comes up when its CQ needs a power of two"
fault swaps_pages "cxgb4: a registration survives a reset"
fault no_local_inv "hns: so does one there, whether or not it had taken effect"
fault no_early_flush "qedr: a refused connect is tried again"
fault late_flush "qedr: a QP that fails after RTR is drained, at either end"
unload_rdsx && stock_adapters
finish
