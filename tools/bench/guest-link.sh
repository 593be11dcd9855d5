# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# A link for $fabric with both ends in one guest, which netem shapes by $RDSX_BENCH_LINK.

# The kernel would deliver between its own addresses without the link. So the rule
# for local addresses moves behind those that add_end makes.
prepare_routing() {
	modprobe veth && ip rule add pref 100 lookup local && ip rule delete pref 0 &&
		sysctl -qw net.ipv4.conf.all.accept_local=1 net.ipv4.conf.all.arp_ignore=1
}

# add_end NETDEV TABLE OTHER-END ADDRESS...
add_end() {
	local address selector

	for address in "${@:4}"; do
		ip address add "$address/32" dev "$1" || return
	done
	# A real link carries packets one at a time, not a whole GSO buffer.
	ip link set "$1" mtu 9000 gso_max_segs 1 up && ip route add "$3" dev "$1" table "$2" || return
	# The first selector is for packets. The second is for the RDMA CM, which checks the way
	# back to a request's source.
	for selector in "iif lo" "oif $1"; do
		# shellcheck disable=SC2086
		ip rule add pref 10 $selector to "$3" lookup "$2" || return
	done
	# shellcheck disable=SC2086
	tc qdisc add dev "$1" root netem limit 100000 $RDSX_BENCH_LINK || return
	[[ $fabric == tcp ]] || rdma link add "$1" type "$(by_fabric "$fabric" rxe siw)" netdev "$1"
}

# Sets $near and $far.
add_link() {
	local n

	n=$(by_fabric "$fabric" 1 2 3)
	near=10.$n.1.1 far=10.$n.2.1
	ip link add "near$n" type veth peer name "far$n" &&
		add_end "near$n" "${n}1" "10.$n.2.0/24" "$near" "10.$n.1.2" &&
		add_end "far$n" "${n}2" "10.$n.1.0/24" "$far"
}
