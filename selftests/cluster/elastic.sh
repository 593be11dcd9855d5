#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A window grows under load, shrinks when that ends, and keeps to the host's budget.
# An idle link changes to small buffers, and back.
# kernels: 6.12 debug
# timeout: 200
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

window() { rdsx-info -I --json | sed -n 's/.*"cache_allocs":\([0-9]*\).*/\1/p'; }
bulk() { stream "$1" 2 1 -n 24 -s 512K -b 2M; }

# pieces FABRIC: how many pieces a datagram of 7000 bytes reaches node 1 in.
pieces() {
	local before

	before=$(fabric_counter "$1" rx_copied) && stream "$1" 2 1 -n 1 -s 7000 >&2 || return
	echo $(($(fabric_counter "$1" rx_copied) - before))
}

# goes_idle FABRIC: RECLAIM has made the peer spend a window of credits.
goes_idle() {
	local before

	before=$(fabric_counter "$1" ack_received) &&
		wait_for 20 is fabric_counter "$1" ack_received -ge $((before + least))
}

small_after_idle() { goes_idle "$1" && is pieces "$1" -ge 4; }

small_buffers() {
	check "$1: the modules load again" fresh_rdsx || finish
	set_fabric "$1" heartbeat_ms 2000
	check "$1: connected again" pings "$1" 1 2
	check "$1: an idle link gets small frames" wait_for 60 small_after_idle "$1"
	check "$1: bulk ends that" wait_for 60 eval "bulk $1 && is pieces $1 -eq 1"
	check "$1: and it begins again" wait_for 60 small_after_idle "$1"
	check "$1: no frame was too long for its buffer" is total counter conn_protocol_error -eq 0
	check "$1: the credits still add up" credits_add_up "$1"
}

for fabric in roce iwarp; do
	check "$fabric: the modules load" fresh_rdsx || finish
	on_all set_fabric $fabric heartbeat_ms 0
	least=$(<"/proc/sys/net/rds/$(short_name $fabric)/min_recv_wr")
	check "$fabric: connected" pings $fabric 1 2
	check "$fabric: the window starts at its minimum" is window -eq "$least"

	check "$fabric: bulk" bulk $fabric
	check "$fabric: the window grew" is fabric_counter $fabric rx_window_grown -ge "$least"
	check "$fabric: flipped pages came back" is fabric_counter $fabric rx_recycled -gt 0
	check "$fabric: the window shrinks when the peer is idle" wait_for 20 is window -eq "$least"
	check "$fabric: then the wire falls silent" wait_for 5 quiet $fabric 1.2

	check "$fabric: traffic starts" start_traffic $fabric -s 512K -a 64
	check "$fabric: the window grows again" wait_for "$PATIENCE" is window -gt "$least"
	set_fabric $fabric max_recv_allocation 0
	check "$fabric: with no budget it shrinks, under load" wait_for 20 is window -eq "$least"
	check "$fabric: the minimum keeps traffic flowing" flows 5
	check "$fabric: growth was refused" is fabric_counter $fabric rx_alloc_limit -gt 0
	check "$fabric: nothing was lost" stop_traffic $fabric
	check "$fabric: no reset" is total counter conn_reset -eq 0
	check "$fabric: the credits add up" credits_add_up $fabric
	small_buffers $fabric
done
finish
