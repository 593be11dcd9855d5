#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What rxe, siw and the CM report about a failure reaches the log, the tracepoint, rdsx-info -d
# and --check. Ordinary resets and absent peers do not drown it.
# kernels: 6.12
# cpus: 1
# timeout: 200
# shellcheck source=selftests/tools.sh disable=SC2317
. "$(dirname "$0")/../tools.sh"

TRACING=/sys/kernel/tracing
HERE=$(addr roce 1) ROCE=$(addr roce 2) IWARP=$(addr iwarp 2)

trace_causes() { : >$TRACING/trace && echo "$1" >$TRACING/events/rdsx/rdsx_cause/enable; }
logged() { dmesg | grep -cF "$1" || true; }
in_log() { dmesg | grep -F "$1" || ! dmesg | tail; }
in_trace() { grep -m 1 -F "$1" $TRACING/trace || ! tail $TRACING/trace; }
in_details() { capture rdsx-info -d "$1" && contains "$2"; }

# outlets NAME PEER reset|attempt DEVICE TEXT FIELDS FILTER: all but --check. FIELDS are the
# tracepoint's numbers, and FILTER is for the cause's JSON.
outlets() {
	local name=$1 peer=$2 kind=$3 device=$4 text=$5

	check "$name: -d" soon in_details "$peer" " ago: $device: $text"
	capture rdsx-info -d --json "$peer" >/dev/null
	check "$name: as JSON" holds "any(.. | .${kind}_cause? | objects;
		.device == \"$device\" and .text == \"$text\" and (.ordinary | not) and $7)"
	check "$name: the log" in_log ": $device: $text"
	check "$name: the tracepoint" in_trace "device=$device $6 cause=\"$text\""
}

# warns PEER TEXT ADVICE: the connection has recovered.
warns() {
	is_whole "$1" && [[ $output =~ warning\ +resets\ +$1,\ tos\ 0:\ reset ]] && contains "$2" "$3"
}

keeps_trying() { start "$1" rdsx-ping -q -c 1 -W "$PATIENCE" "${@:2}"; }

test_no_listener() {
	local ib='CM event: rejected: invalid service ID (8)' iw='rdma_connect: -ECONNREFUSED'

	keeps_trying roce "$ROCE"
	keeps_trying iwarp "$IWARP"
	outlets "roce: no listener" "$ROCE" attempt rxe0 "$ib" \
		"event=8 status=8 vendor_err=0x0 reject=0" \
		'.reason == "no_listener" and .source == "cm_event" and .event == 8 and .status == 8'
	check "roce: no listener: --check" names handshake "listens.*rxe0: .*invalid service ID" "$ROCE"
	outlets "iwarp: no listener" "$IWARP" attempt siw0 "$iw" \
		"event=0 status=-111 vendor_err=0x0 reject=0" \
		'.reason == "no_listener" and .source == "call" and .event == null and .status == -111'
	check "iwarp: no listener: --check" names handshake "listens.*siw0: $iw" "$IWARP"
	check "the attempts go on" soon is counter conn_attempt_failed -ge 20
	check "each connection has logged one" is logged 'rdsx: cannot connect' -eq 2
	check "the peer loads the modules" on 2 load_rdsx
	check "and both pings get through" eval 'succeeds roce && succeeds iwarp'
}

test_ordinary() {
	local lines

	lines=$(logged rdsx:)
	on 2 rdsx-info --reset "$HERE" >/dev/null
	check "a disconnect: -d" soon in_details "$ROCE" " ago: rxe0: CM event: disconnected"
	check "a disconnect: --check passes it over" gives 0 "ok +resets" -- \
		rdsx-info --check -W "$PATIENCE" "$ROCE"
	check "a disconnect: so does the log" is logged rdsx: -eq "$lines"
}

# More addresses than the rate limit has lines. The tests that follow need their own lines.
test_absent_peers() {
	echo 30 >/proc/sys/net/ipv4/neigh/roce0/retrans_time_ms
	start absent rdsx-drive mesh -W "$PATIENCE" "$HERE" 192.0.2.30+20
	check "absent peers: each is traced" soon is eval \
		"grep -o 'peer=[^ ]* .*address error: -ETIMEDOUT' $TRACING/trace | sort -u | wc -l" -eq 20
	check "absent peers: some are logged" in_log 'address error'
	check "absent peers: but few" is logged 'address error' -le 10
	set_core orphan_timeout_ms 1
	kill "${JOBS[absent]}"
	echo 1000 >/proc/sys/net/ipv4/neigh/roce0/retrans_time_ms
}

test_rejection() {
	local own='the peer is out of resources' iw='CM event: rejected: reset by remote host (-104)'

	on 2 set_core max_connections 1
	keeps_trying roce -Q 4 "$ROCE"
	outlets "roce: rejected" "$ROCE" attempt rxe0 "CM event: rejected: consumer defined (28): $own" \
		"event=8 status=28 vendor_err=0x0 reject=4" '.reason == "rejected" and .reject == 4'
	check "roce: rejected: --check" names handshake "rejected.*rxe0: .*$own" --tos 4 "$ROCE"

	# siw does not read a rejection that comes together with its FIN, so netem keeps the two apart.
	on 2 netem iwarp delay 10ms rate 100kbit
	keeps_trying iwarp -Q 4 "$IWARP"
	check "iwarp: rejected: -d" soon in_details "$IWARP" "siw0: $iw: $own"
	check "iwarp: rejected: the log" in_log "rejected by the peer: siw0: $iw"
	check "iwarp: rejected: the tracepoint" in_trace "siw0 event=8 status=-104 vendor_err=0x0 reject=4"
	check "iwarp: rejected: --check" names handshake "rejected.*siw0: .*$own" --tos 4 "$IWARP"
	on 2 eval 'netem iwarp; set_core max_connections 65536'
	check "the rejections end" eval 'succeeds roce && succeeds iwarp'
}

# rxe takes our count of 7 retries for no limit. The kernel's RDS asks its acceptor for fewer.
test_loss() {
	local text='completion: transport retry counter exceeded (12), vendor error 0x0'

	check "roce: loss: the kernel's RDS connects" eval \
		'on_all unload_any && load_rdsx && on 2 load_intree && pings roce 2 1' || return
	trace_causes 1
	netem roce loss 100%
	keeps_trying roce "$ROCE"
	outlets "roce: loss" "$ROCE" reset rxe0 "$text" "event=0 status=12 vendor_err=0x0 reject=0" \
		'.reason == "silent" and .source == "completion" and .status == 12 and .vendor_err == 0'
	check "roce: loss: --check in the outage" names handshake "" "$ROCE"
	check "roce: loss: it names the error, and what to look at" contains "$text" PFC
	netem roce
	check "roce: loss: it ends" succeeds roce
	check "roce: loss: --check afterwards" warns "$ROCE" "$text" PFC
}

# bad_key FABRIC OWNER USER [SETTING...]: a node READs with a cookie of a program that has exited.
# Meanwhile the owner sends with those settings of netem.
bad_key() {
	local options=(-W "$PATIENCE" -s 16K -n 1)

	on "$3" rm -f /run/gate
	start_ready stale on "$3" rdsx-drive stale "${options[@]}" -g /run/gate "$(addr "$1" "$3")" &&
		on "$2" rdsx-drive offer "${options[@]}" "$(addr "$1" "$2")" "$(addr "$1" "$3")" &&
		on "$2" netem "$1" "${@:4}" && on "$3" touch /run/gate || return
	wait "${JOBS[stale]}"
	on "$2" netem "$1"
}

# RoCE tells the requester. siw tells the responder, but only after it has dropped the QP.
test_bad_key() {
	local ib='completion: remote access error (10), vendor error 0x0'
	local iw='asynchronous event: QP request error (2)'

	# The low rate keeps the owner's DREQ well behind its NAK, which it can pass in a busy guest.
	bad_key roce 2 1 rate 16kbit
	outlets "roce: a bad key" "$ROCE" reset rxe0 "$ib" "event=0 status=10 vendor_err=0x0 reject=0" \
		'.reason == "io_error" and .status == 10'
	check "roce: a bad key: --check" warns "$ROCE" "$ib" "A program here used a cookie"
	bad_key iwarp 1 2
	outlets "iwarp: a bad key" "$IWARP" reset siw0 "$iw" "event=2 status=0 vendor_err=0x0 reject=0" \
		'.reason == "io_error" and .source == "async_event" and .event == 2 and .status == null'
	check "iwarp: a bad key: --check" warns "$IWARP" "$iw" "A program of the peer used a cookie"
}

check "the modules load" eval 'on_all unload_any && load_rdsx' || finish
set_core reconnect_max_delay_ms 200
dmesg -C
trace_causes 1
test_no_listener
test_ordinary
test_absent_peers
test_rejection
test_bad_key
check "no rule was broken" is total counter conn_protocol_error -eq 0
test_loss
trace_causes 0
check "all output of --json is JSON" all_json_parses
finish
