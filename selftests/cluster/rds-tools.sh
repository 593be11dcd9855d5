#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Oracle's rds-tools, unmodified. They are used if they are on the host's PATH.
# kernels: 6.12
# cpus: 1
# timeout: 400
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

PATH+=:${RDSX_HOST_PATH-}

# prints REGEX COMMAND...
prints() {
	local output

	output=$("${@:2}" 2>&1) && echo "$output" && grep -qE "$1" <<<"$output"
}

listens() { [[ $(on 2 ss -Hltn sport = "$1") ]]; }
bound() { on 2 rdsx-info -k --json | grep -q '"port"\|_port"'; }

# rds_stress FABRIC REGEX OPTION...: it must print that, and no complaint.
# It tells of transfers and their bytes only with -V, and exits with 0 either way.
rds_stress() {
	port=$((port + 10))
	start passive on 2 "$(type -P rds-stress)" -r "$(addr "$1" 2)" -p "$port"
	wait_for "$PATIENCE" listens "$port" || return
	start active rds-stress -r "$(addr "$1" 1)" -s "$(addr "$1" 2)" -p "$port" \
		-t 2 -d 2 -T 3 -z "${@:3}"
	succeeds active && succeeds passive && printed active "$2" &&
		! grep -E 'corrupt|compare fail| failed: ' /run/job.{active,passive}
}

# rds_sample FABRIC [OPTION]
rds_sample() {
	start server on 2 "$(type -P rds-sample)" -s "$(addr "$1" 2)"
	wait_for "$PATIENCE" bound &&
		prints '^3 messages sent' rds-sample -s "$(addr "$1" 2)" -c "$(addr "$1" 1)" -C 3 "${@:2}" &&
		succeeds server && printed server '^3 packets received'
}

resets() {
	local before

	before=$(counter conn_reset) && rds-stress --reset -r "$(addr "$1" 1)" -s "$(addr "$1" 2)" &&
		wait_for "$PATIENCE" is counter conn_reset -gt "$before"
}

if ! type -P rds-ping rds-info rds-stress rds-sample >/dev/null; then
	skip "rds-tools" "rds-ping, rds-info, rds-stress and rds-sample are not all on PATH"
	finish
fi

port=4000
check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp; do
	peer=$(addr $fabric 2)
	check "$fabric: rds-ping" prints '2: [0-9]+ usec' rds-ping -c 2 "$peer"
	check "$fabric: rds-info lists the connection" prints " $peer .*C" rds-info -n
	check "$fabric: rds-info has counters" prints 'recv_queued +[1-9]' rds-info -c
	for option in "" -rr -rw; do
		check "$fabric: rds-sample $option" rds_sample $fabric $option
	done
	check "$fabric: rds-stress -v" rds_stress $fabric '^ +2 +[1-9].*average' -v
	check "$fabric: rds-stress -v -D" rds_stress $fabric 'compare pass' -v -V -D 65536
	check "$fabric: rds-stress -v -D --rdma-use-get-mr 1" \
		rds_stress $fabric 'compare pass' -v -V -D 65536 --rdma-use-get-mr 1
	check "$fabric: rds-stress --reset" resets $fabric
done
finish
