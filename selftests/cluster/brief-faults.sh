#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One fault of each kind on each fabric, for the sanitizer kernel. There a steady load leaves
# the script too little CPU time, so each fault meets datagrams that merely await their ACKs.
# kernels: debug
# cpus: 1
# timeout: 300
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

reset() { rdsx-drive reset "$(addr "$1" 1)"; }
device() { lose_device "$1" && regain_device "$1"; }
module() { lose_module "$1" && regain_module; }

# survives FABRIC FAULT
survives() {
	local options=(-W "$PATIENCE" -n 8 -s 20K -b 1M) before

	pings "$1" 1 2 && before=$(counter send_queued) &&
		start_ready sink on 2 rdsx-drive sink "${options[@]}" "$(addr "$1" 2)" &&
		on 2 netem "$1" loss 100% || return
	start source rdsx-drive source "${options[@]}" "$(addr "$1" 1)" "$(addr "$1" 2)"
	wait_for "$PATIENCE" is counter send_queued -ge $((before + 8)) && "$2" "$1" &&
		on 2 netem "$1" && succeeds source && succeeds sink
}

transfers_work() { [[ $(tail -n 1 /run/job.borrow) == ready ]]; }

# A reset can fall between two transfers.
breaks_transfer() { reset "$1" && nap 2 && printed borrow '^status 3'; }

transfer_survives() {
	local options=(-s 64K -W "$PATIENCE")

	rm -f /run/gate
	start_ready lend on 2 rdsx-drive lend "${options[@]}" "$(addr "$1" 2)" &&
		start_ready borrow rdsx-drive borrow "${options[@]}" -g /run/gate \
			"$(addr "$1" 1)" "$(addr "$1" 2)" &&
		wait_for "$PATIENCE" breaks_transfer "$1" && wait_for "$PATIENCE" transfers_work &&
		touch /run/gate && succeeds borrow && on 2 pkill rdsx-drive && ! succeeds lend
}

with_tcp
check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp tcp; do
	check "$fabric: a reset loses nothing" survives $fabric reset
	if [[ $fabric == tcp ]]; then
		check "$fabric: nor does a reload of the transport" survives $fabric module
	else
		check "$fabric: nor does the loss of the device" survives $fabric device
		check "$fabric: a reset gives a transfer its status" transfer_survives $fabric
		check "$fabric: the credits add up" credits_add_up $fabric
	fi
done
subtests "tcp" socket_cases tcp lent
check "no rule was broken" is total counter conn_protocol_error -eq 0
finish
