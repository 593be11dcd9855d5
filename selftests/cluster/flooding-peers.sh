#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each kind of peer floods a reader on node 1 that has stopped: rdsx, the pinned release
# and the kernel's RDS. Node 1 still reads that peer's ACKs, maps and credits.
# before: selftests/release/build
# kernels: 6.12
# cpus: 1
# timeout: 900
# suite: long
# shellcheck source=selftests/drive/flood.sh disable=SC2317
. "$(dirname "$0")/../drive/flood.sh"

PEERS=({rdsx,release}:{roce,iwarp,tcp} intree:{roce,tcp})
FLOOD=(-t 100 -n 50 -s 2100)

refused() { is counter recv_paused -gt "$refusals"; }

# The echoes fill the server's send limit, so it blocks until it has the peer's ACKs.
# echo_server CONDITION: the server starts to read once that holds.
echo_server() {
	local status=0

	refusals=$(counter recv_paused) && start_reader echo || return
	start_flood "${FLOOD[@]}" -e && wait_for "$PATIENCE" "$1" && wake && succeeds flood || status=$?
	kill "${JOBS[reader]}"
	succeeds reader
	return $status
}

# The flood has all come, or it stands still.
settled() {
	local before

	is_congested && before=$(of_reader unread_bytes) && nap 0.5 && is of_reader unread_bytes -eq "$before"
}

# Node 2's own reader sleeps until its map has blocked a source on node 1.
blocked_source() {
	local options=(-W "$PATIENCE" -n 100 -s 4K -b 16K -p 5001) to blocked

	to=$(addr "$fabric" 2) && blocked=$(counter cong_send_blocked) && on 2 rm -f /run/gate &&
		start_ready far on 2 rdsx-drive sink "${options[@]}" -g /run/gate "$to" || return
	start near rdsx-drive source "${options[@]}" "$(addr "$fabric" 1)" "$to"
	wait_for "$PATIENCE" is counter cong_send_blocked -gt "$blocked"
}

source_goes_on() { on 2 touch /run/gate && succeeds far && succeeds near; }

floods() {
	refusals=$(counter recv_paused) && start_reader sink "${FLOOD[@]}" && start_flood "${FLOOD[@]}" &&
		wait_for "$PATIENCE" settled
}

# The stream is longer than the send limit and than any window.
other_way() { stream "$fabric" 1 2 -n 200 -s 32K -p 5002; }

# stopped_reader CASE
stopped_reader() {
	check "$1: the peer's map blocks a source" blocked_source &&
		check "$1: the peer floods a stopped reader" floods &&
		check "$1: the source goes on when that port clears" source_goes_on &&
		check "$1: ACKs and credits still come" other_way
}

for pair in ${RDSX_PEERS:-${PEERS[*]}}; do
	peer=${pair%:*} fabric=${pair#*:}
	case="$peer on $fabric"
	check "$case: it connects" load_peer "$peer" || finish

	check "$case: a late echo server answers all" echo_server settled || finish
	stopped_reader "$case" || finish
	check "$case: and so do its pings" pings "$fabric" 2 1
	check "$case: all arrives, in order" all_arrives || finish

	# An rdsx peer sends only what is in flight before the map stops it, which can be a single
	# frame. An older one sends its whole queue, and needs a reset for each bound's worth of that.
	bound=$((4 << 20))
	[[ $peer != rdsx ]] || bound=$((8 << 10))
	set_core max_overrun_bytes $bound
	case+=", past the bound"
	check "$case: a late echo server answers all" echo_server refused || finish
	stopped_reader "$case" || finish
	check "$case: a datagram was refused" refused
	check "$case: the reader keeps to the bound" is of_reader unread_bytes -le \
		$(($(</proc/sys/net/core/rmem_default) / 2 + bound + 2100))
	# A plain peer's maps are in the stream of TCP, behind the data that has no room.
	[[ $pair == intree:tcp ]] ||
		check "$case: a new map still blocks a source" eval 'blocked_source && source_goes_on'
	check "$case: all arrives, in order" all_arrives || finish
	check "$case: no rule was broken" is counter conn_protocol_error -eq 0
done
finish
