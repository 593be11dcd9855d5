#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checked traffic of sizes on both sides of the inline limit, which large pages move to 32 KiB.
# kernels: arm64-64k
# timeout: 600
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

# streams FABRIC OPTION...
streams() { stress -S 2 -R 2 "${@:2}" "$(addr "$1" 1)" "$(addr "$1" 2)"; }

# fairly FABRIC: fair queueing cuts long datagrams into segments.
fairly() { fresh_rdsx && on_all set_core fair_queueing 1 && streams "$1" -s 0-150K -c 20; }

plainly() { fresh_rdsx && on_all set_fabric "$1" negotiate 0 && streams "$1" -s 0-150K -c 10; }

with_tcp
check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp tcp; do
	check "$fabric: up to 40 KiB" streams $fabric -s 0-40K -c 100
	check "$fabric: one way, up to 16 KiB" streams $fabric -o -s 0-16K -c 200
	check "$fabric: up to 1 MiB" streams $fabric -s 0-1M -c 3
	check "$fabric: under resets" under_resets $fabric 1 2
done
for fabric in roce iwarp tcp; do
	check "$fabric: with fair queueing" fairly $fabric
done
for fabric in roce tcp; do
	check "$fabric: in plain mode" plainly $fabric
done
finish
