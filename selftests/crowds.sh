# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Crowds of dead peers, live peers and addresses, for tests and for tools/bench/scale.
# It needs faults.sh.

PATH+=:$RDSX_TOP/build/selftests/calls

# dead_addrs FABRIC absent|silent COUNT: a range for rdsx-drive. Nobody answers ARP for an
# absent address. A silent one lies behind node 2, which drops what it gets for it.
dead_addrs() {
	local third=0

	[[ $2 == absent ]] || third=128
	echo "$(by_fabric "$1" 10.11 10.12 10.13).$third.1+$3"
}

# route_dead add|delete FABRIC
route_dead() {
	local net dev

	net=$(by_fabric "$2" 10.11 10.12 10.13) && dev=$(netdev "$2") &&
		ip -batch - <<<"route $1 $net.0.0/17 dev $dev
			route $1 $net.128.0/17 via $(addr "$2" 2)"
}

# as_user UID PROGRAM...: for a job, which then is that program.
as_user() { exec setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }

has_connections() { (($(rdsx-info -n | wc -l) > $1)); }

# start_dead UID FABRIC absent|silent COUNT: the job "dead" of that user has a datagram queued
# for each address. It sends from the second address, so a reset of the first spares it.
start_dead() {
	start dead as_user "$1" rdsx-drive mesh -W 3600 -s 8 "$(addr2 "$2")" "$(dead_addrs "${@:2}")"
	wait_for "$PATIENCE" has_connections "$4"
}

stop_job() {
	kill "${JOBS[$1]}" || return
	wait "${JOBS[$1]}" || true
}

# echo_us OPTION... HERE THERE: the time of one echo.
echo_us() {
	local round

	round=$(rdsx-drive mesh -W "$PATIENCE" "$@") && echo "${round##* }"
}

# add_unrelated FIRST LAST: dummy netdevs of those numbers, with 1,000 addresses each.
add_unrelated() {
	awk -v first="$1" -v last="$2" 'BEGIN {
		for (dev = first; dev <= last; dev++) {
			print "link add unrelated" dev " up type dummy"
			for (i = 0; i < 1000; i++)
				printf "address add 10.%d.%d.%d/32 dev unrelated%d\n",
					100 + dev, i / 250, i % 250 + 1, dev
		}
	}' | ip -batch -
}
