#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# When checked traffic moves by plan, and when it stays: the return to the better path, a path
# that flaps, a drained address, a peer that stalls, and loss.
# networks: 2
# timeout: 240
# shellcheck source=selftests/paths.sh disable=SC2119,SC2317
. "$(dirname "$0")/../paths.sh"

LIMIT_MS=$((PATIENCE * 1000 / 6))
PATIENCE=$((PATIENCE / 3))
# This is well above what a handshake takes, so that a return without the wait shows.
FAILBACK_MS=1500

at_home() { await_links active "${PAIR[0]}" && await_spare && gap_within $LIMIT_MS; }

# begin FIRST SECOND FAILBACK-MS SIZE
begin() {
	fresh_paths "$1" "$2" failback_ms "$3" && start_pulse 1 "$1" -s "$4" -D 4 -d 10ms &&
		pulse busy && at_home
}

moves() { echo $(($(total counter conn_failover) + $(total counter conn_moved))); }

# returns MILLISECONDS: the first path fails, and has been mended for so long when traffic returns.
returns() {
	local mended waited

	strike carrier 1 "$ACTIVE" && gap_within $LIMIT_MS && mended=${EPOCHREALTIME/./}
	mend carrier 1 "$ACTIVE" && [[ $mended ]] && await_links active "$ACTIVE" || return
	waited=$(((${EPOCHREALTIME/./} - mended) / 1000))
	((waited >= $1)) || { echo "it returned after $waited ms" && return 1; }
	at_home
}

hold_off() {
	rdsx-path show --json | on_host jq "[.paths[] | select(.local == \"$(addr "$1")\") | .failback_ms] | max"
}

backs_off() {
	local before

	before=$(hold_off roce) && returns $((2 * before)) && is hold_off roce -eq $((2 * before))
}

forgets_flaps() { load_hosts roce iwarp && wait_for "$PATIENCE" is hold_off roce -eq $FAILBACK_MS; }

# drains NODE: by plan, so no path counts as failed.
drains() {
	local failures

	failures=$(total counter conn_failover) && on "$1" rdsx-path drain "$(addr tcp "$1")" &&
		await_links active roce1 && gap_within $LIMIT_MS && nap 1 && await_paths unused tcp &&
		is total counter conn_failover -eq "$failures"
}

undrains() { on "$1" rdsx-path undrain "$(addr tcp "$1")" && at_home; }

last_resort() {
	local status=0

	strike carrier 1 roce1 && gap_within $LIMIT_MS && await_links active tcp || status=1
	mend carrier 1 roce1 && await_links active roce1 && return $status
}

# The setting leaves room for a busy host, which may run one guest's CPUs long before the others.
stalls() {
	local before

	on_all set_core failover_ms 1500 && gap && before=$(moves) && stall 2 || return
	nap 2.5
	resume 2 && gap && is echo "$GAP_MS" -ge 2000 && nap 0.5 && is moves -eq "$before" &&
		on_all set_core failover_ms 600
}

dropped() { tc -s qdisc show dev "$(netdev "$1")" | grep -oP 'dropped \K[0-9]+'; }

# The traffic may move, since a lost packet silences a link for a while.
lossy() {
	local before status=0

	before=$(dropped "$1") && on_all netem "$1" loss 2% && nap 2 &&
		wait_for "$PATIENCE" is dropped "$1" -gt "$before" && gap_within $LIMIT_MS || status=1
	on_all netem "$1" && return $status
}

# The datagrams are short, so that all their retransmissions fit what a stalled node holds.
check "roce, iwarp: traffic starts" begin roce iwarp $FAILBACK_MS 1K || finish
check "it returns once the first path has been good for a while" returns $FAILBACK_MS
check "the return is counted" is total counter conn_moved -gt 0
check "a path that fails again must be good for twice as long" backs_off
check "until the file is loaded again" forgets_flaps
check "a peer that stalls moves nothing" stalls
check "the traffic goes on through 2% loss" lossy roce
check "roce, iwarp: nothing was lost, repeated or reordered" stop_pulse

check "tcp, roce: traffic starts" begin tcp roce1 300 5K || finish
for node in 2 1; do
	check "an address that node $node drains has no traffic and no spare" drains $node
	((node == 2)) || check "it still serves when nothing else does" last_resort
	check "undrain on node $node brings the traffic back" undrains $node
done
check "tcp, roce: nothing was lost, repeated or reordered" stop_pulse
finish
