#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Faults that keep programs from talking although each host looks whole. The tools
# must name the true cause, from either end, and a cure that helps.
# kernels: 6.12
# suite: long
# cpus: 1
# timeout: 300
# shellcheck source=selftests/tools.sh disable=SC2317
. "$(dirname "$0")/../tools.sh"

HERE=$(addr roce 1) HERE2=$(addr2 roce 1) PEER=$(addr roce 2)

# Default sockets exchange a request and a reply, with the job "echo" of this node.
talks() { on 2 rdsx-drive mesh -W "$PATIENCE" "$PEER" "$HERE"; }

stop() { kill "${JOBS[$1]}" && wait "${JOBS[$1]}"; }

test_limit() {
	on 2 set_core max_connections 1
	start ping rdsx-ping -c 1 -W "$PATIENCE" -Q 4 "$PEER"
	check "limit: a connection with another TOS waits" soon gives 0 not_up -- rdsx-info -n
	check "limit: it is named, though pings pass" names queues "tos 4.*rejected" "$PEER"
	check "limit: also with no peer given" names queues "$PEER, tos 4"
	check "limit: but not if another TOS is asked for" is_whole --tos 0 "$PEER"
	AT=2 check "limit: the host that has reached it" names queues "limit of connections"
	AT=2 check "limit: and cannot send" names handshake "limit of connections" "$HERE2"
	check "limit: the cure" run_cure
	check "limit: lets the ping through" succeeds ping
	on 2 set_core max_connections 65536
}

# reader_sleeps OVERRUN: node 2 fills the job "sink", which reads once /run/gate exists.
reader_sleeps() {
	local options=(-W "$PATIENCE" -n 32 -s 16K)

	rm -f /run/gate
	set_core max_overrun_bytes "$1"
	start_ready sink rdsx-drive sink "${options[@]}" -b 64K -p 5001 -g /run/gate "$HERE" &&
		start source on 2 rdsx-drive source "${options[@]}" -b 1M -p 5001 "$PEER" "$HERE"
}

reader_wakes() { : >/run/gate && succeeds sink && succeeds source; }

test_readers() {
	reader_sleeps 16777216
	check "congestion: the port fills" soon gives 0 'peer is congested' -- on 2 rdsx-info -d
	check "congestion: at the reader" names sockets "port 5001 of $HERE stays congested" "$PEER"
	AT=2 check "congestion: at the sender" names queues "$HERE stays congested" "$HERE"
	check "congestion: the command names the program" gives 0 '"rdsx-drive"' -- run_cure
	check "congestion: the reader wakes" reader_wakes

	reader_sleeps 1
	check "refusal: it happens" soon is counter recv_paused -gt 0
	check "refusal: the reader's ping passes" pings roce 1 2
	AT=2 check "refusal: at the sender" names queues "$HERE stays congested" "$HERE"
	check "refusal: the reader wakes" reader_wakes
}

# Only a peer that knows no RNR is held up as a whole. On TCP it sees that by the closed window.
test_pause() {
	local HERE PEER

	HERE=$(addr tcp 1) PEER=$(addr tcp 2)
	set_fabric tcp negotiate 0 rds_tcp_rcvbuf 16384
	reader_sleeps 1
	check "pause: it begins" soon gives 0 'paused by' -- rdsx-info -d
	check "pause: at the reader" names ping "paused by a full socket here" "$PEER"
	check "pause: with no peer given" names queues "paused by a full socket here"
	check "pause: the reader's ping" soon ping_says paused "$PEER"
	AT=2 check "pause: the sender's ping" soon ping_says peer_paused "$HERE"
	AT=2 check "pause: at the sender" names ping "paused by a full socket of the peer" "$HERE"
	check "pause: the command is for the reader's host" cure_is 1 "rdsx-info -C"
	check "pause: the reader wakes" reader_wakes
	set_fabric tcp negotiate 1 rds_tcp_rcvbuf 0
}

# TCP sits out the outage, so the link stays up.
test_silence() {
	local here peer

	here=$(addr iwarp 1) peer=$(addr iwarp 2)
	check "silence: a link is up" is_whole "$peer"
	netem iwarp loss 100%
	start source rdsx-drive source -W "$PATIENCE" "$here" "$peer"
	check "silence: ping" soon ping_says peer_silent "$peer"
	check "silence: with no peer given" names queues "$peer.*has been silent"
	check "silence: with the peer" names ping "has been silent" "$peer"
	check "silence: the command tries IP" cure_is 1 "ping -c 3 -I $here $peer"
	netem iwarp
	check "silence: it ends" succeeds source
}

test_lost_device() {
	on 2 set_core tcp_fallback 0
	netem roce loss 100%
	start source rdsx-drive source -W "$PATIENCE" -p 5002 "$HERE2" "$PEER"
	soon gives 0 not_up -- rdsx-info -n >/dev/null
	rdma_del roce
	netem roce
	check "lost device: datagrams that wait for it" names queues "infiniband no longer carries $HERE2"
	check "lost device: an idle socket" \
		names sockets "port 5000 of $HERE is bound on infiniband" --local "$HERE"
	check "lost device: ping passes over TCP, and warns" gives 0 "but infiniband at the peer" -- \
		rdsx-ping -c 1 -W "$PATIENCE" "$PEER"
	AT=2 check "lost device: the peer's ping does not take that link for its own" \
		soon ping_says connection_not_up "$HERE"
	check "lost device: with no peer given" gives 1 \
		"warning +transport .*Replies cannot arrive if net.rds.tcp_fallback is 0" -- rdsx-info --check -W 0.4
	AT=2 check "lost device: from the peer" \
		names handshake "sockets use tcp there.*tcp_fallback is 0" "$HERE"
	check "lost device: its command is for this host" \
		cure_is 1 "rdsx-info --check --local $HERE $PEER"
	check "lost device: from here" names queues "infiniband no longer carries $HERE2" "$PEER"
	check "lost device: with a warning of the transports" contains "tcp on $HERE, but infiniband on $PEER"
	check "lost device: the cure" run_cure
	rdma dev set rxe_roce0 name rxe0
	check "lost device: the datagrams leave" succeeds source
	check "lost device: programs talk again" talks
	check "lost device: all is whole" is_whole "$PEER"
	on 2 set_core tcp_fallback 1
}

# rxe fails that QP when it cannot route a packet, such as the disconnect of a reset.
fail_management_qp() {
	local peer failed

	peer=$(addr6 roce 2)
	rdsx-ping -q -c 1 -W "$PATIENCE" "$peer" && ip -6 rule add to "$peer" prohibit || return
	rdsx-info --reset "$peer" &&
		wait_for 15 gives 0 'type GSI state ERR' -- rdma resource show qp link rxe0/1
	failed=$?
	ip -6 rule delete to "$peer" prohibit && return $failed
}

test_management_qp() {
	check "management QP: it fails" fail_management_qp || return
	AT=2 check "management QP: the peer finds this host reachable" \
		names handshake "" --tos 8 "$HERE"
	check "management QP: and sends the user here" cure_is 1 "rdsx-info --check"
	check "management QP: it is named" names devices "management QP of rxe0"
	check "management QP: the cure" run_cure
	check "management QP: a new connection comes up" soon is_whole --tos 8 "$PEER"
}

# An address whose port was taken has no listener that would end with its device.
test_lost_device_without_listener() {
	local here

	here=$(addr2 iwarp 1)
	lose_module iwarp && squat "$here" 18634 && load_rdsx
	check "no listener: the port is taken" names listener "$here, port 18634"
	on_all lose_device iwarp
	check "no listener: with both devices gone, TCP serves" \
		wait_for 15 on 2 is_whole "$here"
	stop squatter
	on_all regain_device iwarp
}

test_plain_peer() {
	local peer

	peer=$(addr tcp 2)
	on 2 set_fabric tcp negotiate 0
	check "plain TCP: the check says what it cannot know" gives 0 "warning +transport" \
		"cannot tell whether programs can reply" -- rdsx-info --check -W "$PATIENCE" "$peer"
	check "plain TCP: and no more" fails contains "Nothing is broken"
	capture rdsx-info --check --json -W "$PATIENCE" "$peer" >/dev/null
	check "plain TCP: as JSON" holds '. == {type: "result", broken: null, unknown: "transport"}'
	on 2 set_fabric tcp negotiate 1
}

# This host's address is the lower one as the peer sees it, and the higher as it sees it itself.
test_nat() {
	local inside=198.19.0.1 outside peer

	outside=$(addr2 tcp 1) peer=$(addr2 tcp 2)
	ip address add $inside/32 dev tcp0 && tc -batch - <<-EOF
		qdisc add dev tcp0 clsact
		filter add dev tcp0 ingress protocol ip u32 match ip dst $outside action nat ingress $outside $inside
		filter add dev tcp0 egress protocol ip u32 match ip src $inside action nat egress $inside $outside
	EOF
	check "NAT: an endless ping ends, long before its timeout" gives 1 '"reason":"nat"' -- \
		timeout 20 rdsx-ping --json -W 60 -I $inside "$peer"
	check "NAT: the check" names handshake NAT --local $inside "$peer"
	AT=2 check "NAT: from the other side" names handshake NAT --local "$peer" "$outside"
	tc qdisc delete dev tcp0 clsact && ip address delete $inside/32 dev tcp0
}

test_vrf() {
	ip -batch - <<-EOF
		link add red up type vrf table 7
		link add inside up master red type dummy
		address add 10.8.0.1/24 dev inside
	EOF
	check "VRF: ping" gives 3 '"reason":"address_in_vrf"' "VRF red" -- \
		rdsx-ping --json -c 1 -I 10.8.0.1 10.8.0.2
	check "VRF: on the way to a neighbour" names addresses "in the VRF red" 10.8.0.2
	check "VRF: an address" names addresses "in the VRF red" --local 10.8.0.1
	check "VRF: the cure" mends --local 10.8.0.1
	ip link delete inside && ip link delete red
}

with_tcp
check "the modules load" on_all load_rdsx || finish
check "a server runs" start_ready echo rdsx-drive echo "$HERE"
check "programs talk" talks
test_limit
test_readers
test_silence
test_plain_peer
test_pause
modprobe -a vrf sch_ingress cls_u32 act_nat
test_nat
test_vrf
test_lost_device_without_listener
test_lost_device
test_management_qp
stop echo
check "all output of --json is JSON" all_json_parses
finish
