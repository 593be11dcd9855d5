#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With net.rds.fair_queueing sockets take turns, and long datagrams travel in segments.
# No result depends on a time; "make bench-fair" has the times.
# before: selftests/release/build
# kernels: 6.12
# cpus: 1
# timeout: 600
# suite: long
# shellcheck source=selftests/drive/flood.sh disable=SC2317
. "$(dirname "$0")/../drive/flood.sh"

fair() { on_all set_core fair_queueing "$1"; }

# place FROM TO COUNT SIZE: one socket queues so many datagrams during an outage, and then
# another queues an empty one. This prints how many of them arrive before it.
place() {
	local options=(-W "$PATIENCE" -m -b 16M -n "$3" -s "$4") to

	to=$(addr "$fabric" "$2")
	{
		start_ready sink on "$2" rdsx-drive sink "${options[@]}" "$to" &&
			on "$1" netem "$fabric" loss 100% || return
		start_ready flood on "$1" rdsx-drive flood "${options[@]}" "$(addr "$fabric" "$1")" "$to"
		on "$1" netem "$fabric" && succeeds flood && succeeds sink || return
	} >&2
	sed -n 's/^the empty datagram came after //p' /run/job.sink
}

reset_from() { on "$1" rdsx-drive reset "$(addr "$fabric" "$1")"; }

# under_traffic COMMAND VALUE...: runs the command with each value, amid long datagrams.
under_traffic() {
	local value

	start_traffic "$fabric" -S 3 -d 2 -s 0-200K -a 0-20K || return
	for value in "${@:2}"; do
		flows 4 && "$1" "$value" || return
	done
	flows 4 && stop_traffic "$fabric"
}

# switch NODE:VALUE
switch() { on "${1%:*}" set_core fair_queueing "${1#*:}"; }

# On the slow link a cancel finds a datagram partly sent.
cancels() {
	local options=(-W "$PATIENCE" -c -t 3 -n 16 -s 256K -b 2M) to cancelled status=0

	to=$(addr "$fabric" 2)
	cancelled=$(counter send_drop_cancelled) && netem "$fabric" rate 40mbit &&
		start_ready sink on 2 rdsx-drive sink "${options[@]}" "$to" &&
		rdsx-drive flood "${options[@]}" "$(addr "$fabric" 1)" "$to" && succeeds sink &&
		is counter send_drop_cancelled -gt "$cancelled" || status=$?
	netem "$fabric" && return $status
}

zero_copy() {
	local options=(-T "$(transport "$fabric")" -g /run/end) stream node

	on_all rm -f /run/end
	start_ready collect rdsx-drive collect "${options[@]}" "$(addr "$fabric" 1)" || return
	for stream in 1 2; do
		start lend$stream on 2 rdsx-drive zerocopy "${options[@]}" -k -i $stream \
			"$(addr "$fabric" 2)" "$(addr "$fabric" 1)"
	done
	for node in 1 2; do
		flows 30 && reset_from $node || return
	done
	flows 30 && on 2 touch /run/end && succeeds lend1 && succeeds lend2 &&
		wait_for "$PATIENCE" is grep -c 'ends after' /run/job.collect -eq 2 &&
		touch /run/end && succeeds collect
}

for fabric in ${RDSX_FABRICS:-roce iwarp tcp}; do
	check "$fabric: the modules load" load_peer rdsx || finish
	check "$fabric: by default a datagram waits for all before it" is place 1 2 256 8K -eq 256
	check "$fabric: the setting is on" fair 1 || finish
	check "$fabric: it passes short datagrams" is place 1 2 256 8K -lt 128
	check "$fabric: it passes within the first of 1 MiB" is place 1 2 4 1M -eq 0
	check "$fabric: segments survive resets" under_traffic reset_from 1 2 1 2
	check "$fabric: a cancel leaves no part of a datagram" cancels
	check "$fabric: zero-copy datagrams are intact" zero_copy
	check "$fabric: the setting may change under traffic" \
		under_traffic switch 1:0 2:0 1:1 1:0 2:1 1:1 2:0 1:0
	check "$fabric: with it off again, nothing passes" is place 1 2 4 1M -eq 4
	check "$fabric: no rule was broken" is total counter conn_protocol_error -eq 0
	[[ $fabric == tcp ]] || check "$fabric: the credits add up" credits_add_up "$fabric"

	for peer in release intree; do
		[[ $peer:$fabric != intree:iwarp ]] || continue
		case="$peer on $fabric"
		check "$case: it connects" load_peer $peer || finish
		check "$case: the setting is on" set_core fair_queueing 1
		resets=$(counter conn_reset)
		check "$case: it gets whole datagrams" \
			stress -S 3 -c 3 -s 0-1M "$(addr "$fabric" 1)" "$(addr "$fabric" 2)"
		check "$case: they cause no reset" is counter conn_reset -eq "$resets"
		check "$case: a datagram passes between them" is place 1 2 8 1M -lt 8
	done
done
finish
