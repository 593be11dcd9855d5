#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The strict devices notice each broken rule and no kept one, and have each quirk and fault
# only when asked to. The cases are those of selftests/adapters/test_cases.c.
# nodes: 1
# cpus: 1
# kernels: 6.12 debug
# before: selftests/adapters/build
# cmdline: swiotlb=131072,force
# timeout: 300
# suite: long
# shellcheck source=selftests/lib.sh disable=SC2317
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/adapters/lib.sh
. "$RDSX_TOP/selftests/adapters/lib.sh"

RULES=(sq_overruns rq_overruns cq_overruns too_many_sges inline_too_long bad_addresses bad_opcodes
	bad_page_sizes bad_iovas reg_without_map acceptor_first stale_polls early_cq_frees)
RUN=/sys/module/rdsx_strict_test/parameters/run
declare -A counts

# use FABRIC PROFILE [QUIRK...]
use() {
	fabric=$1 device=$* counts=()
	address=$(addr "$1")
	adapter "$@" || { check "$device: the device is made" false; finish; }
}

# sees CASE TEXT [COUNTER...]: each of those counters rises by one, and that of no other rule.
sees() {
	local name seen status=0
	local -A rises

	for name in "${RULES[@]}"; do rises[$name]=0; done
	for name in "${@:3}"; do rises[$name]=1; done
	echo "$1 $address" >$RUN || status=1
	read -r seen <$RUN
	echo "it saw: $seen"
	[[ $seen == "$2" ]] || status=1
	for name in "${!rises[@]}"; do
		read -r seen <"/sys/kernel/debug/rdsx_strict/$fabric/counters/$name" || return
		((seen == ${counts[$name]-0} + ${rises[$name]})) ||
			{ echo "$name went from ${counts[$name]-0} to $seen" && status=1; }
		counts[$name]=$seen
	done
	return $status
}

expect() { check "$device: $1 gives $2${3:+, and counts ${*:3}}" sees "$@"; }

# with_fault FAULT CASE TEXT [COUNTER...]
with_fault() {
	adapter_set "$fabric" "$1" 1
	device="$device, $1" expect "${@:2}"
}

rules() {
	expect synced "bytes=4096 wrong=0"
	expect unsynced_send "bytes=4096 wrong=4096"
	expect unsynced_recv "bytes=4096 wrong=4096"
	expect unmapped post=-22 bad_addresses
	expect fill_sq "status=0 posted=6" sq_overruns
	expect fill_rq posted=4 rq_overruns
	expect fill_cq posted=8
	expect fill_short_cq posted=8 cq_overruns
	expect many_sges post=-22 too_many_sges
	expect inline "bytes=40 wrong=0"
	expect long_inline post=-22 inline_too_long
	expect reg_remapped "status=0 status=0"
	expect reg_twice "status=0 status=0" reg_without_map
	expect moved_iova status=0 bad_iovas
}

# Status 4 is IB_WC_LOC_PROT_ERR, and 5 is IB_WC_WR_FLUSH_ERR.
faults() {
	expect two_sends "status=0 status=0"
	with_fault fail_send two_sends "status=4 vendor_err=0x51 status=5" failed_qps
	expect reg_and_read "status=0 status=0 valid=1"
	with_fault stall_reg_mr reg_and_read "status=5 status=5 valid=1" failed_qps
	with_fault lose_reg_mr reg_and_read "status=5 status=5 valid=0" failed_qps
	expect keys "dereg=0 dereg=0 same=0"
	with_fault dereg_busy keys "dereg=-16 dereg=0 same=0" dereg_failures
}

load() {
	load_strict rdsx_strict && load_strict rdsx_strict_test &&
		echo N >/sys/module/rdsx_strict/parameters/warn
}

is_stock() { ! is_strict "$1" && [[ -e /sys/class/infiniband/$(rdma_dev "$1") ]]; }
restore() { unload rdsx_strict_test && stock_adapters && is_stock roce && is_stock iwarp; }

check "the modules load" load || finish

use roce mlx5 none
rules
faults
expect atomics plain=0
expect query "depth=1 sges=2 cqe=8"
expect large_qp create=0
expect early_flush flushed=1
expect invalidate "status=0 post=0"
expect large_pages map=0
expect stale_poll polled=0 stale_polls
expect free_cq_early arm=0 early_cq_frees
expect free_cq_late arm=0

use roce mlx5
expect limits "driver=1 sges=30/30/3 pages=512 wrs=8192 depth=16 atomics=1"
expect atomics plain=-95 refused_atomics
expect query "depth=1 sges=10 cqe=8"
expect large_qp create=-12 refused_qps
use roce mlx4
expect limits "driver=2 sges=32/30/0 pages=511 wrs=16351 depth=16 atomics=1"
use roce bnxt_re
expect limits "driver=6 sges=6/6/0 pages=512 wrs=4351 depth=126 atomics=1"
expect inline "bytes=0 wrong=0" spoilt_sends
expect atomics "masked=-22 plain=0" refused_atomics
use roce hns
expect inline "bytes=40 wrong=8" spoilt_sends
expect keys "dereg=0 dereg=0 same=1"
expect invalidate "status=0 post=-22" bad_opcodes
expect query "depth=1 sges=2 cqe=7"
use roce hns_hip08
expect limits "driver=12 sges=32/32/0 pages=0 wrs=1048576 depth=128 atomics=1"
use roce irdma
expect limits "driver=9 sges=13/13/0 pages=512 wrs=4063 depth=127 atomics=0"
expect large_pages map=-22 bad_page_sizes
expect atomics plain=-22 bad_opcodes
use roce qedr
expect early_flush flushed=0 unflushed_qps
use roce hfi1
expect limits "driver=15 sges=32/32/0 pages=512 wrs=16383 depth=16 atomics=1"

use iwarp erdma
rules
faults
expect query "depth=1 sges=2 cqe=8"
expect acceptor_answers "bytes=4096 wrong=0 status=0"
expect acceptor_sends status=0 acceptor_first

use iwarp cxgb4
expect limits "driver=4 sges=6/1/0 pages=128 wrs=32768 depth=32 atomics=0"
expect query "depth=0 sges=2 cqe=8" hidden_depths
expect reg_twice "status=0 status=0" reg_without_map swapped_page_lists
use iwarp irdma
expect limits "driver=9 sges=3/1/0 pages=256 wrs=895 depth=63 atomics=0"
use iwarp qedr
expect keys "dereg=0 dereg=0 same=1"
check "a quirk that the profile lacks is refused" fails adapter iwarp qedr inline_tail
check "so is a profile of the other fabric" fails adapter iwarp mlx5

check "the stock drivers come back" restore
finish
