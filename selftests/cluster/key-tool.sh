#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each command of rdsx-key, and what rdsx-info and rdsx-ping say of keys at both ends.
# kernels: 6.12
# cpus: 1
# timeout: 180
# shellcheck source=selftests/tools.sh disable=SC2317
. "$(dirname "$0")/../tools.sh"

HERE=$(addr tcp 1) PEER=$(addr tcp 2)
# The fingerprint is from Python's hmac module, and its first digit tests the padding.
KEY=00112233445566778899aabbccddeeff0123456789abcdef0f1e2d3c4b5a6910 PRINT=092f6b0e78826ca6
OURS=$RDSX_RUN/our-key THEIRS=$RDSX_RUN/their-key

load_waiting() { busybox insmod "$RDSX_RUN/modules/rdsx.ko" wait_for_key=1 && load_rdsx; }
generate() { (umask "$1" && rdsx-key generate >"$2"); }
load_piped() { cat "$@" | rdsx-key load -; }
shows() { gives 0 "$@" -- rdsx-key show; }
quotes_no_key() { ! grep -i -e "${KEY:16:16}" -e "$(head -c 16 "$THEIRS")" "$@"; }

test_generate() {
	check "generate warns of a file that others can read" gives 0 "other users can read" -- \
		generate 027 /run/open
	check "but not of a private one" gives 0 '^$' -- generate 077 "$THEIRS"
	check "its keys differ" fails cmp /run/open "$THEIRS"
	check "it fails on a full disk" gives 1 "No space" -- generate 077 /dev/full
}

test_waiting() {
	check "wait_for_key: the check says so" names keys "wait_for_key"
	check "with a cure" cure_is 1 "rdsx-key load"
	check "a ping says so" soon gives 1 "waits for its key" -- rdsx-ping -c 1 -W 0.2 "$PEER"
	printf '%s\n' "$KEY" "${KEY%?}" >/run/bad
	check "a mistake is named" gives 1 "/run/bad:2: the key is too short" -- rdsx-key load /run/bad
	check "and not quoted" quotes_no_key /run/stdout /run/stderr
	check "no load without CAP_NET_ADMIN" gives 3 CAP_NET_ADMIN -- \
		setpriv --bounding-set -net_admin rdsx-key load "$THEIRS"
	check "another namespace does not wait, and has its own key" gives 0 \
		'"fingerprints":\[\].*"waiting":false.*"fingerprints":\["[0-9a-f]{16}"\]' -- \
		unshare -n sh -c "rdsx-key --json && rdsx-key load $THEIRS && rdsx-key --json"
	check "none of that has ended the wait" shows "fingerprints: +none" "waiting: "
}

test_load() {
	check "load warns of a file that others can read" gives 0 "^/run/open: warning: other users" -- \
		rdsx-key load /run/open
	(umask 077 && printf '\xef\xbb\xbf# key\r\n %s \r\n' "${KEY^^}" >"$OURS")
	check "an untidy file loads in silence" gives 0 '^$' -- rdsx-key load "$OURS"
	check "anybody sees its fingerprint" gives 0 "\"fingerprints\":\\[\"$PRINT\"\\]" '"waiting":false' -- \
		setpriv --bounding-set -net_admin rdsx-key show --json
	check "no unload without CAP_NET_ADMIN" gives 3 CAP_NET_ADMIN -- \
		setpriv --bounding-set -net_admin rdsx-key unload
}

# refusals REASON NODE COMMAND ADVICE: node 1 calls on each fabric. Its check gives the reason and
# the command to run on that node, and the check of node 2 gives the advice.
refusals() {
	local fabric patterns=()

	for fabric in roce iwarp tcp; do
		check "$fabric: the caller's check says: $1" names handshake "$1" "$(addr $fabric 2)"
		check "$fabric: with a cure" cure_is "$2" "$3"
		patterns+=("warning +keys +refused $(addr $fabric 1), $(by_fabric $fabric infiniband iwarp tcp): \
[0-9]+ calls?, the last [0-9.]+ s ago: [^"$'\n'"]+"$'\n'" +$4")
	done
	check "the callee's check names each call, with a cure" gives 0 "${patterns[@]}" -- \
		on 2 rdsx-info --check -W 0.1
}

test_refusals() {
	refusals "the peer has no key" 2 "rdsx-key load" "The peer has a key.*'rdsx-key load' here"
	check "a ping says no_key" soon ping_says no_key "$PEER"
	AT=2 check "without the key, the check says so" names handshake "this host has none" "$HERE"
	check "with a cure" cure_is 2 "rdsx-key load"
	check "that caller is listed" gives 0 \
		"\"local\":\"$HERE\",\"remote\":\"$PEER\",\"transport\":\"tcp\",\"reason\":\"no_key\"" -- \
		rdsx-key show --json
	check "the peer loads another key" on 2 rdsx-key load "$THEIRS"
	refusals "the peer has another key" 2 "rdsx-key show" "Compare the hosts' fingerprints"
	check "a ping says wrong_key" soon ping_says wrong_key "$PEER"
}

pings_peer() { rdsx-ping -q -c 1 -W "$PATIENCE" "$PEER"; }
becomes() { pings_peer && shows "$@"; }

test_connections() {
	check "two keys load from a pipe" gives 0 '^$' -- load_piped "$OURS" "$THEIRS"
	check "a connection uses the second" soon becomes "fingerprints: +$PRINT [0-9a-f]{16}" \
		"second key: +$HERE -> $PEER tcp "
	on 2 rdsx-key load "$OURS"
	check "info: the check" soon gives 0 "ok +keys +$PRINT and " "with the key and encrypted" -- \
		rdsx-info --check "$PEER"
	check "info: the details" gives 0 "key: +$PRINT, encrypted" ", close" -- rdsx-info -d "$PEER"
	check "info: JSON" gives 0 "\"fingerprint\":\"$PRINT\"" '"encrypted":true' -- rdsx-info -d --json "$PEER"
	check "info: the metrics" gives 0 "fingerprint=\"$PRINT\"" '_encrypted\{[^}]*\} 1' -- rdsx-info --prometheus
	check "no key is in any output, setting or log" tells_no_key

	on_all set_core encrypt 0 key_optional 1
	rdsx-info --reset all
	check "a connection is not encrypted" soon becomes "encrypt: +0" "not encrypted: +$HERE -> $PEER tcp "
	check "load warns of key_optional" gives 0 "warning: net.rds.key_optional" -- rdsx-key load "$OURS"
	check "the peer unloads" gives 0 '^$' -- on 2 rdsx-key unload
	check "a connection has no key" soon becomes "key_optional: +1" "no key: +$HERE -> $PEER tcp "
	check "the check warns of both" gives 0 "warning +keys +net.rds.key_optional is 1" \
		"warning +keys +$PEER, tos 0, tcp: is up with no key" -- rdsx-info --check -W 0.1
}

tells_no_key() {
	{
		rdsx-key show && rdsx-key show --json && rdsx-info -cd && rdsx-info --prometheus &&
			grep -r '' /proc/sys/net/rds /sys/module/rdsx/parameters && on_all dmesg
	} >/run/told && quotes_no_key /run/told /run/json
}

check "no module" gives 3 '"reason":"module_not_loaded"' -- rdsx-key show --json
with_tcp
without_fallback
check "node 1 loads the modules to wait for a key" load_waiting || finish
check "node 2 loads them as usual" on 2 load_rdsx || finish
test_generate
test_waiting
test_load
test_refusals
test_connections
check "all output of --json is JSON" all_json_parses
finish
