#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# No user, namespace or dead peer uses up the connections or the orphan memory of the rest.
# cpus: 1
# shellcheck source=selftests/tenant/tenant.sh disable=SC2317
. "$(dirname "$0")/../tenant/tenant.sh"

[[ $RDSX_KERNEL == debug ]] || PATIENCE=20
CONNECTIONS=64
SIZE=32768
ORPHANS=128 # so many datagrams make max_orphan_bytes
HERE=$(addr tcp 1) PEER=$(addr tcp 2)
SILENT=10.9.0.1 # and those after it

in_namespace() {
	unshare "$1" sh -ec "ip -batch - <<-EOF
		link add silent up type dummy
		address add $HERE/32 dev silent
		route add default dev silent
		EOF
		exec \"\$@\"" sh "${@:2}"
}

# connects JOB FIRST-ADDRESS LOWEST HIGHEST WRAPPER...: it gets so many, and then ENOSPC.
connects() {
	start_ready "$1" "${@:5}" rdsx-tenant connect -n 200 -g /run/gate "$HERE" "$2" &&
		between "$(figure "$1")" "$3" "$4"
}

# own_namespace UID COMMAND...
own_namespace() {
	as_user "$1" bash -c "HERE=$HERE; $(declare -f in_namespace)"$'\nin_namespace -rn "$@"' bash "${@:2}"
}

user_streams() {
	start_ready sink on 2 rdsx-drive sink -n 20 -W "$PATIENCE" "$2" &&
		as_user "$1" rdsx-drive source -n 20 -W "$PATIENCE" "$HERE" "$2" && succeeds sink
}

share_is_whole() {
	rm -f /run/gate && connects again 10.9.1.1 $((CONNECTIONS / 2 - 2)) $((CONNECTIONS / 2)) as_user 1001
	set -- $?
	end_jobs again && return "$1"
}

share_connections() {
	local half=$((CONNECTIONS / 2))

	set_core max_connections $CONNECTIONS
	check "a user gets half of max_connections, and then ENOSPC" \
		connects first 10.9.1.1 $((half - 1)) $half as_user 1001
	check "a namespace of its own gives it no more" connects own $SILENT 0 1 own_namespace 1001
	check "another user's namespace gets half of the rest" \
		connects other $SILENT $((half / 2 - 1)) $((half / 2)) own_namespace 1002
	check "and root's new namespace half of what they leave" \
		connects root $SILENT $((half / 4 - 1)) $((half / 4)) in_namespace -n
	check "a third user reaches a live peer" user_streams 1003 "$PEER"
	check "and a peer reaches us" on 2 rdsx-ping -q -c 1 -W "$PATIENCE" "$(addr2 tcp 1)"
	check "they all close" end_jobs first own other root
	check "and the first user's share is whole again" wait_for 20 share_is_whole
	set_core max_connections 65536
}

# orphans UID PEER PORT LOWEST HIGHEST: sets $accepted.
orphans() {
	accepted=$(as_user "$1" rdsx-tenant orphans -n $((2 * ORPHANS)) -s $SIZE -p "$3" "$HERE" "$2") &&
		between "$accepted" "$4" "$5"
}

# expect PORT COUNT: a sink on node 2.
expect() { start_ready "sink.$1" on 2 rdsx-drive sink -W "$PATIENCE" -s $SIZE -p "$1" -n "$2" "$PEER"; }

peer_returns() {
	expect 6001 "$1" && expect 6002 "$2" && netem tcp && succeeds sink.6001 && succeeds sink.6002
}

many_dead_peers() {
	local i sum=0

	for i in {1..8}; do
		orphans 1001 "10.9.2.$i" 6001 0 $((ORPHANS / 2)) || return
		sum=$((sum + accepted))
	done
	between $sum $((ORPHANS / 8)) $((ORPHANS / 2 + 1))
}

share_orphans() {
	local first accepted live

	live=$(addr2 tcp 1)
	set_core max_orphan_bytes $((ORPHANS * SIZE)) orphan_timeout_ms 600000
	netem tcp loss 100%
	check "a loop of send and close to a dead peer ends with ENOSPC" \
		orphans 1001 "$PEER" 6001 $((ORPHANS / 8)) $((ORPHANS / 2 + 1))
	first=$accepted
	check "that user still reaches a live peer" orphans 1001 "$live" 6003 $((ORPHANS / 8)) $((2 * ORPHANS))
	check "another user still queues for the dead one" \
		orphans 1002 "$PEER" 6002 $((ORPHANS / 16)) $((ORPHANS / 2 + 1))
	note "of $ORPHANS datagrams, the first user left $first and the second $accepted"
	check "the peer returns, and gets all that was accepted" peer_returns "$first" "$accepted"
	check "eight dead peers give the first user its share again, and no more" many_dead_peers
	check "a namespace of its own gives it no more" is own_namespace 1001 \
		rdsx-tenant orphans -n $ORPHANS -s $SIZE "$HERE" $SILENT -le 1
	check "nor do they keep it from a live peer" user_streams 1001 "$PEER"
	check "no orphan was dropped" is counter send_drop_closed -eq 0
}

with_tcp
without_fallback
check "the modules load" fresh_rdsx || finish
ip -batch - <<<"link add silent up type dummy
	route add 10.9.0.0/16 dev silent"
share_connections
share_orphans
ip link delete silent
finish
