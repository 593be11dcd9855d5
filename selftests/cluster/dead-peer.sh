#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The peer goes silent, with the connection up.
# kernels: 6.12 debug
# timeout: 200
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

# In clock ticks, over two seconds, on a node that should have nothing to do.
# It starts no program, which on the debug kernel would cost more than the limit.
kernel_ticks() {
	local before after never

	exec {never}<> <(:)
	read -rt 0.5 -u "$never"
	read -ra before </proc/stat
	read -rt 2 -u "$never"
	read -ra after </proc/stat
	# System, interrupt and softirq time.
	echo $((after[3] + after[6] + after[7] - before[3] - before[6] - before[7]))
}

for fabric in roce iwarp; do
	check "$fabric: the modules load" fresh_rdsx || finish
	on_all set_fabric $fabric heartbeat_ms 0
	check "$fabric: connected" pings $fabric 1 2
	on 2 netem $fabric loss 100%
	rm -f /run/gate
	check "$fabric: non-blocking sends return at once" start_ready dead \
		rdsx-drive dead -s 8K -W 2 -g /run/gate "$(addr $fabric 1)" "$(addr $fabric 2)"
	# Spinning on one CPU would be 200.
	check "$fabric: the kernel idles beside a throttled sender" is kernel_ticks -lt 50
	touch /run/gate
	check "$fabric: a blocked send sleeps; cancel and close return at once" succeeds dead
	on 2 netem $fabric
	check "$fabric: the peer answers again" pings $fabric 1 2
	check "$fabric: the credits add up" credits_add_up $fabric

	check "$fabric: the modules load" fresh_rdsx || finish
	on_all set_fabric $fabric heartbeat_ms 600
	set_core idle_timeout_ms 300
	check "$fabric: connected" pings $fabric 1 2
	check "$fabric: an idle link has heartbeats" \
		wait_for 20 is total fabric_counter $fabric tx_probes -ge 5
	check "$fabric: which keep it up" is total counter conn_reset -eq 0
	on 2 netem $fabric loss 100%
	check "$fabric: and find a silent peer" wait_for 10 is connections up -eq 0
	# The heartbeats have said that the peer has nothing to resend.
	check "$fabric: whose connection is then freed" wait_for 20 is counter conn_freed -eq 1
	on 2 netem $fabric

	set_core unreachable_delay_ms 300
	check "$fabric: a socket monitors its peer" start_ready watch \
		rdsx-drive watch -W "$PATIENCE" "$(addr $fabric 1)" "$(addr $fabric 2)"
	on 2 netem $fabric loss 100%
	check "$fabric: it hears that the peer is lost" wait_for "$PATIENCE" printed watch '^lost'
	on 2 netem $fabric
	check "$fabric: and that it is back, without sending" succeeds watch
	check "$fabric: the credits add up" credits_add_up $fabric
done
finish
