#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each command of rdsx-path, and what rdsx-info says of paths and lanes.
# kernels: 6.12
# cpus: 1
# timeout: 180
# shellcheck source=selftests/tools.sh disable=SC2317
. "$(dirname "$0")/../tools.sh"

HERE=$(addr roce 1) PEER=$(addr roce 2) HERE_TCP=$(addr tcp 1) PEER_TCP=$(addr tcp 2)
UNLISTED=$(addr2 roce 2)

load_both() { printf '%s %s\n' "$(addr roce 1)" "$(addr tcp 1)" "$(addr roce 2)" "$(addr tcp 2)" | rdsx-path load -; }

# shows FILTER: jq finds it true of the hosts and paths.
shows() { gives 0 -- rdsx-path show --json && holds "$1"; }

has_row() { gives 0 $'\n'"$1" -- rdsx-path show; }

# The request is larger than a socket's send buffer, and the dump takes many reads.
loads_the_most() {
	awk 'BEGIN { for (i = 0; i < 4096 * 8; i++) printf "10.%d.%d.%d%s", i % 8, i / 2048, i / 8 % 256,
		i % 8 < 7 ? " " : "\n" }' >/run/crowd &&
		gives 0 "^/run/crowd: warning: no line has an address of this host" -- rdsx-path load /run/crowd &&
		rdsx-path show | sed -n 's/^peer  //p' | tr -s ' ' | cmp - /run/crowd
}

# uek_paths_are TEXT: INDEX:CONNECTED:REASON for each path of the connection on RoCE, in UEK's list.
uek_paths_are() {
	gives 0 "^$1\\." -- python3 -I -S -c "
import _socket, struct
records = _socket.socket(_socket.AF_RDS, _socket.SOCK_SEQPACKET).getsockopt(276, 10020, 1024)
at = records.index(b'infiniband') - 32
paths = [struct.unpack_from('=3q3IB', records, at + 50 + 37 * i) for i in range(records[at + 49])]
print(*('%d:%d:%d' % (path[5], path[6] & 4, path[3] if path[2] else 0) for path in paths), end='.')"
}

test_load() {
	local table="\\{\"hosts\":\\[\\{\"addresses\":\\[\"$HERE\",\"2001:db8:9::a\"\\],\"drained\":\\[\\],\"own\":true\\},"

	table+="\\{\"addresses\":\\[\"$PEER\"\\],\"drained\":\\[\\],\"own\":false\\}\\],\"paths\":\\[\\]\\}"
	check "4096 hosts of 8 addresses" loads_the_most
	printf '\xef\xbb\xbf# hosts\r\n%s,\t2001:DB8:9::A\r\n\r\n%s' "$HERE" "$PEER" >/run/untidy
	check "an untidy file loads in silence" gives 0 '^$' -- rdsx-path load /run/untidy
	check "and replaces the table" gives 0 "$table" -- rdsx-path show --json
	printf '%s\n' "$PEER" "$HERE/24" "$PEER" >/run/bad
	check "mistakes are named" gives 1 "/run/bad:2: .* prefix" "/run/bad:3: .* line 1 and on line 3" -- \
		rdsx-path load /run/bad
	check "no load without CAP_NET_ADMIN" gives 3 CAP_NET_ADMIN -- \
		setpriv --bounding-set -net_admin rdsx-path load /dev/null
	check "neither has changed anything" gives 0 "$table" -- rdsx-path show --json
}

test_spare() {
	check "one host loads the file" load_both
	check "the check warns that there is no spare" gives 0 "warning +paths +$PEER.*no spare" \
		"hosts file.*16386" -- soon rdsx-info --check -W 0.5 "$PEER"
	check "a drain names what cannot move" gives 1 "$HERE -> $PEER infiniband tos 0 lane 0: " \
		"1 connection could not move" -- rdsx-path drain -W 0.1 "$HERE"
	rdsx-path undrain "$HERE"

	start text rdsx-path monitor
	start json rdsx-path monitor --json
	soon printed text following && soon printed json '"start"'
	check "the other host loads it" on 2 load_both
	check "a spare comes up" soon has_row "$HERE_TCP +$PEER_TCP +tcp +spare +0 +1 "
	check "beside the home path" has_row "$HERE +$PEER +infiniband +active +1 +0 "
	check "UEK's list has both" soon uek_paths_are '0:4:[0-9]+ 1:4:0'
	check "the check is content" gives 0 "ok +paths " -- rdsx-info --check -W "$PATIENCE" "$PEER"
}

test_drain() {
	check "no drain of an unlisted address" gives 1 "not in the loaded" -- rdsx-path drain "$UNLISTED"
	check "nor of the peer's" gives 1 "another host" -- rdsx-path drain "$PEER"
	check "a drain" rdsx-path drain -W "$PATIENCE" "$HERE"
	check "has left the address when it ends" shows "[.paths[] | select(.local == \"$HERE\").active] == [0]"
	check "for the other path" soon shows ".hosts[0].drained == [\"$HERE\"] and
		(.paths | map({key: .local, value: [.remote, .transport, .active, .drained]}) | from_entries) ==
		{\"$HERE\": [\"$PEER\", \"infiniband\", 0, true], \"$HERE_TCP\": [\"$PEER_TCP\", \"tcp\", 1, false]}"
	check "UEK's list tells of the move" soon uek_paths_are '0:0:39 1:4:0'
	check "info: the list and the details" gives 0 "infiniband +up .* $HERE_TCP +$PEER_TCP +tcp" \
		"path: +$HERE_TCP -> $PEER_TCP tcp, off its home path" -- rdsx-info -nd
	check "info: JSON" gives 0 "\"path_local_addr\":\"$HERE_TCP\"" '"off_home":true' -- rdsx-info -d --json
	check "info: the metrics" gives 0 '_off_home\{[^}]*\} 1' 'path_transport="tcp"' -- rdsx-info --prometheus
	check "info: the check" gives 0 "warning +paths +[^:]*: runs off its home path, on $HERE_TCP" -- \
		rdsx-info --check -W 0.5
	on 2 set_core ping_enable 0
	check "info: also when an earlier link is broken" gives 1 "runs off its home path.*broken " -- \
		rdsx-info --check -W 0.3 "$PEER"
	on 2 set_core ping_enable 1
	check "an undrain" rdsx-path undrain "$HERE"
	check "lets it return" soon has_row "$HERE +$PEER +infiniband +active +1 +0 "

	check "monitor: text" soon printed text \
		"^[-0-9]+ [0-9:.]+ $HERE_TCP -> $PEER_TCP tcp: active \\(connection $HERE -> $PEER "
	check "monitor: JSON" soon printed json \
		"\"change\",\"time\":[0-9.]+,\"local\":\"$HERE_TCP\".*\"state\":\"active\".*\"lane\":0"
	kill "${JOBS[text]}" "${JOBS[json]}"
	check "monitor: a signal ends it" succeeds json
	cat /run/job.json >>/run/json
}

# Each ping has a port of its own, and the port picks the lane.
both_lanes_run() {
	rdsx-ping -q -c 8 -i 1ms -W "$PATIENCE" "$PEER" &&
		shows '([.paths[].active] | add) == 2 and all(.paths[]; .connections == 2)'
}

series_are_unique() {
	gives 0 'lane="1"' -- rdsx-info --prometheus && ! grep -o '^rdsx.*}' /run/stdout | sort | uniq -d | grep .
}

test_lanes() {
	on_all set_core lanes 2 idle_timeout_ms 2000
	check "lanes: a row sums them up" soon both_lanes_run
	check "lanes: info tells them apart" gives 0 -- rdsx-info -nd --json
	check "lanes: in both lists" holds 'all(.connections, .connection_details;
		map(select(.transport == "infiniband").lane) | sort == [0, 1])'
	check "lanes: and in the metrics" series_are_unique
}

check "no module" gives 3 '"reason":"module_not_loaded"' -- rdsx-path show --json
with_tcp
check "the modules load" on_all load_rdsx || finish
on_all set_core failback_ms 100
test_load
test_spare
test_drain
test_lanes
check "an empty file loads" gives 0 '^$' -- rdsx-path load /dev/null
check "and leaves no host" gives 0 "^No hosts" -- rdsx-path show
check "all output of --json is JSON" all_json_parses
finish
