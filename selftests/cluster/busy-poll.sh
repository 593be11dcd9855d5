#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A reader that busy polls does not sleep, and one that prefers it causes no interrupt.
# suite: long
# timeout: 200
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

WORKER_CPUS=/sys/devices/virtual/workqueue/cpumask
PINGS=60
# Without the feature, each ping counts.
FEW=$((PINGS / 3))

# sleeps FABRIC COMMAND: how often a reader sleeps that awaits the answers to its pings.
sleeps() {
	taskset -c 1 rdsx-drive "$2" -W "$PATIENCE" -n $PINGS "$(addr "$1" 1)" "$(addr "$1" 2)"
}

# interrupts FABRIC COMMAND
interrupts() {
	local before

	before=$(fabric_counter "$1" cq_interrupts) && sleeps "$@" >/dev/null || return
	echo $(($(fabric_counter "$1" cq_interrupts) - before))
}

busy_poll() { sysctl -q net.core.busy_read="$1" net.core.busy_poll="$1"; }

reset_while_polled() {
	local resets

	resets=$(counter conn_reset) || return
	start poller rdsx-drive recv -W "$PATIENCE" -n 1000000 "$(addr "$1" 1)" "$(addr "$1" 2)"
	wait_for "$PATIENCE" is counter recv_delivered -gt $(($(counter recv_delivered) + 2)) &&
		on 2 rdsx-drive reset "$(addr "$1" 2)" &&
		wait_for "$PATIENCE" is counter conn_reset -gt "$resets" && pings "$1" 1 2
	set -- $?
	kill "${JOBS[poller]}"
	wait "${JOBS[poller]}"
	return "$1"
}

without_fallback
# The workers of rxe stay off the reader's CPU.
workers=$(<$WORKER_CPUS)
echo 1 >$WORKER_CPUS
check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp; do
	set_fabric $fabric gro_flush_timeout 2000000000
	check "$fabric: connected" pings $fabric 1 2
	# The answer must not come before the reader waits for it.
	on 2 netem $fabric delay 5ms

	busy_poll 0
	check "$fabric: a reader sleeps" is sleeps $fabric recv -gt $FEW
	check "$fabric: the answers raise interrupts" is interrupts $fabric recv -gt $FEW
	busy_poll 2000000
	# poll() stops spinning whenever another task wants the CPU, as siw's send thread does.
	for call in recv epoll $(by_fabric $fabric poll ''); do
		check "$fabric: with busy polling, $call does not sleep" is sleeps $fabric "$call" -le $FEW
	done
	check "$fabric: the link can be reset while it is polled" reset_while_polled $fabric
	check "$fabric: SO_PREFER_BUSY_POLL ends the interrupts" is interrupts $fabric prefer -le $FEW
	busy_poll 0
	check "$fabric: they resume when the polling has ended" pings $fabric 1 2
	on 2 netem $fabric
done
echo "$workers" >$WORKER_CPUS
finish
