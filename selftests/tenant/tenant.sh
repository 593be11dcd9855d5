# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the cluster tests that use rdsx-tenant. It includes faults.sh.
# shellcheck source=selftests/faults.sh
. "$(dirname "${BASH_SOURCE[0]}")/../faults.sh"

# Other users may be unable to enter the checkout, so they run copies.
on_all install -D -t /run/bin "$RDSX_TOP"/build/selftests/{tenant/rdsx-tenant,drive/rdsx-drive} || exit
PATH=/run/bin:$PATH

# as_user UID PROGRAM...
as_user() { setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }

# figure JOB: the number that follows its "ready".
figure() { sed -n 's/^ready //p' "/run/job.$1"; }

# between VALUE LOWEST HIGHEST
between() {
	[[ $1 ]] && (($2 <= $1 && $1 <= $3)) && return
	echo "'$1' is not from $2 to $3"
	return 1
}

# Monitors

# start_monitor JOB monitor|busy FABRIC addr|addr2: on node 1, for node 2.
start_monitor() {
	start "$1" rdsx-tenant "$2" -W "$PATIENCE" -g /run/gate "$("$4" "$3" 1)" "$("$4" "$3" 2)"
}

all_ready() {
	local job

	for job; do
		wait_for "$PATIENCE" printed "$job" ^ready || { cat "/run/job.$job" && return 1; }
	done
}

# events JOB: sets $events to what the monitor has printed, and $event_us to the first one's time.
events() {
	local time event

	events='' event_us=''
	while read -r time event; do
		[[ ! $event ]] || events+=${events:+ }$event event_us=${event_us:-$time}
	done <"/run/job.$1"
}

has_events() { events "$1" && [[ $events == "$2" ]]; }

# told SECONDS 'EVENT...' JOB...: each has printed those and no others, or does so within the time.
told() {
	local job

	for job in "${@:3}"; do
		wait_for "$1" has_events "$job" "$2" && running "$job" && continue
		cat "/run/job.$job"
		return 1
	done
}

# end_jobs JOB...: through their gate.
end_jobs() {
	local job status=0

	touch /run/gate
	for job; do
		succeeds "$job" || status=1
	done
	rm /run/gate
	return $status
}
