#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A queued datagram holds at most four times its size and 200 bytes, at the sender and at the receiver.
# kernels: arm64-64k
# cpus: 1
# timeout: 600
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

FOOTPRINT=$RDSX_TOP/build/selftests/footprint/rdsx-footprint
# Most lie just past a step: the inline limit, a power of two, or a full frame.
SIZES=(1 900 1930 4097 8200 16400 32650 32730 40000 65537 150000 1048576)

# unread NAME TRANSPORT SERVER-NODE HERE THERE
unread() {
	check "$1: the server starts" start_ready server on "$3" "$FOOTPRINT" serve "$2" "$5" || return
	subtests "$1, unread" "$FOOTPRINT" unread "$2" "$4" "$5" "${SIZES[@]}"
	kill "${JOBS[server]}"
	wait "${JOBS[server]}"
}

# A window that grew would count as the datagrams' memory.
fix_windows() { set_fabric roce max_recv_wr 8 && set_fabric iwarp max_recv_wr 8; }

# buffers_fit FABRIC BUFFER-BYTES [SETTING VALUE]: a new link with 256 buffers takes their memory,
# and at most 1.5 MiB more.
buffers_fit() {
	local before held buffers=$((256 * $2))

	fresh_rdsx && set_fabric "$1" "${@:3}" max_recv_wr 256 min_recv_wr 256 max_send_wr 8 &&
		before=$("$FOOTPRINT" kernel) && pings "$1" 1 2 || return
	held=$(($("$FOOTPRINT" kernel) - before))
	echo "the link holds $held bytes, and its buffers need $buffers"
	((held >= buffers * 3 / 4 && held <= buffers + 3 * 2 ** 19))
}

with_tcp
without_fallback
check "the modules load" fresh_rdsx || finish
check "the windows are fixed" fix_windows

unread loopback -1 1 127.0.0.1 127.0.0.1
for fabric in roce iwarp tcp; do
	unread $fabric "$(transport $fabric)" 2 "$(addr $fabric 1)" "$(addr $fabric 2)"
	subtests "$fabric, unacknowledged" "$FOOTPRINT" unacked "$(transport $fabric)" \
		"$(addr $fabric 1)" "$(addr $fabric 9)" "${SIZES[@]}"
done
for fabric in roce iwarp; do
	check "$fabric: a receive buffer takes 32 KiB" buffers_fit $fabric 32768
done
check "roce: a plain link's takes 8 KiB" buffers_fit roce 8192 negotiate 0
finish
