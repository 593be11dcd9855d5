#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The socket API's kselftests, between two addresses of one node on each fabric.
# kernels: 6.12 6.1 7.3 debug arm64-64k
# timeout: 500
# shellcheck source=selftests/lib.sh disable=SC2317
. "$(dirname "$0")/../lib.sh"

# Those whose structures differ with the size of a word.
WORD_SIZE=(option batch info stamp zerocopy region status atomic transfer.vectors async uek uek_info)

# link_local FABRIC NUMBER: rdma_cm cannot tell two netdevs with the same one apart.
link_local() { echo "fe80::$(transport "$1"):$2"; }

# change_link_local add|delete FABRIC
change_link_local() {
	local i

	for i in 1 2; do
		ip address "$1" "$(link_local "$2" $i)/64" dev "$(netdev "$2")" nodad || return
	done
}

# link_local_cases FABRIC
link_local_cases() {
	local scope ipv6

	scope=%$(netdev "$1")
	mapfile -t ipv6 < <(socket_cases "$1" --list | grep ipv6)
	change_link_local add "$1" || return
	RDSX_ADDR6=$(link_local "$1" 1)$scope RDSX_ADDR6_2=$(link_local "$1" 2)$scope \
		socket_cases "$1" "${ipv6[@]}"
}

# ahead NAME COMMAND...: runs it on node 2, while this node goes on.
ahead() {
	on 2 "${@:2}" &>"/run/socket.$1" &
	jobs[$1]=$!
}

# results NAME
results() { cat "/run/socket.$1" && return "${statuses[$1]}"; }

collect() {
	wait "${jobs[$1]}"
	statuses[$1]=$?
	subtests "$1" results "$1"
}

declare -A jobs statuses
with_tcp
check "the modules load" fresh_rdsx || finish
check "the dummy interface's module loads" on_all modprobe dummy numdummies=0 || finish

# With no variables the cases use TCP in a namespace of their own, as on any host.
ahead tcp env -i "$RDSX_TOP/selftests/socket/run"
ahead iwarp socket_cases iwarp
subtests roce socket_cases roce
[[ $HOSTTYPE != x86_64 ]] || RDSX_32BIT=1 subtests 32-bit socket_cases roce "${WORD_SIZE[@]}"
for fabric in roce iwarp tcp; do
	subtests "$fabric, link-local" link_local_cases $fabric
done
collect iwarp
collect tcp

unload_rdsx
for fabric in roce iwarp tcp; do
	change_link_local delete $fabric 2>/dev/null
done
finish
