#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The tools' JSON, exit codes and diagnoses, and that rdsx-stress detects
# each fault. With RDSX_STACK=intree, this runs on the kernel's own RDS.
# kernels: 6.12 7.3 debug
# cpus: 1
# timeout: 240
# shellcheck source=selftests/tools.sh disable=SC2317
. "$(dirname "$0")/../tools.sh"

SHIM=$RDSX_TOP/build/selftests/shim/faults.so
CONTROL=203.0.113.1
HERE=$(addr roce 1) PEER=$(addr roce 2)
if [[ ${RDSX_STACK-} == intree ]]; then
	load=load_intree fabrics=(roce)
else
	load=load_rdsx fabrics=(roce iwarp)
fi

test_no_module() {
	local reason='"reason":"module_not_loaded"'

	check "ping: no module" gives 3 "$reason" "not loaded" -- rdsx-ping --json "$PEER"
	check "info: no module" gives 3 "$reason" -- rdsx-info --json
	check "stress: no module" gives 3 "$reason" -- rdsx-stress --json "$HERE"
}

# diagnoses STATUS REASON ARGUMENT...
diagnoses() {
	check "ping: $2" gives "$1" "\"reason\":\"$2\"" -- rdsx-ping --json -c 1 -W 0.3 "${@:3}"
}

test_ping() {
	local fabric

	for fabric in "${fabrics[@]}"; do
		check "ping: $fabric" gives 0 "2: [0-9]+ usec" "2 packets transmitted, 2 received" \
			"rtt min/avg" -- rdsx-ping -c 2 -i 10ms -W 30 "$(addr "$fabric" 2)"
	done
	check "ping: IPv6" gives 0 '"type":"reply","seq":1' '"received":1,' -- \
		rdsx-ping --json -c 1 -W 30 "$(addr6 roce 2)"
	check "ping: source, TOS and size" gives 0 "from $(addr2 roce): 262144 bytes, TOS 4" -- \
		rdsx-ping -c 1 -W 30 -I "$(addr2 roce)" -Q 4 -s 256K "$PEER"
	check "ping: a name, quietly" gives 0 "^--- localhost" -- rdsx-ping -4qc 1 localhost
	on 2 set_core ping_enable 0
	check "ping: no_answer" soon ping_says no_answer "$PEER"
	on 2 set_core ping_enable 1
}

counters_are_bare() {
	gives 0 "recv_ping" -- rdsx-info -c && ! grep -vE '^[a-z0-9_]+ [0-9]+$' /run/stdout
}

# listed_once FLAG ROW: a pattern for the start of the row.
listed_once() {
	gives 0 -- rdsx-info "$1" && (($(grep -cE "^$2" /run/stdout) == 1))
}

test_info() {
	check "info: counters" counters_are_bare
	check "info: IPv4 once" listed_once -n "$HERE +$PEER +[-0] infiniband +up"
	check "info: IPv6 once" listed_once -n "$(addr6 roce) +$(addr6 roce 2) +- infiniband +up"
	check "info: TOS" listed_once -I "$(addr2 roce) +$PEER +4 "
	check "info: -v" gives 0 "max_recv_wr" -- rdsx-info -Iv
	check "info: a missing list" gives 1 "TCP connections: not offered" -- rdsx-info -T
	check "info: all lists" gives 0 -- rdsx-info --json
	check "info: their JSON" holds '(.counters | length > 0) and .tcp_connections == null and
		all(.sockets, .recv_queue, .send_queue, .retransmit_queue; type == "array") and
		any(.connections[]; .transport == "infiniband") and (.ib_connections | length > 0)'
	[[ $load == load_rdsx ]] || return 0
	check "info: iWARP in -n" listed_once -n "$(addr iwarp) +$(addr iwarp 2) +0 iwarp +up"
	check "info: iWARP in -I" listed_once -I "$(addr iwarp) +$(addr iwarp 2) "
}

# pair ARGUMENT...: rdsx-stress on both nodes, which must end alike.
pair() {
	local status

	on 2 rdsx-stress -C "$CONTROL" "$@" >/dev/null &
	rdsx-stress -C "$CONTROL" "$@"
	status=$?
	wait $!
	(($? == status)) && return "$status"
	echo "node 2 did not exit with $status"
	return 99
}

next_tx_seq() {
	[[ $(on 2 rdsx-info -n) =~ $PEER\ +$HERE\ +0\ infiniband\ +up\ +([0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}

receiver_is_silent() {
	local before

	before=$(next_tx_seq) &&
		gives 0 "3 sent, 3 received" "payload: +3145728 " -- \
			pair -o -s 1M -c 3 "$HERE/send" "$PEER/recv" &&
		[[ $(next_tx_seq) == "$before" ]]
}

seed_chooses_sizes() {
	local seed totals=()

	for seed in 7 7 8; do
		gives 0 -- rdsx-stress -c 10 -s 0-4K --seed "$seed" 127.0.0.1 || return
		[[ $stdout =~ payload:\ +([0-9]+) ]] && totals+=("${BASH_REMATCH[1]}")
	done
	((totals[0] == totals[1] && totals[1] != totals[2]))
}

test_loads() {
	local fabric

	for fabric in "${fabrics[@]}"; do
		check "stress: RPC over $fabric" gives 0 '"result":"ok"' '"requests_sent":120,' \
			'"replies_received":120,' '"p99":[1-9]' -- pair --json -j 2 -S 2 -R 3 -c 5 \
			-s 0-9K -a 0-20 "$(addr "$fabric" 1)" "$(addr "$fabric" 2)"
	done
	check "stress: IPv6, for a time" gives 0 '"type":"interval"' '"result":"ok"' -- \
		pair --json -T 1.1 "$(addr6 roce 1)" "$(addr6 roce 2)"
	check "stress: a receiver sends nothing" receiver_is_silent
	check "stress: the seed" seed_chooses_sizes
	# The sum of 1 to 260, and then of 1 to 3.
	check "stress: a sweep takes each size in turn" gives 0 "payload: +33936 " -- \
		pair -o -s 1-260 --sweep -c 263 "$HERE/send" "$PEER/recv"
}

# last_second PATTERN: what the endless run has sent in it.
last_second() {
	local lines

	mapfile -t lines </run/endless
	[[ ${lines[*]: -1} =~ \"sent\":$1 ]]
}

# ended_by ACTION...: node 1's view of a run without end, whose first node is elsewhere.
ended_by() {
	local ours theirs status
	local run=(rdsx-stress --json -T 0 -o -s 8K -C 203.0.113.2 "$PEER/recv" "$HERE/send")

	: >/run/endless
	on 2 sh -c 'echo $$ >/run/stress.pid; exec "$@"' - "${run[@]}" &>/dev/null &
	theirs=$!
	"${run[@]}" >/run/endless &
	ours=$!
	wait_for 60 last_second '[0-9]'
	"$@" || signal_peer KILL
	wait "$ours"
	status=$?
	wait "$theirs"
	echo "$(</run/endless)"
	return "$status"
}

signal_peer() {
	# shellcheck disable=SC2016
	on 2 sh -c 'read -r pid </run/stress.pid; kill -s "$1" "$pid"' - "$1"
}

# A reader that sleeps must hold the sender back, until it reads again.
pause_then_term() {
	signal_peer STOP && wait_for 20 last_second 0, &&
		signal_peer CONT && wait_for 20 last_second '[1-9]' && signal_peer TERM
}

stop_after_listing() {
	rdsx-info -k >&2
	rdsx-stress --stop -C 203.0.113.2
}

refuses_other_options() {
	local leader status

	rdsx-stress -c 1 -I "$HERE" "$HERE" "$(addr2 roce)" >/dev/null &
	leader=$!
	gives 2 "refused" -- rdsx-stress -c 2 -I "$(addr2 roce)" "$HERE" "$(addr2 roce)"
	status=$?
	kill "$leader"
	wait "$leader"
	(($? == 5 && status == 0))
}

test_endings() {
	local passed='"result":"ok".*"requests_received":[1-9]'

	check "stress: congestion ends; SIGTERM drains" gives 0 "$passed" '"enobufs":[1-9]' -- \
		ended_by pause_then_term
	check "stress: --stop drains; info lists sockets" gives 0 "$passed" \
		"$HERE +[0-9]+ 0.0.0.0 +0 " -- ended_by stop_after_listing
	check "stress: a peer dies" gives 5 '"result":"peer_lost"' -- ended_by signal_peer KILL
	check "stress: a peer never joins" gives 5 "node $PEER has not joined" not_joined -- \
		rdsx-stress --json --join-timeout 0.1 "$HERE" "$PEER"
	check "stress: other options are refused" refuses_other_options
	check "stress: nothing to stop" gives 5 "cannot reach" -- rdsx-stress --stop -C "$CONTROL"
}

# faulty FAULT AT ARGUMENT...: 20 requests on one flow, unless the arguments differ.
faulty() {
	LD_PRELOAD=$SHIM SHIM_FAULT=$1 SHIM_AT=$2 rdsx-stress -c 20 "${@:3}" 127.0.0.1
}

# detects FAULT COUNT SIZE: one-way, that count is 1 and the others are 0.
detects() {
	local name counts=''

	for name in lost duplicated reordered corrupted unexpected; do
		[[ $name == "$2" ]] && counts+="\"$name\":1," || counts+="\"$name\":0,"
	done
	check "stress detects: $1, size $3" gives 1 '"result":"failed"' "$counts" -- \
		faulty "$1" 5 --json -o -s "$3"
}

# stalls WHAT REGEX... -- COMMAND...: a slow host can stall it before the fault, so it may repeat.
stalls() { check "stress detects: $1" wait_for 15 gives 4 "${@:2}" -W 0.4; }

test_faults() {
	check "stress retries after EAGAIN" gives 0 "eagain 2 " -- faulty refuse 5
	detects drop lost 1024
	detects duplicate duplicated 1024
	detects reorder reordered 1024
	detects flip_first corrupted 8
	detects flip_last corrupted 1001
	detects shorten corrupted 1024
	detects lengthen corrupted 1024
	detects misdeliver unexpected 1024
	detects drop lost 1-7
	detects reorder reordered 1
	detects duplicate unexpected 0
	check "stress detects: a corrupt reply" gives 1 "sender 0 .* 5 is corrupt from byte 255" -- \
		faulty flip_last 5 -s 0
	stalls "a lost tail" '"for":"request","seq":19,' '"outstanding":1,' -- faulty drop 19 --json -o
	stalls "a stalled RPC" "waited .* for reply 5;" "result: +stalled" -- faulty drop 5 -d 1
	stalls "endless congestion" '"for":"congestion","seq":5,' -- faulty congest 5 --json -o
	check "stress reports a failed send" gives 3 "cannot send: Input/output" -- faulty fail 5
}

check "the modules unload" on_all unload_any || finish
test_no_module

check "the modules load on node 1" $load || finish
diagnoses 3 no_route -6 2001:db8:9::1
diagnoses 3 address_not_local -I "$PEER" "$HERE"
diagnoses 3 no_rdma_device 203.0.113.2
diagnoses 1 connection_not_up "$(addr2 roce 2)"

check "the modules load on node 2" on 2 $load || finish
test_ping
test_info
test_loads
test_endings
test_faults
check "all output of --json is JSON" all_json_parses
finish
