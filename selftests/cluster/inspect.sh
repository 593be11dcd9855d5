#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What rdsx-info shows through netlink, each value against something that the
# test has caused; and its watch, follow and reset.
# kernels: 6.12 debug
# timeout: 240
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

HERE=$(addr roce 1) PEER=$(addr roce 2) NOBODY=192.0.2.9
# A quote, a backslash, a newline, a terminal's command, a byte that is not UTF-8, and an é.
HOSTILE=$'a"\\\n\e[2J\xff\xc3\xa9'
export LC_ALL=C

# gives STATUS TEXT... -- COMMAND...: its output, which stays in $output, has each TEXT.
gives() {
	local wanted=$1 texts=() text status

	shift
	while [[ $1 != -- ]]; do
		texts+=("$1")
		shift
	done
	output=$("${@:2}" 2>&1)
	status=$?
	echo "$output"$'\n'"exit status $status"
	((status == wanted)) || return
	for text in "${texts[@]}"; do
		[[ $output == *"$text"* ]] && continue
		echo "it lacks: $text"
		return 1
	done
}

# value KEY: from $output.
value() { [[ $output =~ \"$1\":(\[[^]]*\]|[^,\}]*) ]] && echo "${BASH_REMATCH[1]}"; }

# shows NODE 'OPTION...' CONDITION...: of the only entry. Each is KEY=JSON, KEY>N or KEY<N.
shows() {
	local condition got options

	read -ra options <<<"$2"
	output=$(on "$1" rdsx-info --json "${options[@]}") || return
	echo "$output" | tee -a /run/json
	[[ $output == *local_addr* && $output != *local_addr*local_addr* ]] || return
	for condition in "${@:3}"; do
		got=$(value "${condition%%[=<>]*}")
		case $condition in
		*=*) [[ $got == "${condition#*=}" ]] ;;
		*'>'*) [ "$got" -gt "${condition#*>}" ] ;;
		*'<'*) [ "$got" -lt "${condition#*<}" ] ;;
		esac && continue
		echo "not so: $condition"
		return 1
	done
}

soon() { wait_for "$PATIENCE" "$@"; }
both_succeed() { succeeds "$1" && succeeds "$2"; }

test_usage() {
	local wanted arguments

	while IFS='|' read -r wanted arguments; do
		# shellcheck disable=SC2086
		check "rejects: $arguments" gives 2 "$wanted" -- rdsx-info $arguments
	done <<-EOF
		needs a PEER|--reset
		--tos: '256'|--reset --tos 256 all
		--transport: 'udp'|-d --transport udp
		--watch: '0'|-w 0
		--count needs|-d --count 2
		--timeout needs|-d -W 1
		need -d|-n --local $HERE
		unexpected argument|-p $PEER
		as IPv4|-d --local $HERE ::1
		does not go with|--follow --reset all
		does not go with|--prometheus --json
		does not go with|--check -n
	EOF
}

test_without_rdsx() {
	check "no module" gives 3 '"reason":"module_not_loaded"' -- rdsx-info -d --json
	[[ $RDSX_KERNEL != debug ]] || return 0
	check "the kernel's own RDS loads" modprobe rds
	check "it has no details" gives 3 '"reason":"not_rdsx"' -- rdsx-info -d --json
	check "but still its lists" gives 0 "Connections:" -- rdsx-info -n
}

# At rest, each of our buffers is a credit that the peer has or has yet to get.
credits_add_up() {
	local posted

	shows 1 "-d $(addr "$1" 2)" && posted=$(value posted_credits) &&
		shows 2 "-d $(addr "$1" 1)" "send_credits=$((16 - posted))"
}

# The kernel's clock and ours agree on the time between two looks.
ages() {
	local before start=${EPOCHREALTIME/./}

	shows 1 "-d $PEER" && before=$(value state_ms) && sleep 0.5 &&
		shows 1 "-d $PEER" "state_ms>$((before + 490))" &&
		(($(value state_ms) - before <= (${EPOCHREALTIME/./} - start) / 1000 + 10))
}

test_connection() {
	local fabric=$1 peer

	peer=$(addr "$fabric" 2)
	set_fabric "$fabric" min_recv_wr 16 max_recv_wr 16
	on 2 set_fabric "$fabric" min_recv_wr 4 max_recv_wr 4 frame_size 8192
	check "$fabric: connected" pings "$fabric" 1 2
	check "$fabric: the link and its terms" shows 1 "-d $peer" 'state="up"' tos=0 \
		"local_addr=\"$(addr "$fabric")\"" "remote_addr=\"$peer\"" \
		"transport=\"$(by_fabric "$fabric" infiniband iwarp)\"" \
		"device=\"$(rdma_dev "$fabric")\"" 'peer="rdsx"' revision=1 frame_size=8192 \
		'features=["credits","large","bundles","elastic"]' window=16 max_window=16 \
		'send_credits<5' resets=0 queued_bytes=0 throttled=false paused=false \
		peer_congested=false
	check "$fabric: the credits add up" soon credits_add_up "$fabric"
	check "$fabric: a load through the window of 4" stream "$fabric" 1 2 -n 2 -s 128K -b 1M
	check "$fabric: it was throttled" shows 1 "-d $peer" 'throttled_us>0' throttled=false \
		unacked_bytes=0
}

# TCP sits out the outage, so the link stays up.
test_outage() {
	local here peer

	here=$(addr iwarp 1) peer=$(addr iwarp 2)
	netem iwarp loss 100%
	start small rdsx-drive source -s 1000 "$here" "$peer"
	check "unacknowledged bytes" soon shows 1 "-d $peer" unacked_bytes=1000 queued_bytes=0
	check "and those of the socket" shows 1 -p unacked_bytes=1000 unread_bytes=0 congested=false
	start large rdsx-drive source -s 64K "$here" "$peer"
	check "throttled now" soon shows 1 "-d $peer" throttled=true 'send_credits<2'
	netem iwarp
	check "the outage ends" both_succeed small large
}

test_plain_peer() {
	on 2 set_fabric roce negotiate 0
	check "a plain peer answers" rdsx-ping -c 1 -W "$PATIENCE" -Q 4 "$(addr6 roce 2)"
	on 2 set_fabric roce negotiate 1
	check "it has no credits" shows 1 "-d --tos 4" 'peer="plain"' revision=0 'features=[]' \
		send_credits=null posted_credits=null frame_size=4144 tos=4 \
		"remote_addr=\"$(addr6 roce 2)\""
}

# Each sample follows the HELP and TYPE of its metric, and nothing comes twice.
is_prometheus() {
	gives 0 "$@" -- rdsx-info --prometheus && tee "$OUT/metrics" <<<"$output" | awk '
		$2 == "HELP" { help = $3; if (seen[$3]++) exit 1; next }
		$2 == "TYPE" { type = $3; if (($4 == "counter") != ($3 ~ /_total$/)) exit 1; next }
		!/^[a-z_]+\{([a-z_]+="([^"\\]|\\[n"\\])*",?)+\} [0-9.]+$/ { exit 1 }
		{ sub(/ [^ ]*$/, "") }
		help != type || index($0, type "{") != 1 || seen[$0]++ { exit 1 }'
}

# Python's parser is strict, and gives the name back.
is_json() {
	python3 -I -S - <<-'EOF'
		import json
		found = [json.loads(line) for line in open("/run/json", encoding="ascii")]
		names = {process["name"] for each in found
		         for sock in each.get("congested_sockets", []) for process in sock["processes"]}
		assert names == {'a"\\\n\x1b[2J\ufffd\xe9'}, names
	EOF
}

test_sleeping_reader() {
	local options=(-W "$PATIENCE" -n 32 -s 16K) here pid inode

	here=$(addr2 roce)
	set_core max_overrun_bytes 1
	ln -s "$(type -P rdsx-drive)" "/run/$HOSTILE"
	start_ready sink "/run/$HOSTILE" sink "${options[@]}" -b 64K -g /run/gate "$here"
	pid=${JOBS[sink]}
	inode=$(readlink "/proc/$pid/fd/"* | sed -n 's/^socket:\[\(.*\)\]/\1/p' | tail -n 1)
	check "an idle socket is not congested" gives 0 '"congested_sockets":[]' \
		'"congested":false' -- rdsx-info -Cp --json

	start source on 2 rdsx-drive source "${options[@]}" -b 1M "$PEER" "$here"
	check "a sleeping reader's socket, and its process" soon shows 1 -C congested=true \
		"local_addr=\"$here\"" local_port=5000 'unread_bytes>65535' "inode=$inode" "pid=$pid"
	check "it pauses the connection" soon shows 1 "-d --local $here" paused=true
	check "the sender knows" soon shows 2 "-d $here" peer_congested=true

	check "a hostile name for the device" rdma dev set rxe0 name $'r"\\\e[H'
	check "both names on a terminal" gives 0 ' on r\x22\x5c\x1b[H: up for ' \
		' yes       "a\x22\x5c\x0a\x1b[2J\xff\xc3\xa9"'"($pid)" \
		"paused by a full socket" "peer:      plain RDS" -- rdsx-info -dC
	check "Prometheus" is_prometheus $'device="r\\"\\\\\xef\xbf\xbd[H"' \
		'name="a\"\\\n'$'\xef\xbf\xbd[2J\xef\xbf\xbd\xc3\xa9"} 1' \
		"rdsx_socket_congested{local_addr=\"$here\",local_port=\"5000\"} 1" \
		"rdsx_events_total{event=\"conn_established\"} $(counter conn_established)" \
		"_window_buffers{local_addr=\"$HERE\",remote_addr=\"$PEER\",tos=\"0\",transport=\"infiniband\"} 16"
	rdma dev set $'r"\\\e[H' name rxe0

	check "another namespace sees nothing" gives 0 \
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
	check "it is counted, with its reason" soon shows 1 "-d --local $HERE $PEER" resets=1 \
		'last_reason="requested"' 'last_reason_text="reset by the administrator"'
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

	before=$(<$size)
	echo 4608 >$size
	start slow rdsx-info --follow --json "$NOBODY"
	soon printed slow '"type":"start"'
	echo "$before" >$size
	kill -STOP "${JOBS[slow]}"

	set_core reconnect_max_delay_ms 10
	start dead rdsx-drive source -n 5 -s 1000 "$HERE" "$NOBODY"
	check "bytes queued for a dead peer" soon shows 1 "-d $NOBODY" queued_bytes=5000 \
		unacked_bytes=0 'failed_attempts>5' resets=0 'last_reason="no_route"' device=null \
		peer=null features=null window=null
	kill "${JOBS[dead]}"

	kill -CONT "${JOBS[slow]}"
	check "follow: a loss is reported" soon printed slow '"type":"lost"'
	check "follow: then the present state" soon printed slow "\"current\".*\"$NOBODY\""
	check "follow: and it goes on" soon eval \
		"sed '1,/\"current\"/d' /run/job.slow | grep -q '\"change\"'"
	check "follow: it does not hold the modules" unload_rdsx
	check "follow: and ends with them" gives 3 "was unloaded" -- succeeds slow
}

watches() {
	gives 0 '"connection_details":[{' '"congested_sockets":[]' -- \
		rdsx-info --json -w 50ms --count 3 && echo "$output" >>/run/json &&
		is grep -c '^{"time":' -eq 3 <<<"$output" &&
		gives 0 "Counters:" "Connections:" -- rdsx-info -cn -w 50ms --count 2 &&
		is grep -c '^--- ' -eq 2 <<<"$output"
}

test_usage
test_without_rdsx
check "the modules load" fresh_rdsx || finish
test_connection roce
test_connection iwarp
check "the time in a state" ages
check "watch" watches
test_outage
test_plain_peer
test_sleeping_reader
test_reset
test_dead_peer
check "all of the JSON parses" is_json
finish
