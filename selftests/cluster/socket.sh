#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The socket API's kselftests, between two addresses of one node on each fabric.
# timeout: 400
# shellcheck source=selftests/lib.sh disable=SC2317
. "$(dirname "$0")/../lib.sh"

# Those whose structures differ with the size of a word.
WORD_SIZE=(option info stamp zerocopy region status atomic transfer.vectors)

# link_local add|delete FABRIC
link_local() {
	ip address "$1" fe80::a/64 dev "$(netdev "$2")" nodad &&
		ip address "$1" fe80::b/64 dev "$(netdev "$2")" nodad
}

check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp; do
	subtests $fabric socket_cases $fabric

	check "$fabric: link-local addresses" link_local add $fabric
	mapfile -t ipv6 < <("$RDSX_TOP/selftests/socket/run" --list | grep ipv6)
	RDSX_ADDR6=fe80::a%$(netdev $fabric) RDSX_ADDR6_2=fe80::b%$(netdev $fabric) \
		subtests "$fabric, link-local" socket_cases $fabric "${ipv6[@]}"
done
RDSX_32BIT=1 subtests 32-bit socket_cases roce "${WORD_SIZE[@]}"

unload_rdsx
link_local delete roce 2>/dev/null
link_local delete iwarp 2>/dev/null
finish
