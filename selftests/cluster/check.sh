#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Breaks each link of the chain. rdsx-info --check must name it, and the command
# that it prints must mend it, or show the culprit where no command can.
# kernels: 6.12
# cpus: 1
# timeout: 300
# shellcheck source=selftests/tools.sh disable=SC2317
. "$(dirname "$0")/../tools.sh"

ROCE=$(addr roce 2)

# Lets the cures' modprobe find our modules. Those that they need are loaded already.
install_modules() {
	local dir

	dir=/run/root/lib/modules/$(uname -r)
	[[ ! -e $dir/modules.dep ]] || return 0
	mkdir -p "$dir" && cp "$RDSX_RUN"/modules/rdsx{,_verbs,_ib,_iw,_tcp}.ko "$dir" &&
		touch "$dir"/modules.{order,builtin,builtin.modinfo} && depmod -b /run/root
}

test_modules() {
	check "conflict: the kernel's RDS loads" load_intree
	check "conflict" names conflict "kernel's own RDS" "$ROCE"
	check "conflict: the cure" run_cure
	check "modules: no transport" names modules "rxe0 needs rdsx_ib" "$ROCE"
	check "modules: the cure" mends --local "$(addr roce)"
	check "modules: the other transport" names modules "siw0 needs rdsx_iw"
	check "modules: the cure" mends

	unload_rdsx
	check "modules: no core" names modules "rdsx is not loaded"
	check "modules: the cure" run_cure

	# The kernel gives modprobe no environment.
	printf '#!/bin/sh\nexec %s -C /dev/null -d /run/root "$@"\n' "$(type -P modprobe)" >/run/modprobe
	chmod +x /run/modprobe
	echo /run/modprobe >/proc/sys/kernel/modprobe
	# With a fallback allowed, a bind loads TCP too.
	set_core tcp_fallback 0
	check "modules: a transport that a bind loads is no fault" is_whole
	set_core tcp_fallback 1
	echo >/proc/sys/kernel/modprobe
	check "modules: the check loaded no more than the devices need" test ! -d /sys/module/rdsx_tcp
}

all_links_are_ok() {
	gives 0 -- rdsx-info --check --json -W "$PATIENCE" "$ROCE" && on_host jq -se '
		last == {type: "result", broken: null, unknown: null} and
		[.[] | select(.status == "ok").link] == ["conflict", "modules", "devices", "addresses",
			"route", "listener", "keys", "handshake", "ping", "transport", "queues", "sockets",
			"paths", "resets"]
	' </run/stdout
}

test_peer() {
	local fabric peer

	for fabric in roce iwarp; do
		peer=$(addr $fabric 2)
		check "handshake: no $fabric at the peer" names handshake "listens" "$peer"
		check "handshake: the cure" mends "$peer"
	done
	# ARP then gives up on an address in 0.1 s, and not in 3.
	echo 30 >/proc/sys/net/ipv4/neigh/roce0/retrans_time_ms
	check "handshake: no such host" names handshake "no route" 192.0.2.9
	check "handshake: the command tries IP" cure_is 1 "ping -c 3 -I $(addr roce) 192.0.2.9"
	echo 1000 >/proc/sys/net/ipv4/neigh/roce0/retrans_time_ms

	check "all links, as JSON" all_links_are_ok
	check "IPv6" is_whole "$(addr6 roce 2)"
	check "an address of this host" is_whole "$(addr roce)"

	on 2 set_core max_connections 1
	check "handshake: refused" names handshake rejected --tos 4 "$ROCE"
	check "handshake: the command shows the limit" gives 0 "max_connections = 1" -- run_cure
	on 2 set_core max_connections 65536

	on 2 set_core ping_enable 0
	check "ping: turned off" names ping "does not answer" "$ROCE"
	check "ping: the cure" mends "$ROCE"

	on 2 netem roce loss 100%
	check "handshake: a silent peer" names handshake "" --tos 8 "$ROCE"
	on 2 netem roce
}

test_route() {
	check "route: none" names route "unreachable" 10.9.9.9
	ip route add unreachable "$(addr2 iwarp 2)"
	check "route: to a neighbour" names route "" "$(addr2 iwarp 2)"
	check "route: the cure" mends "$(addr2 iwarp 2)"
	ip route delete "$(addr2 iwarp 2)"
}

# evict [PEER]: follows the cure for a port that is taken.
evict() {
	check "listener: the command shows by whom" gives 0 "pid=${JOBS[squatter]}," -- run_cure
	kill "${JOBS[squatter]}"
	wait "${JOBS[squatter]}"
	check "listener: mended without it" wait_for 35 is_whole "$@"
}

test_listener() {
	lose_module iwarp
	squat "$(addr2 iwarp)" 18634
	load_rdsx
	check "listener: the port is taken" names listener "$(addr2 iwarp), port 18634"
	evict
}

# On an interface of its own, as rxe does not get over losing its link or addresses.
# The name must be quoted in a command.
test_interface() {
	local dev="x;'\$y" peer=10.7.0.1

	ip link add "$dev" type dummy && ip address add $peer/24 dev "$dev"
	check "devices: the interface is down" names devices "is down" 10.7.0.2
	check "devices: the cure" run_cure
	check "devices: no RDMA device" names devices "has no RDMA device" 10.7.0.2
	check "devices: the cure" mends $peer

	ip link set dev "$dev" carrier off
	check "devices: no carrier" wait_for 10 names_now devices "no carrier" 10.7.0.2
	ip link set dev "$dev" carrier on

	ip address delete $peer/24 dev "$dev"
	check "addresses: none on the device" wait_for 10 names_now addresses "no IPv4 address" 10.7.0.2
	cure=${cure/ADDRESS\/PREFIX/$peer/24}
	check "addresses: the cure" mends $peer
	check "addresses: not ours" names addresses "not an address of this host" --local 10.7.0.3

	rdma link delete "rxe_$dev"
	ip link delete "$dev"
}

test_no_devices() {
	rdma_del roce && rdma_del iwarp
	check "devices: none at all" names devices "this host has no RDMA device"
	capture rdsx-info --check --json >/dev/null
	check "the result, as JSON" \
		holds '.broken == "devices" and .where == "here" and (.command | test("^rdma link"))'
	rdma_add roce && rdma_add iwarp
}

# The peer has RDMA, and this host only TCP.
test_fallback() {
	local here warning="warning +transport +[^:]*fall back to tcp.*tcp_fallback"

	here=$(addr roce)
	check "fallback: a warning here" wait_for 10 gives 0 "$warning" -- rdsx-info --check -W "$PATIENCE" "$ROCE"
	check "fallback: ping warns here" gives 0 "its programs fall back to tcp, unless .*tcp_fallback" -- \
		rdsx-ping -c 1 -W "$PATIENCE" "$ROCE"
	check "fallback: ping says so there" gives 0 "fell back to tcp.*tcp_fallback" -- \
		on 2 rdsx-ping -c 1 -W "$PATIENCE" "$here"
	check "fallback: and so does the check" gives 0 "$warning" \
		"warning +paths +$here, tos 0, infiniband: 1 socket fell back to tcp" -- \
		on 2 rdsx-info --check -W "$PATIENCE" "$here"

	# A ping that gets no answer keeps its socket, with nothing queued.
	set_core ping_enable 0
	start ping on 2 rdsx-ping -c 1 -W "$PATIENCE" "$here"
	check "fallback: the connection is down, and no stall" soon gives 0 \
		"infiniband +down( +[0-9]+){2}( +-){3} +1"$'\n' "fallback: +1 socket fell back to tcp.*tcp_fallback" -- \
		on 2 rdsx-info -nd
	check "fallback: as JSON" gives 0 '"fallback":"tcp"[^}]*"stall":null[^}]*"fallback_sockets":1' -- \
		on 2 rdsx-info -d --json
	check "fallback: as a metric" gives 0 '_fallback_sockets\{[^}]*"infiniband"\} 1' -- on 2 rdsx-info --prometheus
	kill "${JOBS[ping]}"
	wait "${JOBS[ping]}"
	set_core ping_enable 1

	on 2 set_core tcp_fallback 0
	AT=2 check "fallback: forbidden" names handshake "requests cannot arrive: .*tcp_fallback is 0" "$here"
	check "fallback: the command is for this host" cure_is 1 "rdsx-info --check --local $here $ROCE"
	on 2 set_core tcp_fallback 1
	load_modules rdsx_verbs rdsx_ib
	check "fallback: with RDMA at both ends, it is over" \
		soon gives 0 "ok +transport +sockets use infiniband" -- rdsx-info --check -W "$PATIENCE" "$ROCE"
}

test_tcp() {
	local peer

	peer=$(addr tcp 2)
	on_all unload_rdsx && on_all load_modules rdsx
	WRAPPER='unshare -n' check "tcp: devices: another namespace" names devices "namespace"
	check "tcp: devices: the command loads TCP" cure_is 1 "modprobe rdsx_tcp"
	check "tcp: devices: not loaded" names devices "rdsx_tcp is not loaded" "$peer"
	check "tcp: devices: the cure" run_cure
	WRAPPER='unshare -n' check "tcp: addresses: none in a namespace" names addresses "no interface"
	check "tcp: handshake: not loaded at the peer" names handshake "listens" "$peer"
	check "tcp: handshake: the cure" mends "$peer"
	check "tcp: a warning where it stands in for RDMA" \
		gives 0 'warning +addresses .* by tcp, .*rdsx_ib is not loaded.*Nothing is broken' -- \
		rdsx-info --check -W "$PATIENCE" "$ROCE"

	on 2 load_modules rdsx_verbs rdsx_ib
	test_fallback

	unload rdsx_tcp
	squat "$(addr tcp)" 16385
	load_modules rdsx_tcp
	check "tcp: listener: the port is taken" names listener "port 16385" "$peer"
	evict "$peer"
}

check "modprobe can find the modules" on_all install_modules || finish
test_modules
test_peer
test_route
test_listener
test_interface
test_no_devices
test_tcp
check "all output of --json is JSON" all_json_parses
finish
