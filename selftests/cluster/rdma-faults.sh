#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Node 1 writes to a region of node 2 and reads it back, without a pause. Each
# fault must end a transfer with a status, and leave nothing behind.
# kernels: 6.12 debug
# timeout: 300
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

OPTIONS=(-s 512K -W "$PATIENCE")

lines() { grep -cE "$1" /run/job.borrow || :; }
working() { [[ $(tail -n 1 /run/job.borrow) == ready ]]; }
lend() { start_ready lend on 2 rdsx-drive lend "${OPTIONS[@]}" "$(addr "$1" 2)"; }

reset_here() { rdsx-drive reset "$(addr "$1" 1)"; }
reset_there() { on 2 rdsx-drive reset "$(addr "$1" 2)"; }
device_here() { lose_device "$1" && regain_device "$1"; }
device_there() { on 2 device_here "$1"; }
module_here() { lose_module "$1" && regain_module "$1"; }
module_there() { on 2 module_here "$1"; }
owner_exits() { on 2 pkill -KILL rdsx-drive && ! succeeds lend && lend "$1"; }

# survives FABRIC FAULT STATUS: a fault can fall between two transfers, so it has five tries.
survives() {
	local before try

	before=$(lines "^status $3")
	for try in 1 2 3 4 5; do
		echo "try $try"
		"$2" "$1" && wait_for 3 is lines "^status $3" -gt "$before" && break
	done
	is lines "^status $3" -gt "$before" && wait_for "$PATIENCE" working && return
	cat /run/job.borrow
	return 1
}

# Exit waits for the transfer, which only a reset can end.
killed_beside_dead_peer() {
	local began

	on 2 netem "$1" loss 100% && sleep 0.5 || return
	began=$SECONDS
	pkill -KILL rdsx-drive && ! succeeds borrow && is pinned_pages -eq 0 &&
		is echo $((SECONDS - began)) -le 10
}

cancelled_twice() {
	rm -f /run/gate
	start_ready cancel rdsx-drive cancel "${OPTIONS[@]}" -g /run/gate "$(addr "$1" 1)" "$(addr "$1" 2)" &&
		on 2 netem "$1" loss 100% && touch /run/gate && succeeds cancel
}

# Each request makes a key valid, among frames that are being sent again.
keys_through_loss() {
	local resets status=0

	resets=$(counter conn_reset) && on_all netem "$1" loss 3% || return
	stress -m write -D 4K --regions once -d 8 -c 100 "$(addr "$1" 1)" "$(addr "$1" 2)" || status=$?
	on_all netem "$1"
	((!status)) && is counter conn_reset -eq "$resets"
}

regions() {
	rdma resource show |
		awk '{ for (i = 1; i < NF; i++) if ($i == "mr") n += $(i + 1) } END { print n + 0 }'
}

for fabric in roce iwarp; do
	check "$fabric: the modules load" fresh_rdsx || finish
	on_all set_core reconnect_max_delay_ms 200
	pings $fabric 1 2 >/dev/null
	# On iWARP a link has one of its own.
	of_link=$(regions)
	rm -f /run/gate
	lend $fabric
	check "$fabric: transfers start" start_ready borrow rdsx-drive borrow "${OPTIONS[@]}" \
		-g /run/gate "$(addr $fabric 1)" "$(addr $fabric 2)" || finish
	check "$fabric: the region is pinned" is on 2 pinned_pages -ge 128
	check "$fabric: and has a key" is on 2 regions -gt "$of_link"

	check "$fabric: a reset here drops a transfer" survives $fabric reset_here 3
	check "$fabric: so does one there" survives $fabric reset_there 3
	check "$fabric: the device goes here" survives $fabric device_here 3
	check "$fabric: the device goes there" survives $fabric device_there '[13]'
	check "$fabric: the transport is unloaded here" survives $fabric module_here 3
	check "$fabric: the transport is unloaded there" survives $fabric module_there 3
	check "$fabric: the owner is killed" survives $fabric owner_exits '[13]'

	touch /run/gate
	check "$fabric: what succeeded was right" succeeds borrow

	check "$fabric: a second cancel also waits for the device" cancelled_twice $fabric
	on 2 netem $fabric

	rm /run/gate
	start_ready borrow rdsx-drive borrow "${OPTIONS[@]}" -g /run/gate \
		"$(addr $fabric 1)" "$(addr $fabric 2)"
	check "$fabric: a program exits with its peer dead, and has its memory back" \
		killed_beside_dead_peer $fabric
	on 2 netem $fabric
	on 2 pkill rdsx-drive
	wait
	pings $fabric 1 2 >/dev/null
	check "$fabric: packet loss breaks no registration" keys_through_loss $fabric
	check "$fabric: no page stays pinned" wait_for 10 is total pinned_pages -eq 0
	# The pool is trimmed every 10 s of the MRs that have been idle for as long.
	check "$fabric: no key stays" wait_for 60 is total regions -eq $((2 * of_link))
	check "$fabric: no rule was broken" is total counter conn_protocol_error -eq 0
	check "$fabric: the credits add up" credits_add_up $fabric
done
finish
