# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# A socket with RDSX_PEER_MONITOR at each end of the load's connection, with default settings.

PATH+=:$RDSX_TOP/build/selftests/tenant

# The kinds of fault that can keep a peer from being heard for as long as they last.
OUTAGES='outage address device module hold move resets handshakes'

alarms() { cat /run/job.monitor.[12] | grep -c ' unreachable'; }
restarts() { cat /run/job.monitor.[12] | grep -c restarted || :; }
rxe_replaced() { echo "${TOTALS[$fabric rxe devices replaced]:-0}"; }
reachable() { [[ $(tail -n 1 "/run/job.monitor.$1") != *unreachable ]]; }

link_mode() {
	rdsx-info -d --json --tos 0 --local "$(addr2 "$fabric" 1)" "$(addr2 "$fabric" 2)" |
		grep -oP '"peer":"\K[a-z]+'
}

# They run at normal priority, so that an alarm is printed before the next fault begins.
start_monitors() {
	local n

	gate_of_monitors=/run/gate.$((++streams)) excused=0 excused_restarts=0 replaced=$(rxe_replaced)
	for n in 1 2; do
		lasting+=("monitor.$n")
		start "monitor.$n" on $n rdsx-tenant monitor -W "$PATIENCE" -g "$gate_of_monitors" \
			"$(addr2 "$fabric" $n)" "$(addr2 "$fabric" $((3 - n)))"
	done
	await printed monitor.1 ^ready && await printed monitor.2 ^ready && await link_mode &&
		mode=$(link_mode)
}

# No node reloads the core. But a link that enters or leaves plain mode counts as a restart.
judge_mode() {
	local now

	until now=$(link_mode); do
		await link_mode || return
	done
	[[ $now != "$mode" ]] || return 0
	mode=$now excused=$((excused + 2)) excused_restarts=$((excused_restarts + 2))
	await is restarts -eq $excused_restarts && add_up "changes of plain mode" 1
}

no_alarm() {
	(($(alarms) == excused && $(restarts) == excused_restarts)) && return
	echo "a false alarm; it is now ${EPOCHREALTIME/./} on node 1:"
	tail /run/job.monitor.[12]
	return 1
}

# judge_alarms KIND: after that fault, when traffic flows again. A failed rxe device is an outage too.
judge_alarms() {
	judge_mode && await reachable 1 && await reachable 2 || return
	if [[ " $OUTAGES " == *" $1 "* || $(rxe_replaced) != "$replaced" ]]; then
		add_up "alarms in outages" $(($(alarms) - excused))
		excused=$(alarms) replaced=$(rxe_replaced)
	fi
	no_alarm
}

stop_monitors() {
	no_alarm && let_end monitor.1 && let_end monitor.2 && on_all touch "$gate_of_monitors" &&
		succeeds monitor.1 && succeeds monitor.2
}
