#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What rdsx-info shows through netlink, each value against something that the
# test has caused; and its watch, follow and reset.
# kernels: 6.12 debug
# cpus: 1
# timeout: 240
# shellcheck source=selftests/tools.sh disable=SC2317
. "$(dirname "$0")/../tools.sh"

HERE=$(addr roce 1) PEER=$(addr roce 2) IWARP=$(addr iwarp 2) NOBODY=192.0.2.9
# A quote, a backslash, a newline, a terminal's command, a byte that is not UTF-8, and an é.
HOSTILE=$'a"\\\n\e[2J\xff\xc3\xa9'
export LC_ALL=C

# shows NODE 'OPTION...' FILTER: jq finds it true of the only entry.
shows() {
	local command

	read -ra command <<<"rdsx-info --json $2"
	(($1 == NODE)) || command=(on "$1" "${command[@]}")
	gives 0 -- "${command[@]}" && holds "[.[][]] | length == 1 and (first | $3)"
}

# value KEY: of the only entry that was last shown.
value() { on_host jq -e ".[][].$1" </run/stdout; }

# prints TEXT... -- COMMAND...: it succeeds, and its output has each TEXT.
prints() {
	local texts=()

	while [[ $1 != -- ]]; do
		texts+=("$1")
		shift
	done
	gives 0 "$@" && contains "${texts[@]}"
}

both_succeed() { succeeds "$1" && succeeds "$2"; }

test_without_rdsx() {
	check "no module" gives 3 '"reason":"module_not_loaded"' -- rdsx-info -d --json
	[[ $RDSX_KERNEL != debug ]] || return 0
	check "the kernel's own RDS loads" modprobe rds
	check "it has no details" gives 3 '"reason":"not_rdsx"' -- rdsx-info -d --json
	check "but still its lists" gives 0 "Connections:" -- rdsx-info -n
}

# At rest, each of our buffers is a credit that the peer has or has yet to get.
credits_match() {
	local posted

	shows 1 "-d $(addr "$1" 2)" true && posted=$(value posted_credits) &&
		shows 2 "-d $(addr "$1" 1)" ".send_credits == 16 - $posted"
}

# The kernel's clock and ours agree on the time between two looks.
ages() {
	local before start=${EPOCHREALTIME/./}

	shows 1 "-d $PEER" true && before=$(value state_ms) && nap 0.2 &&
		shows 1 "-d $PEER" ".state_ms > $before + 190" &&
		(($(value state_ms) - before <= (${EPOCHREALTIME/./} - start) / 1000 + 10))
}

test_connection() {
	local fabric=$1 peer

	peer=$(addr "$fabric" 2)
	set_fabric "$fabric" min_recv_wr 16 max_recv_wr 16 heartbeat_ms 0
	on 2 set_fabric "$fabric" min_recv_wr 4 max_recv_wr 4 frame_size 8192 heartbeat_ms 0
	check "$fabric: connected" pings "$fabric" 1 2
	check "$fabric: the link and its terms" soon shows 1 "-d $peer" '.state == "up" and .tos == 0 and
		.local_addr == "'"$(addr "$fabric")"'" and .remote_addr == "'"$peer"'" and
		.transport == "'"$(by_fabric "$fabric" infiniband iwarp)"'" and
		.peer_transport == .transport and .device == "'"$(rdma_dev "$fabric")"'" and
		.peer == "rdsx" and .revision == 1 and .frame_size == 8192 and
		.features == ["credits", "large", "bundles", "elastic", "rnr", "segments", "generation", "join", "transfer", "small", "close"] and
		.lane == 0 and .off_home == false and .fallback_sockets == 0 and .fallback == null and
		[.path_local_addr, .path_remote_addr, .path_transport] == [.local_addr, .remote_addr, .transport] and
		.window == 16 and .max_window == 16 and (.send_credits | numbers < 5) and .resets == 0 and
		.queued_bytes == 0 and .oldest_ms == null and .stall == null and
		(.last_recv_ms | numbers) <= .state_ms + 10 and
		all(.throttled, .paused, .peer_paused, .peer_congested; . == false)'
	check "$fabric: the credits add up" soon credits_match "$fabric"
	check "$fabric: a load through the window of 4" stream "$fabric" 1 2 -n 2 -s 128K -b 1M
	check "$fabric: it was throttled" shows 1 "-d $peer" \
		'.throttled_us > 0 and .throttled == false and .unacked_bytes == 0'
}

# TCP sits out the outage and heartbeats are off, so the link stays up while other tests run.
begin_outage() {
	netem iwarp loss 100%
	start small rdsx-drive source -W "$PATIENCE" -s 1000 "$(addr iwarp)" "$IWARP"
	check "unacknowledged bytes" soon shows 1 "-d $IWARP" \
		'.unacked_bytes == 1000 and .queued_bytes == 0'
	check "and those of the socket" shows 1 -p '.unacked_bytes == 1000 and .unread_bytes == 0 and
		.congested == false and .transport == "iwarp"'
	start large rdsx-drive source -W "$PATIENCE" -s 64K "$(addr iwarp)" "$IWARP"
	check "throttled now" soon shows 1 "-d $IWARP" '.throttled and (.send_credits | numbers < 2)'
}

end_outage() {
	local labels="\\{[^}]*\"iwarp\"\\}"

	check "a silent peer, and the ages" wait_for 10 shows 1 "-d $IWARP" '.state == "up" and
		.stall == "peer_silent" and .oldest_ms > 3000 and .last_recv_ms > 3000'
	check "they are in the details and the table" gives 0 "up for [^ ]*, but the peer is silent" \
		"heard: +[0-9.ms]+ ago" "waiting: +[0-9.ms]+ for the oldest" \
		"iwarp +up( +[0-9]+){4} peer_silent" "infiniband +up( +[0-9]+){3} +- -" -- rdsx-info -dn
	check "and in the metrics" gives 0 "_peer_silent$labels 1" "_oldest_seconds$labels [1-9]" \
		"_last_recv_seconds$labels [1-9]" -- rdsx-info --prometheus
	netem iwarp
}

test_plain_peer() {
	on 2 set_fabric roce negotiate 0
	check "a plain peer answers" rdsx-ping -c 1 -W "$PATIENCE" -Q 4 "$(addr6 roce 2)"
	on 2 set_fabric roce negotiate 1
	check "it has no credits" shows 1 "-d --tos 4" '.peer == "plain" and .revision == 0 and
		.features == [] and .send_credits == null and .posted_credits == null and
		.frame_size == 4144 and .tos == 4 and .remote_addr == "'"$(addr6 roce 2)"'"'
}

# promtool lets a series come twice, which a scrape refuses.
are_metrics() {
	prints "$@" -- rdsx-info --prometheus && on_host promtool check metrics </run/stdout &&
		! grep -o '^rdsx.*}' /run/stdout | sort | uniq -d | grep .
}

test_sleeping_reader() {
	local options=(-W "$PATIENCE" -n 32 -s 16K) here pid inode

	here=$(addr2 roce)
	set_core max_overrun_bytes 1
	ln -s "$(type -P rdsx-drive)" "/run/$HOSTILE"
	start_ready sink "/run/$HOSTILE" sink "${options[@]}" -b 64K -g /run/gate "$here"
	pid=${JOBS[sink]}
	inode=$(readlink "/proc/$pid/fd/"* | sed -n 's/^socket:\[\(.*\)\]/\1/p' | tail -n 1)
	check "an idle socket is not congested" prints '"congested_sockets":[]' \
		'"congested":false' -- rdsx-info -Cp --json

	start source on 2 rdsx-drive source "${options[@]}" -b 1M "$PEER" "$here"
	check "a sleeping reader's socket, and its process" soon shows 1 -C ".congested and
		.local_addr == \"$here\" and .local_port == 5000 and .unread_bytes > 65535 and
		.inode == $inode and .processes[0].pid == $pid"
	check "jq gives its name back" \
		holds '.congested_sockets[0].processes | map(.name) == ["a\"\\\n\u001b[2J\ufffd\u00e9"]'
	check "it holds up no connection" soon shows 1 "-d --local $here" \
		'.paused == false and .stall == null'
	check "the sender knows" soon shows 2 "-d $here" \
		'.peer_congested and .queued_bytes > 0 and .oldest_ms == null and .stall == null'

	check "a hostile name for the device" rdma dev set rxe0 name $'r"\\\e[H'
	check "both names on a terminal" prints ' on r\x22\x5c\x1b[H: up for ' \
		' yes       "a\x22\x5c\x0a\x1b[2J\xff\xc3\xa9"'"($pid)" \
		"peer:      plain RDS" -- rdsx-info -dC
	check "Prometheus" are_metrics $'device="r\\"\\\\\xef\xbf\xbd[H"' \
		'name="a\"\\\n'$'\xef\xbf\xbd[2J\xef\xbf\xbd\xc3\xa9"} 1' \
		"rdsx_socket_congested{local_addr=\"$here\",local_port=\"5000\"} 1" \
		"rdsx_events_total{event=\"conn_established\"} $(counter conn_established)" \
		"_window_buffers{local_addr=\"$HERE\",remote_addr=\"$PEER\",tos=\"0\",transport=\"infiniband\"} 16"
	rdma dev set $'r"\\\e[H' name rxe0

	check "another namespace sees nothing" prints \
		'{"connection_details":[],"socket_details":[]}' -- unshare -n rdsx-info -dp --json
	check "and resets nothing" gives 1 "no connection matches" -- unshare -n rdsx-info --reset all
	touch /run/gate
	check "the reader wakes" both_succeed sink source
}

test_reset() {
	local name="$HERE -> $PEER tos 0 infiniband"

	start text rdsx-info --follow --count 3 --local "$HERE" "$PEER"
	start json rdsx-info --follow --json
	start other unshare -n rdsx-info --follow
	check "following" soon printed text following
	soon printed json '"type":"start"' && soon printed other following

	check "no reset without CAP_NET_ADMIN" gives 3 '"reason":"not_permitted"' -- \
		setpriv --bounding-set -net_admin rdsx-info --json --reset all
	check "a reset that matches nothing" gives 1 '"matched":false' -- \
		rdsx-info --json --reset --transport iwarp "$PEER"
	check "neither did anything" is counter conn_reset -eq 0
	check "a reset" gives 0 '"matched":true' -- \
		rdsx-info --json --reset --local "$HERE" --tos 0 --transport infiniband "$PEER"
	check "it is counted, with its reason" soon shows 1 "-d --local $HERE $PEER" '.resets == 1 and
		.last_reason == "requested" and .last_reason_text == "reset by the administrator"'
	check "it spared the others" is counter conn_reset -eq 1
	check "the connection comes back" pings roce 1 2
	check "follow: text" gives 0 "$name: down, reset by the administrator" \
		"$name: connecting" "$name on rxe0: up, rdsx peer" -- succeeds text
	check "follow: JSON" soon printed json '"type":"change".*"state":"up".*"resets":1,'
	kill "${JOBS[json]}"
	check "follow: a signal ends it" succeeds json
	cat /run/job.json >>/run/json
	check "follow: nothing in another namespace" is grep -c . /run/job.other -eq 1
	kill "${JOBS[other]}"
}

# The attempts on a dead peer also overflow a stopped follower's small buffer.
test_dead_peer() {
	local size=/proc/sys/net/core/rmem_default before
	local retry=/proc/sys/net/ipv4/neigh/roce0/retrans_time_ms

	before=$(<$size)
	echo 4608 >$size
	start slow rdsx-info --follow --json "$NOBODY"
	soon printed slow '"type":"start"'
	echo "$before" >$size
	kill -STOP "${JOBS[slow]}"

	# ARP then gives up on an address in 0.1 s, and not in 3.
	echo 30 >$retry
	set_core reconnect_max_delay_ms 10
	start dead rdsx-drive source -n 5 -s 1000 "$HERE" "$NOBODY"
	check "bytes queued for a dead peer" soon shows 1 "-d $NOBODY" '.queued_bytes == 5000 and
		.unacked_bytes == 0 and .failed_attempts > 5 and .resets == 0 and .oldest_ms > 0 and
		.last_reason == "no_route" and .stall == "not_up" and
		all(.device, .peer, .features, .window, .last_recv_ms; . == null)'
	kill "${JOBS[dead]}"

	kill -CONT "${JOBS[slow]}"
	check "follow: a loss is reported" soon printed slow '"type":"lost"'
	check "follow: then the present state" soon printed slow "\"current\".*\"$NOBODY\""
	check "follow: and it goes on" soon eval \
		"sed '1,/\"current\"/d' /run/job.slow | grep -q '\"change\"'"
	echo 1000 >$retry
	check "follow: it does not hold the modules" unload_rdsx
	check "follow: and ends with them" gives 3 "was unloaded" -- succeeds slow
}

watches() {
	prints '"connection_details":[{' '"congested_sockets":[]' -- \
		rdsx-info --json -w 50ms --count 3 &&
		is grep -c '^{"time":' -eq 3 <<<"$output" &&
		gives 0 "Counters:" "Connections:" -- rdsx-info -cn -w 50ms --count 2 &&
		is grep -c '^--- ' -eq 2 <<<"$output"
}

fixed_columns() { rdsx-info -k -I --json | grep -oE '"(local_addr|remote_gid|inode)":[^,}]+' | sort; }

reads_longer_records() {
	local short

	start_ready holder rdsx-drive sink -p 5900 -g /run/never "$(addr roce 1)" &&
		short=$(fixed_columns) && set_core uek_abi 1 && diff - <(fixed_columns) <<<"$short" &&
		[[ $short == *inode*remote_gid* ]] && set_core uek_abi 0 && kill "${JOBS[holder]}"
}

test_without_rdsx
check "the modules load" fresh_rdsx || finish
test_connection iwarp
begin_outage
test_connection roce
check "the time in a state" ages
check "watch" watches
check "UEK's longer records read the same" reads_longer_records
test_plain_peer
end_outage
test_sleeping_reader
check "the outage ends" both_succeed small large
test_reset
test_dead_peer
check "all of the JSON parses" all_json_parses
finish
