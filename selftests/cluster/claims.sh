#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A false or malformed JOIN is refused, logged and counted, and a malformed transfer ends
# only its sender's link. The test peer runs in user space on node 2's second address, which
# the hosts file does not list, while checked traffic runs between the listed addresses.
# kernels: 6.12 7.3 debug
# shellcheck source=selftests/paths.sh disable=SC2317
. "$(dirname "$0")/../paths.sh"

PROGRAMS=$RDSX_TOP/selftests/peer
CONTROL=203.0.113.1 WITNESS_PORT=4030
FABRICS=(roce iwarp tcp)

# The peer has 32 buffers. The long failover time keeps a busy host from moving a connection.
prepare() {
	with_tcp
	fresh_rdsx && on 2 modprobe -a ib_uverbs rdma_ucm &&
		on_all set_core failover_ms 10000 ib/max_recv_wr 32 iw/max_recv_wr 32 &&
		load_hosts "${FABRICS[@]}" && dmesg -C
}

start_streams() {
	local fabric options

	on_all rm -f /run/gate
	for fabric in "${FABRICS[@]}"; do
		options=(-T "$(transport "$fabric")" -g /run/gate)
		start_ready "collect.$fabric" rdsx-drive collect "${options[@]}" "$(addr "$fabric" 1)" &&
			start "steady.$fabric" on 2 rdsx-drive steady "${options[@]}" \
				"$(addr "$fabric" 2)" "$(addr "$fabric" 1)" || return
	done
	for fabric in "${FABRICS[@]}"; do
		await_links spares "$fabric" 2 || return
	done
}

stop_streams() {
	local fabric

	on 2 touch /run/gate || return
	for fabric in "${FABRICS[@]}"; do
		succeeds "steady.$fabric" || return
	done
	touch /run/gate
	for fabric in "${FABRICS[@]}"; do
		succeeds "collect.$fabric" || return
	done
}

# Node 2's modules see nothing of the peer's connections, so all that they count is the streams'.
disturbances() { on 2 rdsx-info -c | grep -E '^conn_(reset|failover|moved) '; }

check "the modules load" prepare || finish
check "streams start, and get their spare links" start_streams || finish
before=$(disturbances)
check "there are counters of resets and moves" is wc -l -eq 3 <<<"$before"
for fabric in "${FABRICS[@]}"; do
	"$PROGRAMS/witness" $CONTROL $WITNESS_PORT "$(addr "$fabric" 1)" "$(addr2 "$fabric" 2)" &
	subtests "$fabric" on 2 "$PROGRAMS/bad-peer" -p "$fabric" "$(addr2 "$fabric" 2)" \
		"$(addr "$fabric" 1)" "$(addr "$fabric" 2)" $CONTROL $WITNESS_PORT
done
check "the streams' connections were neither reset nor moved" diff <(echo "$before") <(disturbances)
check "the streams lost nothing" stop_streams
finish
