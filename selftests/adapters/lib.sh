# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Strict devices, for a guest's script that has sourced selftests/lib.sh. Each function acts
# on the calling node. The test needs these lines, the last only if DMA is to bounce:
#
#   # kernels: 6.12 debug
#   # before: selftests/adapters/build
#   # cmdline: swiotlb=131072,force
#
# That is 256 MiB of bounce buffers, which the guests' usual memory has room for. The socket
# tests, or a link with datagrams and MRs of 1 MiB, use under 20 MiB.

# profiles FABRIC: hns_hip08 and irdma_large_pages are left out, since they fail some transfers.
profiles() { by_fabric "$1" "mlx5 mlx4 bnxt_re hns irdma qedr hfi1" "cxgb4 irdma qedr erdma"; }

rdma_driver() { by_fabric "$1" rdma_rxe siw; }
is_strict() { [[ -e /sys/module/rdsx_strict/holders/$(rdma_driver "$1") ]]; }

# load_strict MODULE: one of those that selftests/adapters/build made.
load_strict() {
	local file=$RDSX_TOP/build/adapters/$RDSX_KERNEL/$1.ko

	if [[ ! -e $file ]]; then
		echo "there is no $file: run selftests/adapters/build $RDSX_KERNEL on the host" >&2
		return 1
	fi
	[[ -d /sys/module/$1 ]] || busybox insmod "$file"
}

# adapter FABRIC PROFILE [QUIRK...|none]: a new device, with all the profile's quirks or only those.
# Its counters start at 0, and no fault is due. Later devices of the fabric are like it.
adapter() {
	local driver status=0

	if (($# < 2)); then
		echo "adapter $*: needs a fabric and a profile" >&2
		return 2
	fi
	driver=$(rdma_driver "$1") && load_strict rdsx_strict || return
	[[ ! -e /sys/class/infiniband/$(rdma_dev "$1") ]] || rdma_del "$1" || return
	is_strict "$1" || { unload "$driver" && load_strict "$driver"; } || return
	if ! echo "${*:2}" 2>/dev/null >"/sys/kernel/debug/rdsx_strict/$1/profile"; then
		echo "adapter $*: $1 has no such profile, or the profile no such quirk" >&2
		status=2
	fi
	rdma_add "$1" && return $status
}

stock_adapters() {
	local fabric driver

	for fabric in roce iwarp; do
		is_strict $fabric || continue
		driver=$(rdma_driver $fabric)
		unload "$driver" && modprobe "$driver" && rdma_add $fabric || return
	done
	unload rdsx_strict
}

# adapter_file FABRIC counters|faults NAME: prints the path.
adapter_file() {
	local file=/sys/kernel/debug/rdsx_strict/$1/$2/$3

	if ! is_strict "$1" || [[ ! -f $file ]]; then
		echo "$1 has no strict device, or '$3' is not among its $2" >&2
		return 2
	fi
	echo "$file"
}

# adapter_count FABRIC NAME: main.c has the names.
adapter_count() {
	local file

	file=$(adapter_file "$1" counters "${2-}") && echo "$(<"$file")"
}

# adapter_set FABRIC FAULT COUNT: on any profile. main.c has the names.
adapter_set() {
	local file

	if [[ ! ${3-} =~ ^(0|[1-9][0-9]{0,8})$ ]]; then
		echo "adapter_set $*: needs a fabric, a fault and a count" >&2
		return 2
	fi
	file=$(adapter_file "$1" faults "$2") && echo "$3" >"$file"
}
