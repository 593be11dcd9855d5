#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel's own msg_zerocopy, unchanged from Debian's source of 7.3, as the sender on node 2.
# Its receiver works on no RDS, since it sets SO_REUSEPORT, which the kernel keeps for IP sockets.
# So a reader of ours takes that part.
# before: tools/cluster/kernel-tests
# kernels: 6.12 6.1 7.3
# cpus: 1
# timeout: 300
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

# Our modules would copy a payload of under 16 KiB all the same.
SIZE=60001
PORT=8000

# The reader has printed "ready", and then a line for each datagram.
datagrams_read() { echo $(($(wc -l </run/job.reader) - 1)); }

# A ping connects first, since the program would spend its second waiting for that.
listen() {
	start_ready reader "$RDSX_TOP/build/selftests/alphabet/reader" "$here" $PORT &&
		on 2 rdsx-ping -q -c 1 -W "$PATIENCE" -I "$there" "$here"
}

# delivers [-z]: all that the program sends arrives intact, over the fabric. This sets $sent and
# $completed to its counts, and keeps its output, which has each returned cookie on a line.
delivers() {
	local before frames status

	sent=0 completed=0
	before=$(datagrams_read) && frames=$(on 2 fabric_counter "$fabric" tx_frames) || return
	on 2 "$RDSX_TOP/build/kernel-tests/msg_zerocopy" "-$version" -C 0 -t 1 -vv -s $SIZE -p $PORT \
		-S "$there" -D "$here" "$@" rds &>/run/sender
	status=$?
	grep -vx '[0-9]*' /run/sender
	((status == 0)) && [[ $(tail -n 1 /run/sender) =~ ^tx=([1-9][0-9]*)\ .*\ txc=([0-9]+) ]] || return
	sent=${BASH_REMATCH[1]} completed=${BASH_REMATCH[2]}
	wait_for "$PATIENCE" is datagrams_read -eq $((before + sent)) &&
		! grep -m 3 -vxE "ready|intact $SIZE" /run/job.reader &&
		is on 2 fabric_counter "$fabric" tx_frames -ge $((frames + sent))
}

different_cookies() { grep -x '[0-9]\+' /run/sender | sort -u | wc -l; }

# The program exits with 0 even if completions are missing, so the counts decide. It waits only half
# a second for the last ones, which a busy host can miss. A run is repeated only if it lacks no
# more than its send buffer could still hold.
completes() {
	local queued try

	queued=$((2 * $(on 2 cat /proc/sys/net/core/wmem_max) / SIZE + 1))
	for try in 1 2 3; do
		delivers -z && is different_cookies -eq "$completed" || return
		((completed != sent)) || return 0
		((completed < sent && sent - completed <= queued)) || return
		echo "run $try lacks its last completions"
	done
	return 1
}

with_tcp
without_fallback
check "the modules load" fresh_rdsx || finish
for fabric in tcp roce iwarp; do
	for version in 4 6; do
		here=$("addr${version#4}" $fabric 1) there=$("addr${version#4}" $fabric 2)
		name="$fabric, IPv$version"
		check "$name: the reader listens" listen || finish
		check "$name: copied datagrams arrive intact" delivers
		note "$sent datagrams"
		check "$name: with -z they do too, and each cookie comes back once" completes
		note "$sent datagrams, $completed completions"
		kill "${JOBS[reader]}"
		wait "${JOBS[reader]}"
	done
done
finish
