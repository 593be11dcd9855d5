#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The tracepoints agree with the counters, and normal use leaves the log alone.
# cpus: 1
# kernels: 6.12 debug
# timeout: 200
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

TRACING=/sys/kernel/tracing
PATH_TEXT="local=::ffff:$(addr roce 1) peer=::ffff:$(addr roce 2) tos=0"

start_tracing() {
	echo 4096 >$TRACING/buffer_size_kb && : >$TRACING/trace && echo "$1" >$TRACING/set_event
}

stop_tracing() { : >$TRACING/set_event && cp $TRACING/trace /run/trace; }
events() { grep -cE "$1" /run/trace || true; }
credits() { awk -F 'count=' "/rdsx_credit_$1:/"' { sum += $2 } END { print sum + 0 }' /run/trace; }

# agrees COMMAND... COUNTER: and neither is 0.
agrees() {
	local count

	count=$(counter "${@: -1}") && is "${@:1:$#-1}" -eq "$count" && is echo "$count" -gt 0
}

# A reader that starts late congests its port, and refuses datagrams.
late_reader() {
	local options=(-W "$PATIENCE" -n 200 -s 4K)

	rm -f /run/gate
	start_ready sink on "$2" rdsx-drive sink "${options[@]}" -b 16K -g /run/gate "$(addr roce "$2")" ||
		return
	start source on "$1" rdsx-drive source "${options[@]}" -b 1M "$(addr roce "$1")" "$(addr roce "$2")"
	wait_for "$PATIENCE" is on "$1" counter cong_update_received -ge "$3" &&
		wait_for "$PATIENCE" quiet roce 0.3 && on "$2" touch /run/gate && succeeds sink &&
		succeeds source
}

# All is queued before the link is up, and so overruns the reader's limit.
overrun() {
	on 2 netem roce loss 100%
	{ wait_for "$PATIENCE" is on 2 counter send_queued -ge 200 && on 2 netem roce; } &
	late_reader 2 1 2
}

reset_and_return() {
	rdsx-drive reset "$(addr roce 1)" && wait_for "$PATIENCE" is counter conn_reset -eq 1 &&
		pings roce 1 2 && wait_for "$PATIENCE" quiet roce 0.5
}

# Its socket closes at once, and leaves its datagram queued for a host that is not there.
orphan() {
	set_core orphan_timeout_ms 1
	leave_orphan "$(addr roce)" "$(addr roce 77)" && wait_for 10 is counter send_drop_closed -gt 0
}

# rdsx-ping withdraws a ping that has not left, so the link must be up.
unanswered_pings() {
	pings roce 2 1 && set_core ping_enable 0 || return
	! rdsx-ping -q -c 1 -W 50ms 127.0.0.1 && ! on 2 rdsx-ping -q -c 1 -W 50ms "$(addr roce 1)"
	wait_for "$PATIENCE" is counter recv_drop_ping -eq 2 && set_core ping_enable 1
}

# log_lines [REASONS]: leaves out connects that failed for those reasons.
# The outage in overrun is no normal use, and may be logged.
log_lines() { dmesg | grep -vE "cannot connect .*(no route|timed out${1:+|$1})" | grep -ci 'rdsx' || true; }

check "the modules load" fresh_rdsx || finish
logged=$(total log_lines)
on_all set_fabric roce max_recv_wr 4 frame_size 8192 heartbeat_ms 0
set_core max_overrun_bytes 16384
check "the events can be turned on" start_tracing 'rdsx:*'
check "a peer overruns our reader" overrun
check "we send to a late reader" late_reader 1 2 2
check "a reset" reset_and_return
stop_tracing

check "state: each link that came up" agrees events "rdsx_state: $PATH_TEXT state=up" conn_established
check "state: the reset, with its reason" \
	is events 'state=down reason="reset by the administrator"' -eq 1
check "credits: all that were granted" agrees credits grant ib_tx_credits_granted
check "credits: all that were received" agrees credits receive ib_rx_credits_received
check "credits: one spent for each frame" agrees credits spend ib_tx_frames
check "credits: one posted for each frame received" agrees credits post ib_rx_cq_event
throttled=$(($(counter ib_tx_throttle) + $(counter ib_tx_ring_full)))
check "the window of 4 throttled us" test $throttled -gt 0
for on in 1 0; do
	check "throttle: on=$on each time" is events "rdsx_throttle: $PATH_TEXT on=$on" -eq $throttled
	check "pause: on=$on each time" agrees events "rdsx_pause: $PATH_TEXT on=$on" recv_paused
	check "congestion: on=$on for our port" is events "rdsx_congestion: .* port=5000 on=$on" -gt 0
	check "congestion: on=$on for the peer's" is events "rdsx_peer_congestion: $PATH_TEXT on=$on" -gt 0
done
check "iWARP: traffic" stress -c 20 -s 0-64K "$(addr iwarp 1)" "$(addr iwarp 2)"
check "all that left nothing in the log" is total log_lines -eq "$logged"
# A node may be reconnecting just as its peer unloads, and rightly logs the refusal.
refused='rejected by the peer|nothing listens'
logged=$(total log_lines "$refused")
check "the modules load again" fresh_rdsx || finish
check "nor did that" is total log_lines "$refused" -eq "$logged"

start_tracing rdsx:rdsx_drop
check "an orphan expires" orphan
check "pings go unanswered" unanswered_pings
check "a port is not bound" on 2 rdsx-drive source -W "$PATIENCE" -n 3 "$(addr roce 2)" "$(addr roce 1)"
check "datagrams are cancelled, or left unread" socket_cases roce cancel receive.peek congestion
stop_tracing
for name in send_drop_{closed,cancelled} recv_drop_{ping,no_sock,unread}; do
	check "drop: each $name" agrees events "rdsx_drop: .* counter=$name" "$name"
done
check "drop: it names the datagram" is events "$PATH_TEXT sport=[0-9]+ dport=5000 seq=[0-9]+ len=64 " -eq 3
check "drop: no counter has one that the trace lacks" \
	is events rdsx_drop: -eq "$(rdsx-info -c | awk '/_drop_/ { sum += $2 } END { print sum }')"
finish
