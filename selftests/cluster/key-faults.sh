#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Encrypted links under faults: changed bits, resets, every size of frame, failed handshakes and
# the loss of a device. And changes of keys on both hosts at once, on connections with spares.
# build: test
# kernels: 6.12 7.3 debug
# timeout: 400
# suite: long
# shellcheck source=selftests/keys.sh disable=SC2317
. "$(dirname "$0")/../keys.sh"

FAULTS=8
[[ $RDSX_KERNEL != debug ]] || FAULTS=4

# strikes HOOK ONE-IN COUNTER: the hook is on until the counter has grown by $FAULTS.
strikes() {
	local goal=$(($(total counter "$3") + FAULTS)) status=0

	on_all hook "$1" "$2" || return
	wait_for $((2 * PATIENCE)) is total counter "$3" -ge $goal >/dev/null || status=$?
	on_all hook "$1" 0 && flows 20 && return $status
}

# The sizes cross the end of a slot's own buffer, of a small frame and of the smallest full one.
edges() {
	local sizes

	for sizes in 185-215 1975-2005 4070-4100; do
		stress -s $sizes -a $sizes --sweep -c 31 -d "$2" "$(addr "$1" 1)" "$(addr "$1" 2)" ||
			return
	done
}

handshakes_fail() {
	local status=0

	on_all hook fail_handshake_one_in 8 && strikes reset_one_in 10 conn_attempt_failed || status=$?
	on_all hook fail_handshake_one_in 0 && flows 20 && return $status
}

# An answer's connection and session are left behind, since the handshakes fail half-way.
device_goes() {
	local status=0

	hook fail_handshake_one_in 4 && hook reset_one_in 2 && nap 1 && on 2 lose_device "$1" ||
		status=$?
	hook reset_one_in 0 && hook fail_handshake_one_in 0 && on 2 regain_device "$1" && flows 20 &&
		return $status
}

with_tcp
without_fallback
with_key encrypt
for fabric in roce iwarp tcp; do
	hooks=$(by_fabric $fabric '' '' tcp/)
	check "$fabric: the modules load" fresh_rdsx || finish
	on_all set_core reconnect_max_delay_ms 20
	if [[ $fabric != tcp ]]; then
		on_all set_fabric $fabric frame_size 4144
		check "$fabric: sizes at the edges of frames" edges $fabric "$(by_fabric $fabric 1 8)"
	fi
	check "$fabric: traffic starts" start_traffic $fabric -S 2 -s 0-20K -a 0-200 || finish
	check "$fabric: it is encrypted" links_become 1 first true
	check "$fabric: resets at random points" strikes "${hooks}reset_one_in" 25 conn_reset
	check "$fabric: no frame was refused" is total counter recv_drop_bad_tag -eq 0
	check "$fabric: changed bits are caught" strikes "${hooks}corrupt_one_in" 25 recv_drop_bad_tag
	if [[ $fabric != tcp ]]; then
		check "$fabric: handshakes fail half-way" handshakes_fail
		check "$fabric: the device goes amid handshakes" device_goes $fabric
	fi
	check "$fabric: every datagram came once, in order and intact" stop_traffic $fabric
	check "$fabric: the credits add up" credits_add_up $fabric
done

unset RDSX_KEY
check "paths: the modules load" fresh_paths roce tcp failover_ms 5000 failback_ms 100 || finish
check "paths: traffic starts" start_traffic roce -s 0-6K -m mixed -D 1-20K || finish
check "paths: there is a spare" await_links spares tcp
for step in turn_on change_key stop_encrypting encrypt_again turn_off; do
	check "paths: ${step//_/ }, on both hosts at once" $step 1 on_all
	check "paths: after that, traffic is at home" await_links active roce
	check "paths: and there is a spare" await_links spares tcp
done
check "paths: no datagram and no RDMA operation was lost" stop_traffic roce
check "paths: no rule was broken" is total counter conn_protocol_error -eq 0
finish
