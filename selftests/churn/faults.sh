# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The soak's kinds of fault. Each strikes $fabric on $node, which is 1 or 2, and
# undoes what it did. $peer is the other of the two.

# kinds_for [FABRIC]
kinds_for() {
	local kinds='reset resets loss delay outage address module sleep hold settings move cut drain'

	[[ $1 == tcp ]] || kinds+=' device handshakes budget'
	[[ $1 == @(roce|iwarp) ]] || kinds+=' namespace'
	echo "$kinds"
}

# pick VALUE...: sets $picked, without a subshell that would not advance RANDOM.
pick() {
	shift $((RANDOM % $#))
	picked=$1
}

# for_a_while ON-COMMAND... -- OFF-COMMAND...: on $node, for up to three seconds.
for_a_while() {
	local begin=() time=$((RANDOM % 3)).$((RANDOM % 10))

	while [[ $1 != -- ]]; do
		begin+=("$1")
		shift
	done
	on "$node" "${begin[@]}" && nap "$time" && on "$node" "${@:2}"
}

# with_hook NAME ON-VALUE OFF-VALUE
with_hook() {
	local name=$1

	[[ $fabric != tcp ]] || name=tcp/$1
	for_a_while hook "$name" "$2" -- hook "$name" "$3"
}

fault_reset() { on "$node" rdsx-drive reset "$(addr2 "$fabric" "$node")"; }
fault_resets() { with_hook reset_one_in $((5 + RANDOM % 100)) 0; }
fault_loss() { for_a_while netem "$fabric" loss $((1 + RANDOM % 5))% -- netem "$fabric"; }
fault_outage() { for_a_while netem "$fabric" loss 100% -- netem "$fabric"; }
fault_device() { for_a_while lose_device "$fabric" -- regain_device "$fabric"; }
fault_address() { for_a_while lose_address "$fabric" -- regain_address "$fabric"; }
fault_module() { for_a_while lose_module "$fabric" -- regain_module; }
fault_sleep() { for_a_while pkill -STOP rdsx-stress -- pkill -CONT rdsx-stress; }
fault_hold() { with_hook hold_frames Y N && fault_reset; }

# With a rate, netem keeps packets in order. rxe breaks a READ if an ACK comes between its responses.
fault_delay() {
	local ordered=()

	[[ $fabric != roce ]] || ordered=(rate 100gbit)
	for_a_while netem "$fabric" delay 10ms 5ms "${ordered[@]}" -- netem "$fabric" "${ordered[@]}"
}

fault_handshakes() {
	for_a_while eval "hook fail_handshake_one_in 3 && hook reset_one_in 30" -- \
		eval "hook fail_handshake_one_in 0 && hook reset_one_in 0"
}

fault_budget() {
	for_a_while set_fabric "$fabric" max_recv_allocation 0 -- \
		set_fabric "$fabric" max_recv_allocation 40000
}

# TCP stays out of plain mode, in which a closing stream may lose datagrams.
fault_settings() {
	local settings=()

	if [[ $fabric == tcp ]]; then
		pick 0 65536 1048576 && settings+=(rds_tcp_sndbuf "$picked")
		pick 0 65536 1048576 && settings+=(rds_tcp_rcvbuf "$picked")
	else
		pick 4 5 8 128 600 && settings+=(max_recv_wr "$picked")
		pick 4 8 && settings+=(min_recv_wr "$picked")
		pick 4 7 64 && settings+=(max_send_wr "$picked")
		pick 4144 9001 32768 65536 && settings+=(frame_size "$picked")
		pick 0 1 1 1 && [[ $fabric == roce ]] && settings+=(negotiate "$picked")
	fi
	pick 65536 16777216
	on "$node" set_core max_overrun_bytes "$picked" &&
		on "$node" set_fabric "$fabric" "${settings[@]}" && fault_reset
}

# forget NODE ADDRESS: ends the link to an address that is gone for good, if it is still up.
forget() { on "$1" rdsx-info --reset "$2" &>/dev/null || :; }

# service add|delete NODE
service() { on "$2" ip address "$1" "$service/24" dev "$(netdev "$fabric")"; }

# move FROM TO: the peer hears the last datagrams of FROM, which gets no ACK for them.
move() {
	on "$peer" netem "$fabric" loss 100% && nap 0.5 && service delete "$1" &&
		on "$peer" netem "$fabric" && service add "$2" && on "$peer" ip neighbour flush to "$service"
}

# A service address goes between $node and node 3, and both send from it to the peer.
# It is lower or higher than the peer's, which decides who connects.
fault_move() {
	local service

	pick 50 200 && service=$(addr "$fabric" "$picked")
	# A plain link cannot tell one host from another.
	[[ $fabric != roce ]] || on_all set_fabric roce negotiate 1 || return
	service add "$node" && start_stream first steady "$node" "$service" "$peer" &&
		move "$node" 3 && start_stream second steady 3 "$service" "$peer" &&
		move 3 "$node" && stop_stream first &&
		move "$node" 3 && stop_stream second &&
		forget "$peer" "$service" && service delete 3
}

# with_paths COMMAND...: the load has a spare path meanwhile, on any of the second networks.
with_paths() {
	local second

	pick roce1 iwarp1 tcp1 && second=$picked
	# A plain link has no spares.
	on_all set_fabric roce negotiate 1 && on_all set_core failback_ms 500 &&
		load_hosts "$fabric" "$second" && fault_reset && await ready_to_move "$fabric" "$second" &&
		"$@" && load_hosts && await is path_count active "$second" -eq 0
}

# ready_to_move FROM TO
ready_to_move() {
	is path_count active "$1" -gt 0 && is path_count active "$2" -eq 0 && is path_count spares "$2" -gt 0
}

# The load must flow while the cut lasts. Half of the time the second path is then cut too.
cut_path() {
	local fault

	pick silence one-way carrier && fault=$picked
	strike "$fault" "$node" "$fabric" && load_flows && mend "$fault" "$node" "$fabric" || return
	((RANDOM % 2)) || return 0
	await is path_count active "$fabric" -gt 0 &&
		strike "$fault" "$peer" "$second" && load_flows && mend "$fault" "$peer" "$second"
}

drain_path() {
	on "$node" rdsx-path drain "$(addr2 "$fabric" "$node")" &&
		await is path_count active "$fabric" -eq 0 && load_flows &&
		on "$node" rdsx-path undrain "$(addr2 "$fabric" "$node")"
}

fault_cut() { with_paths cut_path; }
fault_drain() { with_paths drain_path; }

# leave_namespace NETWORK COMMAND...: runs it as the only process of a new network
# namespace. That has NETWORK.2, and a slow link to the veth "soak" here.
leave_namespace() {
	modprobe veth && unshare --net sh -ec "
		ip link add inner type veth peer name soak netns 1
		nsenter -t 1 -n ip address add $1.1/24 dev soak
		nsenter -t 1 -n ip link set soak up
		ip address add $1.2/24 dev inner
		ip link set inner up
		ip route add default via $1.1
		tc qdisc add dev inner root netem limit 100000 rate 500kbit
		exec \"\$@\"" sh "${@:2}"
}

# The veth goes only when the namespace does. Half of the time the link is also reset.
fault_namespace() {
	local network

	pick 10.77.0 198.19.0 && network=$picked
	new_stream burst "$node"
	on "$node" leave_namespace "$network" \
		rdsx-drive burst -T 2 -i "${STREAM[burst]}" "$network.2" "$(addr2 tcp "$node")" || return
	((RANDOM % 2)) || forget "$node" "$network.2"
	stream_ends burst namespace && await on "$node" test ! -e /sys/class/net/soak &&
		forget "$node" "$network.2"
}
