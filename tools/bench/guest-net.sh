# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The networks of tools/bench/guest, and running rdsx-load across them.

NEAR=10.9.0.1 FAR=10.9.0.2
TIPC_ETHERTYPE=0x88ca

# Within one namespace, RDS would leave TCP out.
add_far_namespace() {
	local mtu=$RDSX_BENCH_MTU

	modprobe veth && ip netns add far &&
		ip link add near mtu "$mtu" up type veth peer name far mtu "$mtu" netns far &&
		ip address add $NEAR/24 dev near && ip -n far address add $FAR/24 dev far &&
		ip -n far link set far up
}

# TIPC bypasses the bearer if word 13 of a discovery message shows that its sender is a
# namespace of the same kernel. This filter clears that word.
# hide_namespace NETDEV [TC-OPTION...]
hide_namespace() {
	tc "${@:2}" qdisc add dev "$1" clsact &&
		tc "${@:2}" filter add dev "$1" egress protocol $TIPC_ETHERTYPE \
			u32 match u8 0x5a 0xfe at 0 action pedit munge offset 52 u32 set 0
}

# tipc_join NAME NETDEV [WRAPPER...]
tipc_join() {
	"${@:3}" tipc node set identity "$1" && "${@:3}" tipc bearer enable media eth device "$2"
}

# shellcheck disable=SC2317
tipc_linked() { tipc link list | grep -v broadcast | grep -q ': up'; }

# On this node.
# shellcheck disable=SC2317
tipc_up() {
	modprobe tipc || return
	if [[ $1 ]]; then
		modprobe -a sch_ingress cls_u32 act_pedit && hide_namespace near && hide_namespace far -n far &&
			tipc_join near near && tipc_join far far ip netns exec far && wait_for 30 tipc_linked
	elif ((NODES > 1)); then
		tipc_join "node$NODE" tcp0 && wait_for 30 tipc_linked
	fi
}

# The filters and TIPC's timers would add to the next subject's count.
# Only a new module takes a new identity.
tipc_down() {
	[[ $veth ]] || return 0
	tipc bearer disable media eth device near && ip netns exec far tipc bearer disable media eth device far &&
		tc qdisc delete dev near clsact && tc -n far qdisc delete dev far clsact && rmmod tipc
}

# run_across_veth SUBJECT [WRAPPER...]: fails if the load found a way around the veth pair.
run_across_veth() {
	local sent=/sys/class/net/near/statistics/tx_bytes before output

	# The kernel's RDS can leave the first datagram of a new connection unanswered.
	[[ $1 == @(tcp|tipc*) ]] || wait_for 60 rdsx-ping -q -c 1 -W 2 -I $NEAR $FAR >/dev/null || return
	before=$(<$sent)
	ip netns exec far rdsx-load --serve $FAR &
	wait_for 10 eval "ss -N far -Hltn src $FAR | grep -q ." &&
		output=$("${@:2}" rdsx-load "${options[@]}" $NEAR $FAR) && wait $! || return
	echo "$output"
	[[ $output =~ datagrams\ ([0-9]+) ]] && (($(<$sent) - before >= 16 * BASH_REMATCH[1])) && return
	echo "$1 did not use the veth pair" >&2
	return 1
}

# run_program SUBJECT [WRAPPER...]: runs rdsx-load with $options.
run_program() {
	if ((NODES > 1)); then
		on 2 rdsx-load --serve "$(addr "$fabric" 2)" &
		"${@:2}" rdsx-load "${options[@]}" "$(addr "$fabric" 1)" "$(addr "$fabric" 2)" && wait $!
	elif [[ $veth ]]; then
		run_across_veth "$@"
	else
		"${@:2}" rdsx-load "${options[@]}" --both "$(addr "$fabric")" "$(addr2 "$fabric")"
	fi
}
