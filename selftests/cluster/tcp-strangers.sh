#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Programs on node 1 misuse node 2's TCP port, while checked traffic runs between the nodes.
# kernels: 6.12 debug
# timeout: 300
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

CROWD=600
CALLERS_MAX=128
LONGEST=$((1048576 + 65536))
# Strangers come from the address of the live connection. Those who get past the
# first header would be taken for that peer, so they use the control network.
LIVE=$(addr tcp 2)
ASIDE=203.0.113.2

# bytes HEX...
bytes() {
	local text="$*"

	text=${text// /}
	printf %b "${text//??/\\x&}"
}

# header SEQ ACK LENGTH PORTS FLAGS [BYTES-25-TO-31]
header() { bytes "$(printf '%016x%016x%08x' "$1" "$2" "$3") $4 $5 ${6:-00000000000000}" "$(printf '%032x' 0)"; }
greeting() { header 0 77 8192 00000000 01 00a73c01010000 && head -c 8192 /dev/zero; }

# closes FD SECONDS
closes() {
	timeout "$2" cat <&"$1" >/dev/null 2>&1
	(($? != 124))
}

# dropped ADDRESS SECONDS COMMAND...: once what the command prints has been sent.
dropped() {
	local fd status=0

	exec {fd}<>"/dev/tcp/$1/16385" || return
	("${@:3}") 1>&"$fd" 2>/dev/null
	closes "$fd" "$2" || status=1
	exec {fd}<&-
	return "$status"
}

# stranger SECONDS COMMAND...
stranger() {
	local before

	before=$(on 2 fabric_counter tcp strangers_dropped) && dropped "$LIVE" "$@" &&
		is on 2 fabric_counter tcp strangers_dropped -eq $((before + 1))
}

after_greeting() { greeting && "$@"; }

# violation REASON COMMAND...
violation() {
	on 2 dmesg -C && dropped "$ASIDE" 10 after_greeting "${@:2}" &&
		wait_for 10 on 2 eval "rdsx-info -d | grep -F '$1'"
}

held() { ss -Htn state established sport = 16385 | wc -l; }

crowd() {
	local fd fds=() i most

	for ((i = 0; i < CROWD; i++)); do
		exec {fd}<>"/dev/tcp/$LIVE/16385" || return
		fds+=("$fd")
	done
	# Those that wait to be accepted count too, and the live link.
	most=$(on 2 held)
	on 2 rdsx-ping -q -c 1 -W "$PATIENCE" "$(addr6 tcp 1)" && closes "${fds[-1]}" 10 &&
		wait_for 5 is on 2 held -le 2 || return
	for fd in "${fds[@]}"; do
		exec {fd}<&-
	done
	is echo "$most" -le $((CALLERS_MAX + 64))
}

# From the higher address every connection is a cue, whatever it sends.
false_cues() {
	local i

	for ((i = 0; i < 30; i++)); do
		dropped "$1" 5 echo hello 2>/dev/null || true
	done
}

# A plain peer sends what UEK may, to a reader that compares it.
longest_arrives() {
	local fd

	head -c $LONGEST /dev/urandom >"$OUT/longest" && start reader on 2 python3 -I -S -c "
import _socket
reader = _socket.socket(_socket.AF_RDS, _socket.SOCK_SEQPACKET)
reader.bind(('$ASIDE', 5001))
print('bound', flush=True)
assert reader.recv(2 * $LONGEST) == open('$OUT/longest', 'rb').read()" &&
		wait_for "$PATIENCE" printed reader bound && exec {fd}<>"/dev/tcp/$ASIDE/16385" || return
	{ header 1 0 $LONGEST 00051389 00 && cat "$OUT/longest"; } >&"$fd" && succeeds reader && exec {fd}<&-
}

# A plain peer sends 60 KB to a reader that sleeps, and connects again, for twice the limit of 8 MiB.
flood_by_reconnecting() {
	local fd last='' i before

	{ header 1 0 60000 00051388 00 && head -c 60000 /dev/zero; } >/run/datagram
	on 2 set_core max_overrun_bytes 16384 && before=$(on 2 counter recv_queued) &&
		start_ready sink on 2 rdsx-drive sink -p 5000 -b 16K -g /run/never "$ASIDE" || return
	for ((i = 0; i < 280; i++)); do
		exec {fd}<>"/dev/tcp/$ASIDE/16385" && cat /run/datagram >&"$fd" || return
		# Its greeting shows that it has taken the stream up.
		read -r -N 1 -t "$PATIENCE" -u "$fd" || return
		[[ ! $last ]] || exec {last}<&-
		last=$fd
	done
	exec {last}<&-
	is on 2 counter recv_queued -gt $((before + 130)) &&
		is on 2 counter recv_queued -lt $((before + 150))
}

# Peers connect from addresses of their own, and then a stranger from one address, until node 2
# drops the stranger's first stream. Only then do the peers send a header, and each is greeted.
slow_peers() {
	header 1 0 0 00050005 00 >/run/header && python3 -I -S -c "
import _socket, select
def connect(source):
    stream = _socket.socket()
    stream.settimeout($PATIENCE)
    stream.bind((source, 0))
    stream.connect(('$LIVE', 16385))
    return stream
peers = [connect('10.20.0.%d' % (1 + i)) for i in range($CALLERS_MAX + 32)]
strangers = [connect('10.20.1.1') for i in range($CALLERS_MAX + 2)]
assert select.select(strangers[:1], [], [], $PATIENCE)[0]
header = open('/run/header', 'rb').read()
for peer in peers:
    peer.send(header)
assert all(peer.recv(1) for peer in peers)"
}

# route_slow_peers add|delete
route_slow_peers() {
	ip route "$1" local 10.20.0.0/16 dev lo && on 2 ip route "$1" 10.20.0.0/16 via "$(addr tcp 1)"
}

with_tcp
without_fallback
check "the modules load" fresh_rdsx || finish
check "traffic starts" start_traffic tcp -d 1 -s 0-2K || finish

# Under the time that a silent caller has, so that only a verdict can pass.
check "text is dropped at once" stranger 2 printf 'GET / HTTP/1.1\r\nHost: %040d\r\n\r\n' 0
check "so are zeroes" stranger 2 head -c 100000 /dev/zero
check "so is a length of 4 GiB" stranger 2 header 1 0 $((0xffffffff)) 00050005 00
check "so is one byte over the longest datagram" stranger 2 header 1 0 $((LONGEST + 1)) 00050005 00
check "so is a map of the wrong length" stranger 2 header 0 0 8191 00000000 01
check "silence is dropped within seconds" stranger 10 true
check "so is half a header" stranger 10 bytes 0000000000000001
check "of $CROWD silent callers few are held, none for long, and a peer gets through" crowd
check "the higher address calls the lower" on 2 false_cues "$(addr tcp 1)"
check "each call was a cue" is fabric_counter tcp cues_received -ge 25
check "none of that reset a link" is total counter conn_reset -eq 0
check "or made a connection" is on 2 connections down -eq 0

check "a first frame that never ends is given up" dropped $ASIDE 15 header 1 0 1048576 00050005 00
check "after a greeting: a huge length" violation 'malformed frame' header 1 0 $((1 << 31)) 00050005 00
check "after a greeting: an ACK for nothing" violation 'never sent' header 0 99 0 00000000 00
check "after a greeting: a bundle" violation 'malformed frame' header 1 0 12 00000000 40
check "after a greeting: a wrong checksum" \
	violation 'checksum' header 1 0 0 00050005 00 00000000001234
check "after a greeting: a control frame with a payload" \
	violation 'malformed frame' header 0 0 4 00000000 80 00050000000000
check "each was counted" is on 2 counter conn_protocol_error -eq 5
check "a datagram of 1 MiB and a page arrives" longest_arrives
check "the traffic was intact throughout" stop_traffic tcp
check "a plain peer that connects again and again gets no more memory than the limit" flood_by_reconnecting
check "the rest is counted as lost" is on 2 counter recv_drop_abandoned -gt 100
check "nothing that we sent on those streams is kept" \
	wait_for 10 on 2 eval "! rdsx-info -s -t | grep -F $ASIDE"

route_slow_peers add
check "peers that are slow to send a header outlast each other, and a stranger's crowd" slow_peers
route_slow_peers delete
finish
