#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The TCP transport: who gets it, who connects, its settings, and network namespaces.
# timeout: 300
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

# loaded_in_order MODULE...
loaded_in_order() { on_all unload_any && on_all load_modules rdsx rdsx_verbs "$@"; }

# carried_by ADDRESS-FUNCTION FABRIC NAME: a ping gets through, and on this transport.
carried_by() {
	rdsx-ping -q -c 1 -W "$PATIENCE" "$("$1" "$2" 2)" &&
		rdsx-info -n | grep -E " $("$1" "$2" 2) .* $3( |$)"
}

# Node 1 has the lower address.
streams() { ss -Htn state established "( ${1}port = 16385 )" | wc -l; }

# The memory of node 1's stream, which ss gives in bytes.
buffers_are() {
	modprobe tcp_diag && ss -Htmn state established dst "$(addr tcp 2):16385" | grep "rb$2,.*tb$1,"
}

# peer_scale RCVBUF: the window scale that node 2, which accepts, announces with this setting.
peer_scale() {
	on 2 set_fabric tcp rds_tcp_rcvbuf "$1" && pings tcp 1 2 >&2 &&
		ss -Htin state established dst "$(addr tcp 2):16385" | grep -oP 'wscale:\K[0-9]+'
}

# The first datagram leaves at once. The rest gather, since it has had no answer.
batches() {
	local calls

	calls=$(fabric_counter tcp tx_calls)
	stream tcp 1 2 -n 5000 -s 64 -b 1M && is fabric_counter tcp tx_calls -lt $((calls + 2500))
}

# within_node TCP-LOOPBACK: prints how many frames a ping between two of its addresses takes.
within_node() {
	local frames

	frames=$(fabric_counter tcp tx_frames) && set_core tcp_loopback "$1" &&
		rdsx-ping -q -c 1 -W "$PATIENCE" -I "$(addr tcp)" "$(addr2 tcp)" >&2 &&
		echo $(($(fabric_counter tcp tx_frames) - frames))
}

reload_under_load() {
	local node

	start_traffic tcp -s 0-20K || return
	for node in 1 2; do
		flows 50 && on "$node" lose_module tcp && on "$node" regain_module || return
	done
	flows 50 && stop_traffic tcp
}

# A reader that sleeps stops a plain link, with datagrams in the socket that its peer has freed.
plain_drain() {
	local options=(-W "$PATIENCE" -n 300 -s 4K)

	rm -f /run/gate
	set_core max_overrun_bytes 16384 && on 2 netem tcp loss 100% || return
	start_ready sink rdsx-drive sink "${options[@]}" -b 16K -g /run/gate "$(addr tcp 1)" || return
	start source on 2 rdsx-drive source "${options[@]}" -b 2M "$(addr tcp 2)" "$(addr tcp 1)"
	wait_for "$PATIENCE" is on 2 counter send_queued -ge 300 && on 2 netem tcp &&
		wait_for "$PATIENCE" is fabric_counter tcp rx_withheld -gt 0 &&
		wait_for "$PATIENCE" quiet tcp 0.5 && rdsx-drive reset "$(addr tcp 1)" &&
		wait_for "$PATIENCE" is counter conn_reset -gt 0 || return
	touch /run/gate && succeeds sink && succeeds source
}

port_taken() {
	unload_rdsx && squat 0.0.0.0 16385 && load_rdsx &&
		dmesg | grep 'rdsx_tcp: cannot listen on port 16385' || return
	kill "${JOBS[squatter]}"
	wait_for "$PATIENCE" pings tcp 2 1
}

listener_id() { ss -Hltne sport = 16385 | grep -o 'sk:[0-9a-f]*'; }

listener_destroyed() {
	local before

	modprobe tcp_diag && before=$(listener_id) && ss -K -ltn sport = 16385 &&
		wait_for 10 listener_id && [[ $(listener_id) != "$before" ]] &&
		on 2 rdsx-ping -q -c 1 -W "$PATIENCE" "$(addr6 tcp 1)"
}

# configure NAMESPACE HOST
configure() {
	ip -n "$1" -batch - <<<"link set lo up
		link set v$1 up
		address add 10.9.0.$2/24 dev v$1"
}

make_namespaces() {
	modprobe veth && ip netns add a && ip netns add b &&
		ip link add va netns a type veth peer name vb netns b && configure a 1 && configure b 2
}

between_namespaces() {
	local options=(-W "$PATIENCE" -n 50 -s 20K)

	start_ready sink ip netns exec a rdsx-drive sink "${options[@]}" 10.9.0.1 &&
		ip netns exec b rdsx-drive source "${options[@]}" 10.9.0.2 10.9.0.1 && succeeds sink
}

seen_only_inside() {
	local outside

	ip netns exec a rdsx-info -n | grep -F 10.9.0.2 &&
		outside=$(rdsx-info -n) && ! grep -F 10.9.0. <<<"$outside"
}

# Its veth goes only when the namespace does, and takes the other end along.
namespace_ends() { ip netns delete "$1" && wait_for "$PATIENCE" fails ip -n "$2" link show "v$2"; }

for order in 'rdsx_tcp rdsx_ib rdsx_iw' 'rdsx_iw rdsx_ib rdsx_tcp'; do
	# shellcheck disable=SC2086
	check "the modules load as $order" loaded_in_order $order || finish
	for family in addr addr6; do
		check "$family: RoCE where there is rxe" carried_by $family roce infiniband
		check "$family: iWARP where there is siw" carried_by $family iwarp iwarp
		check "$family: TCP elsewhere" carried_by $family tcp tcp
	done
done

with_tcp
check "it loads without RDMA" eval 'on_all unload_any && on_all load_modules rdsx rdsx_tcp' || finish
check "and then carries an address that has RDMA" carried_by addr iwarp tcp

check "the modules load" fresh_rdsx || finish
check "two addresses of a node use loopback" is within_node 1 -eq 0
check "and the check knows that" \
	eval "rdsx-info --check --local $(addr tcp) $(addr2 tcp) | grep 'none is needed'"
check "unless tcp_loopback is 0" is within_node 0 -ge 2

check "the modules load" fresh_rdsx || finish
check "the higher address reaches the lower" pings tcp 2 1
check "it gave a cue" is on 2 fabric_counter tcp cues_sent -ge 1
check "and the lower connected" is streams d -eq 1
check "no other stream is left" wait_for 10 is streams s -eq 0
check "small datagrams share socket calls" batches
check "IPv6, 1 MiB both ways" stress -c 3 -s 1M "$(addr6 tcp 1)" "$(addr6 tcp 2)"
check "with no hosts file and one lane, the tools refuse a TOS" fails rdsx-ping -c 1 -Q 4 "$(addr tcp 2)"
check "a reload of either transport loses nothing" reload_under_load

check "a buffer under TCP's minimum is refused" fails set_fabric tcp rds_tcp_sndbuf 100
check "the buffers can be set" set_fabric tcp rds_tcp_sndbuf 10000 rds_tcp_rcvbuf 20000
check "traffic passes through them" stress -c 10 -s 0-200K "$(addr tcp 1)" "$(addr tcp 2)"
check "the stream has them" buffers_are 10000 20000
check "a small buffer shapes the handshake of the side that accepts" is peer_scale 8192 -eq 0
check "and 0 leaves that to TCP again" is peer_scale 0 -gt 0

# Only node 1 connects: a cue that finds the link up has it connected again after the next reset.
check "the modules load" fresh_rdsx || finish
check "the lower address reaches the higher" pings tcp 1 2
set_core idle_timeout_ms 300
check "an idle link falls silent" wait_for 20 quiet tcp 2.5
rdsx-drive reset "$(addr tcp 1)"
check "its connection is freed after a reset" wait_for 20 is counter conn_freed -eq 1

# In plain mode a datagram is freed on TCP's ACK, so a link that closes must be drained.
for plain in 1 2; do
	check "the modules load" fresh_rdsx || finish
	on $plain set_fabric tcp negotiate 0
	check "node $plain is plain: resets under load lose nothing" under_resets tcp 1 2 1 2 1 2
	check "node $plain is plain: no RDS ACK was sent" is total fabric_counter tcp ack_sent -eq 0
done
check "the modules load" fresh_rdsx || finish
set_fabric tcp negotiate 0
check "plain: a reset loses nothing that waited in the socket" plain_drain
check "a port that is taken is logged, and listened on once it is free" port_taken
# The debug kernel cannot destroy sockets.
[[ $RDSX_KERNEL == debug ]] || check "a listener that is destroyed comes back" listener_destroyed

check "two namespaces" make_namespaces
check "datagrams pass between them" between_namespaces
check "the first sees nothing of that" seen_only_inside
check "a namespace ends although it has a listener and a link" namespace_ends a b
check "the modules unload beside the other" unload_rdsx
ip netns delete b
finish
