#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Random socket calls, good and bad, by an unprivileged user on both nodes at once.
# Above all it is the debug kernel's silence that counts. RDSX_SEED repeats a
# run's choices, and RDSX_SECONDS sets its length.
# kernels: 6.12 debug
# shellcheck source=selftests/faults.sh
. "$(dirname "$0")/../faults.sh"

SEED=${RDSX_SEED:-$RANDOM}
ABSENT_NODE=77

# addresses NODE
addresses() {
	local fabric

	for fabric in roce iwarp tcp; do
		addr "$fabric" "$1" && addr6 "$fabric" "$1"
	done
}

random_calls() {
	local own others

	mapfile -t own < <(addresses "$NODE" && addr2 roce && echo 127.0.0.1)
	mapfile -t others < <(addresses $((3 - NODE)) && addr roce "$2" && addr tcp "$2" && addr iwarp "$2")
	"$RDSX_TOP/selftests/random/random-calls" $((2 * $1 + NODE)) "${RDSX_SECONDS:-8}" \
		"${own[@]}" -- "${others[@]}"
}

# counted COUNTER TEST VALUE: on this node.
counted() {
	local value

	value=$(counter "$1") && echo "node $NODE: $1 is $value" && test "$value" "$2" "$3"
}

no_sockets() {
	local sockets

	sockets=$(rdsx-info -k --json) && echo "$sockets" && [[ $sockets == *'"sockets":[]'* ]]
}

with_tcp
check "the modules load" fresh_rdsx || finish
check "node 2 follows UEK" on 2 set_core sndbuf_per_peer 1 uek_abi 1
note "to repeat: RDSX_SEED=$SEED"
on 2 random_calls "$SEED" $ABSENT_NODE &>/run/node2 &
second=$!
subtests "node 1" random_calls "$SEED" $ABSENT_NODE
wait $second
subtests "node 2" cat /run/node2

check "no socket is left" on_all no_sockets
check "no protocol error" on_all counted conn_protocol_error -eq 0
for fabric in roce iwarp tcp; do
	check "$fabric: datagrams crossed it" counted "$(short_name $fabric)_rx_copied" -gt 0
	check "$fabric: it still works" rdsx-ping -c 1 -W 30 "$(addr $fabric 2)"
done
check "the credits add up" credits_add_up
finish
