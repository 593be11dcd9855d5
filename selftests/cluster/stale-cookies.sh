#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A program on node 2 hands out cookies and exits, and node 1 queues 32 transfers with them.
# Each gives a status, and together they cost the connection one reset.
# cpus: 1
# timeout: 200
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

# An outage keeps the first transfer from being refused before the last is queued.
# refused OPTION...
refused() {
	local options=(-W "$PATIENCE" -s 16K "$@") here there resets

	here=$(addr "$fabric" 1) there=$(addr "$fabric" 2)
	rm -f /run/gate
	start_ready stale rdsx-drive stale "${options[@]}" -g /run/gate "$here" &&
		on 2 rdsx-drive offer "${options[@]}" "$there" "$here" &&
		resets=$(counter conn_reset) && netem "$fabric" loss 100% || return
	: >/run/gate
	wait_for "$PATIENCE" printed stale ^queued
	netem "$fabric" && pings "$fabric" 1 2 && succeeds stale && pings "$fabric" 2 1 &&
		is counter conn_reset -le $((resets + 1))
}

check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp; do
	check "$fabric: READs with one cookie" refused -n 1
	check "$fabric: READs with a cookie each" refused -n 32
	check "$fabric: WRITEs with one cookie" refused -n 1 -w
	check "$fabric: WRITEs with a cookie each" refused -n 32 -w
done
check "no rule was broken" is total counter conn_protocol_error -eq 0
check "the credits add up" credits_add_up
finish
