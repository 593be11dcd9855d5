#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Programs written for the kernel's own RDS run unchanged.
# cpus: 1
# timeout: 300
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

qperf_listens() {
	[[ $(on 2 ss -Hltn sport = 19765) ]]
}

# For an RDS test, qperf's server names a TCP port before it listens there, and a busy host
# can let the client win that race every time. A client that gets no RST repeats its SYN. The
# filter takes only an RST between two ephemeral ports, so it leaves those of RDS alone.
drop_resets() {
	tc -batch - <<<"qdisc add dev $1 clsact
		filter add dev $1 ingress protocol ip u32 match ip protocol 6 0xff \
			match u32 0x80008000 0x80008000 at 20 match u8 4 4 at 33 action drop"
}

# qperf_measures FABRIC TEST FIGURE
qperf_measures() {
	local dev output status

	dev=$(netdev "$1") && drop_resets "$dev" || return
	output=$(timeout 60 qperf -uu -t 1 -to 30 "$(addr "$1" 2)" "$2" 2>&1)
	status=$?
	echo "$output"
	tc qdisc delete dev "$dev" clsact && ((status == 0)) && [[ $output =~ $3\ +=\ +[0.]*[1-9] ]]
}

# cpython_tests SERVER-ADDRESS CLIENT-ADDRESS...: prints "passed SERVER-ADDRESS" for each good pair.
# The tests know only localhost, and skip themselves when they cannot bind. With
# two addresses, their datagrams have to cross the fabric. Each client closes
# right after it sends, and its server waits for ever if that loses the datagram.
cpython_tests() {
	/usr/bin/python3 -I -u - "$@" <<-'EOF'
		import signal, sys, unittest
		from unittest.mock import patch
		from test import test_socket
		from test.support import socket_helper

		tests = test_socket.RDSTest
		client_set_up = tests.clientSetUp
		load = unittest.defaultTestLoader.loadTestsFromTestCase
		for server, client in zip(sys.argv[1::2], sys.argv[2::2]):
		    test_socket.HOST = server
		    socket_helper.bind_port.__defaults__ = (server,)
		    tests.clientSetUp = patch.object(test_socket, "HOST", client)(client_set_up)
		    suite = unittest.TestSuite(map(load, (test_socket.BasicRDSTest, tests)))
		    signal.alarm(45)
		    result = unittest.TextTestRunner(verbosity=2).run(suite)
		    if result.wasSuccessful() and result.testsRun >= 8 and not result.skipped:
		        print("passed", server)
	EOF
}

cpython_passed() {
	echo "$cpython"
	[[ $cpython$'\n' == *"passed $1"$'\n'* ]]
}

with_tcp
check "the modules load" fresh_rdsx || finish
modprobe -a sch_ingress cls_u32 act_gact

on 2 qperf 2>&1 | note &
check "qperf's server starts" wait_for 30 qperf_listens
for fabric in roce iwarp tcp; do
	check "$fabric: qperf rds_lat" qperf_measures $fabric rds_lat latency
	check "$fabric: qperf rds_bw" qperf_measures $fabric rds_bw bw
done

# CPython takes longer to start than its tests take, so one run serves all addresses.
pairs=(localhost localhost)
for fabric in roce iwarp tcp; do
	pairs+=("$(addr $fabric)" "$(addr2 $fabric)")
done
cpython=$(cpython_tests "${pairs[@]}" 2>&1)
check "CPython's RDS tests on localhost" cpython_passed localhost
for fabric in roce iwarp tcp; do
	check "$fabric: CPython's RDS tests" cpython_passed "$(addr $fabric)"
done
finish
