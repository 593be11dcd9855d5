#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Threads share one socket and one QP, with most sends unsignalled. The source
# ends only when its last datagram has been acknowledged, which it does not ask for.
# kernels: 6.12 debug
# timeout: 200
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

EACH=25000
[[ $RDSX_KERNEL != debug ]] || EACH=2500

# With bundles few sends are left, so RoCE also runs in plain mode: a send for each.
mostly_unsignalled() {
	is fabric_counter roce tx_cq_event -lt $(($(fabric_counter roce tx_frames) / 2))
}

check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp; do
	check "$fabric: $((8 * EACH)) datagrams from 8 threads, all acknowledged" \
		stream $fabric 1 2 -t 8 -n $EACH -s 32
	check "$fabric: on one connection" is counter conn_established -eq "$(by_fabric $fabric 1 2)"
	check "$fabric: a lone unsignalled datagram is acknowledged" stream $fabric 1 2 -n 1
	check "$fabric: the credits add up" credits_add_up $fabric
done

check "the modules load" fresh_rdsx || finish
on_all set_fabric roce negotiate 0
check "roce, plain mode: 8,000 datagrams from 8 threads" stream roce 1 2 -t 8 -n 1000 -s 32
check "roce, plain mode: most sends were unsignalled" mostly_unsignalled
finish
