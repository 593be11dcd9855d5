#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checked traffic outlives a sample of faults, on a sample of pairs of transports. Each fault
# lasts until the traffic flows again. failover-all has every pair, and the bound of a second.
# networks: 2
# timeout: 240
# shellcheck source=selftests/paths.sh disable=SC2119,SC2317
. "$(dirname "$0")/../paths.sh"

TRAFFIC_ADDR=addr2
LIMIT_MS=$((PATIENCE * 1000 / 6))
PATIENCE=$((PATIENCE / 3))
LOAD=(-s 5K -D 4 -d 10ms)

# begin PULSE-NODE FIRST SECOND
begin() { fresh_paths "$2" "$3" && start_pulse "$1" "$2" "${LOAD[@]}" && pin_home; }

# survives busy|idle FAULT NODE
survives() { await_spare && pulse "$1" && gap && fails_over "$2" "$3" $LIMIT_MS; }

# meets FAULT NODE FIRST SECOND: the sockets are bound, and node 1 speaks first, after the fault.
meets() {
	local status=0

	fresh_paths "$3" "$4" && strike "$1" "$2" "$3" && start_pulse 1 "$3" "${LOAD[@]}" &&
		gap_within $LIMIT_MS && await_paths is path_count active "$3" -eq 0 || status=1
	mend "$1" "$2" "$3" && stop_pulse && return $status
}

begin_without_file() { PAIR=(roce roce1) && fresh_rdsx && start_pulse 1 roce "${LOAD[@]}" && pulse busy && gap; }
file_comes() { load_hosts roce roce1 && gap_within $LIMIT_MS && await_spare; }
file_goes() { load_hosts && gap_within $LIMIT_MS && wait_for "$PATIENCE" unused roce1; }

check "roce, iwarp: traffic starts" begin 1 roce iwarp || finish
moves=$(total counter conn_failover)
check "roce, iwarp: silence, while busy" survives busy silence 1
check "roce, iwarp: the device goes, while busy" survives busy device 2
check "roce, iwarp: each end counts both moves" wait_for 5 is total counter conn_failover -ge $((moves + 4))
check "roce, iwarp: nothing was lost, repeated or reordered" stop_pulse

check "tcp, roce: traffic starts" begin 2 tcp roce1 || finish
check "tcp, roce: silence one way, while idle" survives idle one-way 1
check "tcp, roce: the module goes, while busy" survives busy module 1
check "tcp, roce: nothing was lost, repeated or reordered" stop_pulse

check "iwarp, tcp: traffic starts" begin 1 iwarp tcp || finish
check "iwarp, tcp: the carrier goes, while busy" survives busy carrier 2
check "iwarp, tcp: the address goes, while busy" survives busy address 1
check "iwarp, tcp: nothing was lost, repeated or reordered" stop_pulse

check "first contact, while our first path has no carrier" meets carrier 1 roce roce1
check "first contact, while the peer's first path has no carrier" meets carrier 2 tcp tcp1
check "a bind and first contact, while the device is gone" meets device 1 iwarp iwarp1

check "traffic starts with no file" begin_without_file || finish
check "a file that is loaded under traffic gives a spare" file_comes
check "the traffic moves to that spare" survives busy carrier 1
check "an empty file brings the traffic home, and ends the spare" file_goes
check "nothing was lost, repeated or reordered by the files" stop_pulse
finish
