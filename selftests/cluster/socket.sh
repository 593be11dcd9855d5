#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The socket API's kselftests, between two addresses of one node on each fabric.
# timeout: 500
# shellcheck source=selftests/lib.sh disable=SC2317
. "$(dirname "$0")/../lib.sh"

# Those whose structures differ with the size of a word.
WORD_SIZE=(option info stamp zerocopy region status atomic transfer.vectors)

# link_local FABRIC NUMBER: rdma_cm cannot tell two netdevs with the same one apart.
link_local() { echo "fe80::$(transport "$1"):$2"; }

# change_link_local add|delete FABRIC
change_link_local() {
	local i

	for i in 1 2; do
		ip address "$1" "$(link_local "$2" $i)/64" dev "$(netdev "$2")" nodad || return
	done
}

with_tcp
check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp tcp; do
	subtests $fabric socket_cases $fabric

	check "$fabric: link-local addresses" change_link_local add $fabric
	mapfile -t ipv6 < <(socket_cases $fabric --list | grep ipv6)
	scope=%$(netdev $fabric)
	RDSX_ADDR6=$(link_local $fabric 1)$scope RDSX_ADDR6_2=$(link_local $fabric 2)$scope \
		subtests "$fabric, link-local" socket_cases $fabric "${ipv6[@]}"
done
RDSX_32BIT=1 subtests 32-bit socket_cases roce "${WORD_SIZE[@]}"

unload_rdsx
for fabric in roce iwarp tcp; do
	change_link_local delete $fabric 2>/dev/null
done
finish
