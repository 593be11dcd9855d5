#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A kernel that has IPv6, and was booted without it.
# nodes: 1
# cmdline: ipv6.disable=1
# kernels: 6.12 6.1 7.3
# cpus: 1
# shellcheck source=selftests/faults.sh
. "$(dirname "$0")/../faults.sh"
# shellcheck source=selftests/bind/bind.sh
. "$RDSX_TOP/selftests/bind/bind.sh"

with_tcp
check "IPv6 is off" test ! -e /proc/net/if_inet6
check "the modules load" load_rdsx || finish
check "no IPv6 address is this host's" binds EADDRNOTAVAIL 2001:db8::1 fe80::1%roce0
check "nor that of an interface" binds EADDRNOTAVAIL -d roce0 2001:db8::1 fe80::1
for fabric in roce iwarp tcp; do
	check "$fabric: nor that of the transport" \
		binds ENOPROTOOPT -t "$(transport $fabric)" 2001:db8::1 fe80::1%"$(netdev $fabric)"
	check "$fabric: IPv4 works" \
		rdsx-ping -q -c 1 -W "$PATIENCE" -I "$(addr $fabric)" "$(addr2 $fabric)"
done
finish
