#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Programs written for the kernel's own RDS run unchanged.
# timeout: 300
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

qperf_listens() {
	[[ $(on 2 ss -Hltn sport = 19765) ]]
}

# qperf_measures FABRIC TEST FIGURE
qperf_measures() {
	local output status tries=10

	# For an RDS test, qperf's server names a TCP port before it listens there,
	# and the client can win that race. No other failure gets another try.
	while
		output=$(timeout 60 qperf -uu -t 2 -to 30 "$(addr "$1" 2)" "$2" 2>&1)
		status=$?
		echo "$output"
		[[ $output == *"connect failed: Connection refused"* ]] && ((--tries))
	do :; done
	((status == 0)) && [[ $output =~ $3\ +=\ +[0.]*[1-9] ]]
}

# cpython_passes SERVER-ADDRESS CLIENT-ADDRESS
# The tests know only localhost, and skip themselves when they cannot bind. With
# two addresses, their datagrams have to cross the fabric. Each client closes
# right after it sends, and its server waits for ever if that loses the datagram.
cpython_passes() {
	/usr/bin/python3 -I - "$@" <<-'EOF'
		import signal, sys, unittest
		from unittest.mock import patch
		from test import test_socket
		from test.support import socket_helper

		test_socket.HOST = sys.argv[1]
		socket_helper.bind_port.__defaults__ = (sys.argv[1],)
		tests = test_socket.RDSTest
		tests.clientSetUp = patch.object(test_socket, "HOST", sys.argv[2])(tests.clientSetUp)
		load = unittest.defaultTestLoader.loadTestsFromTestCase
		suite = unittest.TestSuite(map(load, (test_socket.BasicRDSTest, tests)))
		signal.alarm(45)
		result = unittest.TextTestRunner(verbosity=2).run(suite)
		sys.exit(not result.wasSuccessful() or result.testsRun < 8 or bool(result.skipped))
	EOF
}

with_tcp
check "the modules load" fresh_rdsx || finish

on 2 qperf 2>&1 | note &
check "qperf's server starts" wait_for 30 qperf_listens
for fabric in roce iwarp tcp; do
	check "$fabric: qperf rds_lat" qperf_measures $fabric rds_lat latency
	check "$fabric: qperf rds_bw" qperf_measures $fabric rds_bw bw
done

check "CPython's RDS tests on localhost" cpython_passes localhost localhost
for fabric in roce iwarp tcp; do
	check "$fabric: CPython's RDS tests" cpython_passes "$(addr $fabric)" "$(addr2 $fabric)"
done
finish
