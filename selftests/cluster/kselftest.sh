#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel's own selftests/net/rds, unchanged from Debian's source of 7.3, on our modules.
# before: tools/cluster/kernel-tests
# kernels: 6.12 6.1 7.3
# cpus: 1
# timeout: 600
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

TESTS=$RDSX_TOP/build/kernel-tests

# rds_run.sh wants the kernel's configuration in its tree, and asks modprobe for the kernel's RDS.
# Module names are no part of the socket API, so modprobe answers whether our counterpart is loaded.
prepare() {
	cp "$RDSX_KERNEL_DIR/kdir/.config" "$TESTS/source/" &&
		printf 'install %s test -d /sys/module/%s\n' rds rdsx rds_tcp rdsx_tcp rds_rdma rdsx_ib \
			>/run/counterparts.conf
}

# sent FABRIC: its frames so far, with each datagram of a bundle counted as one.
sent() {
	local frames bundles=0 bundled=0

	frames=$(fabric_counter "$1" tx_frames) || return
	if [[ $1 != tcp ]]; then
		bundles=$(fabric_counter "$1" tx_bundles) && bundled=$(fabric_counter "$1" tx_bundled) || return
	fi
	echo $((frames - bundles + bundled))
}

# rds_run FABRIC OPTION...: half of its 50,000 datagrams go to the sender's own address.
rds_run() {
	local mode before status

	mode=$(by_fabric "$1" rdma '' tcp) && before=$(sent "$1") || return
	MODPROBE_OPTIONS+=" -C /run/counterparts.conf" \
		"$TESTS/source/tools/testing/selftests/net/rds/rds_run.sh" -t 140 -T "$mode" "${@:2}" >/run/kselftest
	status=$?
	tail -n 20 /run/kselftest
	((status == 0)) && grep -qx "ok 1 rds selftest $mode" /run/kselftest &&
		is sent "$1" -ge $((before + 25000))
}

with_tcp
check "the modules load" load_rdsx || finish
subtests getsockopt "$TESTS/getsockopt"
check "rds_run.sh is given a configuration and our modules' names" prepare || finish
for fabric in tcp roce; do
	check "$fabric: rds_run.sh passes" rds_run $fabric
	check "$fabric: rds_run.sh passes with loss, corruption and duplicates" rds_run $fabric -l 1 -c 1 -u 1
done
# The RoCE mode deletes this node's device, whose name it wants for one of its own.
rdma_add roce
finish
