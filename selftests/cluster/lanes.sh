#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lanes spread one peer's sockets over links and paths, and keep each socket's datagrams in order.
# networks: 2
# timeout: 240
# shellcheck source=selftests/paths.sh disable=SC2317
. "$(dirname "$0")/../paths.sh"

PATIENCE=$((PATIENCE / 3))
# The links are so slow that a busy host still fills them.
LINK_BYTES_PER_S=1000000
[[ $RDSX_KERNEL != debug ]] || LINK_BYTES_PER_S=250000
# A slow handshake must leave no TCP link beside those on RDMA, and fold no lane for long.
SETTINGS=(tcp_fallback 0 idle_timeout_ms 2000)

# reaches BYTES-PER-SECOND: sets $RATE. A busy host can only lower it, so the best try counts.
reaches() {
	pulse busy && nap 2 && rate && pulse idle && gap && is echo "$RATE" -ge "$1"
}

# fills BYTES-PER-SECOND NETWORK...: 16 sockets, once they use all of those.
fills() {
	local network status=0

	start_pulse 1 "$2" -P 16 -s 8K -D 2 && gap || status=1
	for network in "${@:2}"; do
		((status)) || await_links active "$network" || status=1
	done
	((status)) || wait_for $((3 * PATIENCE)) reaches "$1" || status=1
	stop_pulse && return $status
}

limit() { netem "$1" "${@:2}" && netem "${1}1" "${@:2}"; }

one_lane() {
	fresh_paths "$1" "${1}1" failback_ms 200 "${SETTINGS[@]}" &&
		limit "$1" rate ${LINK_BYTES_PER_S}bps &&
		fills $((LINK_BYTES_PER_S * 85 / 100)) "$1" && one=$RATE
}

two_lanes() { on_all set_core lanes 2 && fills $((one * 18 / 10)) "$1" "${1}1"; }

# links FABRIC: as the RDMA core or TCP counts them.
links() {
	if [[ $1 == roce ]]; then
		rdma resource show qp link rxe0/1 | grep -c 'type RC state RTS'
	else
		ss -Htn state established dst "$(addr "$1" 2)" | wc -l
	fi
}

# uses FABRIC LINKS OPTION...
uses() {
	local status=0

	start_pulse 1 "$1" -s 1K -D 4 -d 20ms "${@:3}" && pulse busy && gap && gap &&
		wait_for "$PATIENCE" is links "$1" -eq "$2" || status=1
	stop_pulse && return $status
}

# with_lanes OURS THEIRS
with_lanes() { fresh_rdsx && on_all set_core "${SETTINGS[@]}" && set_core lanes "$1" && on 2 set_core lanes "$2"; }

own_streams() { with_lanes 1 1 && load_hosts tcp && uses tcp 3 -q 3; }

for fabric in roce tcp; do
	check "$fabric: one lane fills one link" one_lane $fabric &&
		check "$fabric: two lanes on two links reach 1.8 times that, each socket in order" two_lanes $fabric &&
		note "$one and $RATE bytes/s"
	limit $fabric
done

check "the nodes have 2 and 3 lanes, and no file" with_lanes 2 3 || finish
for fabric in roce iwarp tcp; do
	check "$fabric: 6 sockets use 3 links, each socket in order" uses $fabric 3 -P 6
done
check "the nodes have 4 lanes and 1" with_lanes 4 1 || finish
check "roce: 8 sockets use 4 links" uses roce 4 -P 8
check "tcp: they share one stream, since the peer takes no others" uses tcp 1 -P 8
check "tcp: with a file, each TOS has its own stream" own_streams
finish
