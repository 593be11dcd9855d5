#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Datagrams flow again within a second, each once and in order: from each transport to each,
# after each fault, in each state of a connection. RDSX_PAIRS (such as "roce:tcp1"),
# RDSX_FAULTS and RDSX_STATES choose some.
# networks: 2
# kernels: 6.12 6.1 7.3
# alone: yes
# timeout: 3000
# suite: long
# shellcheck source=selftests/paths.sh disable=SC2119,SC2317
. "$(dirname "$0")/../paths.sh"

TRAFFIC_ADDR=addr2
PATIENCE=20
LIMIT_MS=1000

declare -A LOADS=([busy]='-s 5K -D 8 -d 2ms' [idle]='-s 64' [throttled]='-s 32K -D 32 -b 2M'
	[congested]='-s 4K -D 32 -b 16K' [inside]='-s 256K -D 2 -b 1M')

# Each of these finds the pulse on node $sender.
enter_busy() { pulse busy && gap; }
# By then the last ACK has gone too.
enter_idle() { nap 0.3; }

# A frame takes longer than the sender needs for the next, so it is nearly always out of
# credits, or on TCP out of buffer.
enter_throttled() {
	on "$sender" netem "$ACTIVE" rate 20mbit && pulse busy &&
		wait_for "$PATIENCE" is on "$sender" fabric_counter "$ACTIVE" tx_throttle -gt 0 && gap
}

# The map that frees the echo is sent after the fault.
enter_congested() {
	pulse deaf && wait_for "$PATIENCE" is on $((3 - sender)) counter cong_send_blocked -gt 0
}

# A datagram takes 50 ms, and the next is always queued.
enter_inside() { on "$sender" netem "$ACTIVE" rate 40mbit && pulse busy && gap; }

small_windows() {
	set_fabric roce max_recv_wr 4 && set_fabric iwarp max_recv_wr 4 && set_fabric tcp rds_tcp_sndbuf 32768
}

# survives FIRST SECOND FAULT STATE
# shellcheck disable=SC2086
survives() {
	local status=0

	fresh_paths "$1" "$2" || return
	[[ $4 != throttled ]] || on_all small_windows || return
	start_pulse "$sender" "$1" ${LOADS[$4]} && pin_home && "enter_$4" &&
		fails_over "$3" "$victim" $LIMIT_MS || status=1
	on "$sender" netem "$1" && stop_pulse && return $status
}

# applies FIRST SECOND FAULT: TCP has no device to lose, and nothing stands in for its module.
applies() { [[ $1:$3 != tcp:device && $1:$2:$3 != tcp:tcp1:module ]]; }

# Five states and four of these, so each state meets the sender and the fault on either node.
turn=0
for pair in ${RDSX_PAIRS:-$(echo {roce,iwarp,tcp}:{roce,iwarp,tcp}1)}; do
	for fault in ${RDSX_FAULTS:-silence one-way carrier device address module}; do
		applies "${pair%:*}" "${pair#*:}" "$fault" || continue
		for state in ${RDSX_STATES:-busy idle throttled congested inside}; do
			sender=$((1 + turn % 2)) victim=$((1 + turn++ / 2 % 2))
			check "${pair/:/ to }: $fault on node $victim, $state on node $sender" \
				survives "${pair%:*}" "${pair#*:}" "$fault" "$state" && note "$GAP_MS ms"
		done
	done
done
finish
