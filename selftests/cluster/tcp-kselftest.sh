#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel's own selftests/net/rds, unchanged from Debian's source of 6.12, on our modules.
# kernels: 6.12
# cpus: 1
# timeout: 400
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

TEST=$RDSX_KERNEL_DIR/source/tools/testing/selftests/net/rds/test.py

# It looks for tcpdump where Debian does not have it, and leaves its namespaces behind.
kselftest() {
	mkdir -p /run/sbin && ln -sf /usr/bin/tcpdump /run/sbin/ || return
	# shellcheck disable=SC2016
	unshare --mount sh -ec 'mount -t overlay -o lowerdir=/run/sbin:/usr/sbin sbin /usr/sbin
		exec python3 -B "$@"' - "$TEST" -d /run --timeout 300 "$@" >/run/kselftest
	set -- $?
	ip -all netns delete
	tail -n 8 /run/kselftest
	(($1 == 0)) && grep -qx Success /run/kselftest
}

check "the kernel's source has the test; if not, delete $RDSX_KERNEL_DIR" test -e "$TEST" || finish
check "the modules load" load_modules rdsx rdsx_tcp || finish
modprobe veth
check "it passes" kselftest
check "it passes with loss, corruption and duplicates" kselftest -l 1 -c 1 -u 1
# Half of the 50,000 in each run go to the sender's own address.
check "its datagrams went over our transport" is fabric_counter tcp tx_frames -ge 50000
finish
