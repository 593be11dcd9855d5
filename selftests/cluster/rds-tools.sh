#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Oracle's rds-tools, unmodified. They are taken from the folder $RDSX_RDS_TOOLS, or the host's PATH.
# kernels: 6.12
# cpus: 1
# timeout: 600
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

PATH+=:${RDSX_RDS_TOOLS:+$RDSX_RDS_TOOLS:}${RDSX_HOST_PATH-}

# prints REGEX COMMAND...
prints() {
	local output

	output=$("${@:2}" 2>&1) && echo "$output" && grep -qE "$1" <<<"$output"
}

listens() { [[ $(on 2 ss -Hltn sport = "$1") ]]; }
bound() { on 2 rdsx-info -k --json | grep -q '"port"\|_port"'; }

# rds_stress addr|addr6 FABRIC REGEX OPTION...: it must print that, and no complaint.
# It tells of transfers and their bytes only with -V, and exits with 0 either way.
rds_stress() {
	port=$((port + 10))
	start passive on 2 "$(type -P rds-stress)" -r "$("$1" "$2" 2)" -p "$port"
	wait_for "$PATIENCE" listens "$port" || return
	start active rds-stress -r "$("$1" "$2" 1)" -s "$("$1" "$2" 2)" -p "$port" \
		-t 2 -d 2 -T 3 -z "${@:4}"
	succeeds active && succeeds passive && printed active "$3" &&
		! grep -E 'corrupt|compare fail| failed' /run/job.{active,passive}
}

# rds_sample FABRIC [OPTION]
rds_sample() {
	start server on 2 "$(type -P rds-sample)" -s "$(addr "$1" 2)"
	wait_for "$PATIENCE" bound &&
		prints '^3 messages sent' rds-sample -s "$(addr "$1" 2)" -c "$(addr "$1" 1)" -C 3 "${@:2}" &&
		succeeds server && printed server '^3 packets received'
}

# resets addr|addr6 FABRIC
resets() {
	local before

	before=$(counter conn_reset) && rds-stress --reset -r "$("$1" "$2" 1)" -s "$("$1" "$2" 2)" &&
		wait_for "$PATIENCE" is counter conn_reset -gt "$before"
}

# silent COMMAND...: it writes nothing to standard error.
silent() { "$@" 2>/run/stderr && ! grep . /run/stderr; }

# Each end must name the other's QP.
qps_match() {
	local ours theirs

	ours=$(rds-info -I | awk -v peer="$(addr roce 2)" '$2 == peer && !$3 { print $7, $8 }')
	theirs=$(on 2 "$(type -P rds-info)" -I | awk -v peer="$(addr roce 1)" '$2 == peer && !$3 { print $8, $7 }')
	echo "$ours; $theirs"
	[[ $ours =~ ^[1-9][0-9]*\ [1-9][0-9]*$ && $ours == "$theirs" ]]
}

if ! type -P rds-ping rds-info rds-stress rds-sample >/dev/null; then
	skip "rds-tools" "RDSX_RDS_TOOLS names no folder with rds-ping, rds-info, rds-stress and rds-sample"
	finish
fi

AVERAGE='^ +2 +[1-9].*average'
port=4000
with_tcp
check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp tcp; do
	peer=$(addr $fabric 2)
	check "$fabric: rds-ping" prints '2: [0-9]+ usec' rds-ping -c 2 "$peer"
	check "$fabric: rds-info lists the connection" prints " $peer .*C" rds-info -n
	check "$fabric: rds-info has counters" prints 'recv_queued +[1-9]' rds-info -c
	for option in "" -rr -rw; do
		check "$fabric: rds-sample $option" rds_sample $fabric $option
	done
	check "$fabric: rds-stress -v" rds_stress addr $fabric "$AVERAGE" -v
	check "$fabric: rds-stress -v --async" rds_stress addr $fabric "$AVERAGE" -v --async
	check "$fabric: rds-stress -v -D" rds_stress addr $fabric 'compare pass' -v -V -D 65536
	check "$fabric: rds-stress -v -D --rdma-use-get-mr 1" \
		rds_stress addr $fabric 'compare pass' -v -V -D 65536 --rdma-use-get-mr 1
	check "$fabric: rds-stress --reset" resets addr $fabric
	check "$fabric: rds-stress -v, IPv6" rds_stress addr6 $fabric "$AVERAGE" -v
	check "$fabric: rds-stress --reset, IPv6" resets addr6 $fabric
done
check "a bare rds-info has no complaint" silent rds-info
check "nor has rds-info -a" silent rds-info -a
check "rds-info -p tells of the resets" prints '^0 +[0-9/]+ .* user reset$' rds-info -p

check "both nodes follow UEK" on_all set_core uek_abi 1 sndbuf_per_peer 1
check "rds-stress -v --async -Q" rds_stress addr roce "$AVERAGE" -v --async -Q 4
check "rds-stress -v --async -D" \
	rds_stress addr roce 'compare pass' -v -V --async -D 65536 --rdma-use-fence 1
start pinger rds-ping "$(addr roce 2)"
check "rds-info -k names the process" wait_for "$PATIENCE" prints ' 0 +[1-9][0-9]* +rds-ping$' rds-info -k
check "rds-info -I has the QPs" wait_for "$PATIENCE" qps_match
check "rds-info -a -n has the TOS" prints " $(addr roce 2) +4 " rds-info -a -n
finish
