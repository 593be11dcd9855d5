#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Addresses that are new, on a VLAN, in a VRF, behind NAT, or of no concern to RDMA.
# shellcheck source=selftests/faults.sh
. "$(dirname "$0")/../faults.sh"
# shellcheck source=selftests/bind/bind.sh
. "$RDSX_TOP/selftests/bind/bind.sh"

# The VLAN gets the link-local address of its parent.
add_vlan() {
	ip -batch - <<<"link add link $1 name vlan7 up type vlan id 7
		address add fe80::$NODE/64 dev $1 nodad
		address add fe80::$NODE/64 dev vlan7 nodad"
}

delete_vlan() {
	ip -batch - <<<"link delete vlan7
		address delete fe80::$NODE/64 dev $1"
}

link_local_traffic() { stress -c 3 -s 100 "fe80::1%$1" "fe80::2%$1"; }

listens_on() { rdma resource show cm_id | grep LISTEN | grep -F " $1:"; }

# No socket is bound to the address, so only the kernel's events can bring its listener about.
new_vlan_listens() {
	ip -batch - <<<"link add link $(netdev "$1") name vlan8 up type vlan id 8
		address add 10.9.0.1/24 dev vlan8" || return
	wait_for 10 listens_on 10.9.0.1
	set -- $?
	ip link delete vlan8 && wait_for 10 fails listens_on 10.9.0.1 && return "$1"
}

# Each try to listen on an address destroys a CM ID if it fails. The listener of the last
# address shows that the tries have begun.
tries_after_flap() {
	local tracing=/sys/kernel/tracing event=events/rdma_cma/cm_id_destroy/enable i

	: >$tracing/trace && echo 1 >$tracing/$event || return
	{
		echo "link add unrelated up type dummy"
		for ((i = 1; i <= 200; i++)); do
			echo "address add 10.10.0.$i/32 dev unrelated"
		done
		echo $'link set unrelated down\nlink set unrelated up'
		echo "address add 10.9.1.1/32 dev iwarp0"
	} | ip -batch - && wait_for 10 listens_on 10.9.1.1 >/dev/null && grep -c cm_id_destroy $tracing/trace
	echo 0 >$tracing/$event
	ip -batch - <<<$'link delete unrelated\naddress delete 10.9.1.1/32 dev iwarp0'
}

add_vrf() {
	ip -batch - <<<"link add blue up type vrf table 7
		link add inside up master blue type dummy
		address add 10.7.0.1/24 dev inside
		address add $(addr tcp)/32 dev inside
		address add 2001:db8:7::1/64 dev inside nodad
		address add fe80::7/64 dev inside nodad"
}

blames_vrf() { dmesg -C && binds EADDRNOTAVAIL "$@" && dmesg | grep 'cannot bind.*VRF'; }

# add_nat FABRIC PRIVATE PUBLIC: peers see this node's private address as the public one.
add_nat() {
	local dev

	dev=$(netdev "$1")
	ip address add "$2/32" dev "$dev" && tc -batch - <<<"qdisc add dev $dev clsact
		filter add dev $dev ingress protocol ip u32 match ip dst $3 action nat ingress $3 $2
		filter add dev $dev egress protocol ip u32 match ip src $2 action nat egress $2 $3"
}

delete_nat() { tc qdisc delete dev "$(netdev "$1")" clsact && ip address delete "$2/32" dev "$(netdev "$1")"; }

# blames_nat FROM TO: in the last reason of that connection.
blames_nat() { rdsx-info -d | sed -n "/^$1 -> $2 /,/ resets:/p" | grep 'last reason:.*NAT'; }

# fails_quietly NODE FROM TO: for one datagram, which stays behind as an orphan.
fails_quietly() {
	local attempts

	on "$1" set_core orphan_timeout_ms 30000 || return
	! on "$1" rdsx-drive source -W 300ms "$2" "$3" && wait_for 10 on "$1" blames_nat "$2" "$3" &&
		attempts=$(total counter conn_attempt_failed) && nap 1 &&
		is total counter conn_attempt_failed -le $((attempts + 4)) &&
		on "$1" set_core orphan_timeout_ms 0
}

# always_rejected FROM TO: the flush of a rejected QP races with the CM's event in each attempt.
always_rejected() {
	local tracing=/sys/kernel/tracing event=events/rdsx/rdsx_state/enable attempts status

	attempts=$(counter conn_attempt_failed) && : >$tracing/trace && echo 1 >$tracing/$event &&
		set_core orphan_timeout_ms 300000 reconnect_max_delay_ms 10 || return
	! rdsx-drive source -W 50ms "$1" "$2" &&
		wait_for "$PATIENCE" is counter conn_attempt_failed -ge $((attempts + 20)) >/dev/null
	status=$?
	echo 0 >$tracing/$event
	((status == 0)) && grep -q "$1 .*state=down.*NAT" $tracing/trace &&
		! grep "$1 .*state=down" $tracing/trace | grep -v 'NAT\|rejected by the peer'
}

with_tcp
without_fallback
check "the modules load" fresh_rdsx || finish
on_all modprobe -a 8021q vrf sch_ingress cls_u32 act_nat

check "a bind just after the address was added gets RoCE" binds 0 -a roce0:1 10.6.0.{1..20}
ip address delete 10.6.0.20/8 dev roce0

for fabric in iwarp tcp; do
	dev=$(netdev $fabric)
	check "$fabric: a VLAN" on_all add_vlan "$dev" || continue
	check "$fabric: link-local datagrams reach the VLAN's sockets" link_local_traffic vlan7
	check "$fabric: and the parent's" link_local_traffic "$dev"
	on_all delete_vlan "$dev"
done

check "roce: a new VLAN's address gets a listener, and loses it" new_vlan_listens roce
check "iwarp: so does one there" new_vlan_listens iwarp
check "200 addresses of a netdev without RDMA are not tried" is tries_after_flap -lt 100

check "a VRF" add_vrf
check "a bind in it names the cause" blames_vrf 10.7.0.1
check "so does one with SO_BINDTODEVICE" blames_vrf -d blue 10.7.0.1 "$(addr tcp)"
check "and one with IPv6" blames_vrf 2001:db8:7::1 fe80::7%inside
check "an address that is also outside it binds there" binds 2 "$(addr tcp)"
ip -batch - <<<$'link delete inside\nlink delete blue'

check "NAT that has each host take itself for the lower" on 2 add_nat tcp 10.8.0.2 "$(addr2 tcp 2)"
check "a send from behind it fails, by name and quietly" fails_quietly 2 10.8.0.2 "$(addr tcp 1)"
check "the other host logs the cause once" is eval "dmesg | grep -c 'refused.*NAT'" -eq 1
check "and has no connection to retry" eval "! rdsx-info -n | grep -F $(addr2 tcp 2)"
on 2 delete_nat tcp 10.8.0.2

check "NAT that has each take itself for the higher" on 2 add_nat tcp 203.0.113.202 "$(addr tcp 2)"
check "a send to it fails, by name and quietly" fails_quietly 1 "$(addr2 tcp 1)" "$(addr tcp 2)"
check "where they agree on the order, a ping is answered" pings tcp 1 2
on 2 delete_nat tcp 203.0.113.202

check "NAT on iWARP" on 2 add_nat iwarp 10.8.0.3 "$(addr2 iwarp 2)"
# siw does not read a rejection that comes together with its FIN, so netem keeps the two apart.
netem iwarp delay 10ms rate 100kbit
check "a send fails, by name and quietly" fails_quietly 2 10.8.0.3 "$(addr iwarp 1)"
check "no attempt is taken for a disconnect" on 2 always_rejected 10.8.0.3 "$(addr iwarp 1)"
netem iwarp
on 2 unload_rdsx
on 2 delete_nat iwarp 10.8.0.3
finish
