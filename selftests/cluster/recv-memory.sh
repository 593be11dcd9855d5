#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Unread datagrams are charged to their reader's cgroup, and stay under its limit and the host's.
# Node 1 reads, and node 2 sends.
# kernels: 6.12 6.1 7.3
# cpus: 1
# timeout: 500
# suite: long
# shellcheck source=selftests/tenant/tenant.sh disable=SC2317
. "$(dirname "$0")/../tenant/tenant.sh"

PATIENCE=150
MIB=$((1 << 20))
SIZE=4000
CGROUP=/run/cgroup/tenant
HOST_LIMIT=$((8 * MIB))

make_cgroup() {
	mkdir -p /run/cgroup && mount -t cgroup2 none /run/cgroup &&
		echo +memory >/run/cgroup/cgroup.subtree_control && mkdir $CGROUP
}

remove_cgroup() { wait_for 10 rmdir $CGROUP && umount /run/cgroup; }
in_cgroup() { echo $BASHPID >$CGROUP/cgroup.procs && exec "$@"; }

# cgroup_value FILE NAME
cgroup_value() { awk -v name="$2" '$1 == name { print $2 }' "$CGROUP/memory.$1"; }

# fill NAME PORT SOCKETS COUNT WRAPPER...: the job NAME has the sockets, and NAME.fill sends to them.
fill() {
	local options=(-W "$PATIENCE" -s "$SIZE" -p "$2" -P "$3" -n "$4")

	start_ready "$1" "${@:5}" rdsx-tenant unread "${options[@]}" -g /run/gate "$(addr "$fabric" 1)" &&
		start_ready "$1.fill" on 2 rdsx-tenant fill "${options[@]}" "$(addr "$fabric" 2)" \
			"$(addr "$fabric" 1)"
}

# taken NAME...: the bytes that were acknowledged for their sockets.
taken() {
	local name sum=0

	for name; do
		sum=$((sum + $(figure "$name.fill")))
	done
	echo $sum
}

all_arrive() { end_jobs "$@" "${@/%/.fill}"; }

# in_small_cgroup SOCKETS: it has 48 MiB for every 1,000, and they are offered 61 MiB.
in_small_cgroup() {
	local sock limit=$((48 * MIB * $1 / 1000))

	echo $limit >$CGROUP/memory.max
	check "$fabric: $1 sockets are offered more than their cgroup's limit" \
		fill many 6000 "$1" 16 in_cgroup || finish
	sock=$(cgroup_value stat sock)
	note "$fabric: $(($(taken many) / 1024)) KiB taken, $((sock / 1024)) KiB charged," \
		"$(($(<$CGROUP/memory.current) / 1024)) KiB in the cgroup, of $((limit / 1024))"
	check "$fabric: they take a part" between "$(taken many)" $((limit / 6)) $((limit * 5 / 8))
	check "$fabric: which is charged" between "$sock" "$(taken many)" $((limit * 3 / 4))
	check "$fabric: a reader outside goes on" stream "$fabric" 2 1 -n 200 -s 6K
	check "$fabric: all arrives once they read" all_arrive many
	check "$fabric: nothing was killed" is cgroup_value events oom_kill -eq 0
	check "$fabric: the charge returns to zero" wait_for 10 is cgroup_value stat sock -eq 0
}

# One datagram for each socket would already pass the cgroup's limit.
long_datagrams() {
	local SIZE=65536 limit=$((8 * MIB)) status=0

	echo $limit >$CGROUP/memory.max && fill long 6000 150 1 in_cgroup || return
	between "$(cgroup_value stat sock)" $((limit / 6)) $((limit * 3 / 4)) || status=1
	all_arrive long && return $status
}

close_unread() {
	fill few 6000 10 16 in_cgroup && succeeds few.fill &&
		wait_for 10 is cgroup_value stat sock -ge "$(taken few)" && kill "${JOBS[few]}" &&
		wait_for 10 is cgroup_value stat sock -eq 0
}

# Each greedy user is offered more than the host's limit, within its sockets' own limits.
greedy() { fill "user$1" $((6000 + 100 * $1)) 100 24 as_user $((1000 + $1)); }

under_host_limit() {
	local first

	check "$fabric: a user's sockets are offered more than max_recv_bytes" greedy 1 || finish
	first=$(taken user1)
	check "$fabric: they take a share" between "$first" $((HOST_LIMIT / 8)) $((HOST_LIMIT * 3 / 4))
	check "$fabric: another user's socket is offered a little" fill modest 7000 1 24 as_user 1009
	check "$fabric: and takes it all" is taken modest -eq $((24 * SIZE))
	check "$fabric: three more users are offered too much" eval 'greedy 2 && greedy 3 && greedy 4'
	note "$fabric: of $HOST_LIMIT bytes, the first user has $first and all have $(taken user{1..4} modest)"
	# A socket with an empty queue takes a datagram in any case.
	check "$fabric: together they keep to the limit" \
		is taken user{1..4} modest -le $((HOST_LIMIT + 400 * SIZE))
	check "$fabric: a reader goes on" stream "$fabric" 2 1 -n 200 -s 6K
	check "$fabric: all arrives once they read" all_arrive user{1..4} modest
	check "$fabric: the first user's share is then whole again" \
		eval "greedy 1 && is taken user1 -ge $((first * 9 / 10)) && all_arrive user1"
}

# in_namespace FROM TO UNSHARE...: both ends are in a new network namespace.
in_namespace() {
	local shape="-W $PATIENCE -s $SIZE -P 100 -n 24"

	start_ready inside "${@:3}" sh -ec "
		ip link set lo up
		ip address add 10.9.0.1/24 dev lo
		[ $1 = $2 ] || echo 0 >/proc/sys/net/rds/tcp_loopback
		rdsx-tenant unread $shape -g /run/gate $2 | {
			read -r _ && rdsx-tenant fill $shape $1 $2 && grep ^received
		}" || return
	between "$(figure inside)" $((HOST_LIMIT / 8)) $HOST_LIMIT
	set -- $?
	end_jobs inside && return "$1"
}

with_tcp
check "the modules load" fresh_rdsx || finish
check "there is a memory cgroup" make_cgroup || finish
for fabric in roce iwarp tcp; do
	in_small_cgroup "$(by_fabric $fabric 200 200 1000)"
done
check "long datagrams keep to the bound too, and then arrive" long_datagrams
check "closing unread sockets returns their charge" close_unread
check "the cgroup can be removed" remove_cgroup

check "the host's limit is lowered" set_core max_recv_bytes $HOST_LIMIT
under_host_limit
check "it holds in a new network namespace" in_namespace 10.9.0.2 10.9.0.1 unshare --net
check "and in a user's own, over loopback" \
	in_namespace 127.0.0.1 127.0.0.1 as_user 1001 unshare --map-root-user --net
finish
