#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Node 1 has RDMA and node 2 only TCP, with no hosts file. On RoCE node 2 has no device, so
# an attempt meets silence; on iWARP it is refused. Older peers also keep to one link when
# node 1 has lanes or lists them.
# before: selftests/release/build
# kernels: 6.12 debug
# timeout: 200
# shellcheck source=selftests/tenant/tenant.sh disable=SC2317
. "$(dirname "$0")/../tenant/tenant.sh"
# shellcheck source=selftests/release/release.sh
. "$RDSX_TOP/selftests/release/release.sh"

PATH+=:$RDSX_TOP/build/selftests/transfers
export OLD=$RELEASE_DIR/$RDSX_KERNEL

load_release() {
	local module

	for module; do
		busybox insmod "$OLD/$module.ko" || return
	done
}

# mixed COMMAND...: that loads node 2's modules.
mixed() { on_all wait_for 20 unload_any && load_rdsx && on 2 "$@" && dmesg -C; }

# falls_back COMMAND...: it succeeds, and has had a socket moved. Each case takes a pair of
# addresses that has not fallen back yet. With its second address, node 1 has the higher.
falls_back() {
	local before

	before=$(counter conn_fallback) && "$@" && is counter conn_fallback -gt "$before"
}

# numbered SENDER HERE THERE OPTION...: a command of rdsx-drive, whose sink must get it all.
numbered() {
	start_ready sink on 2 rdsx-drive sink -W "$PATIENCE" "${@:4}" "$3" &&
		"$1" "${@:4}" "$2" "$3" && succeeds sink
}

source_waits() { rdsx-drive source -W "$PATIENCE" "$@"; }
source_exits() { [[ $(rdsx-drive source -W 1ms "$@" 2>&1) == *"never acknowledged"* ]]; }
flood() { rdsx-drive flood -W "$PATIENCE" "$@"; }

# whoever_speaks_first PEER
whoever_speaks_first() {
	local load=(falls_back stress -c 10 -s 0-20K)

	check "$1: the host with RDMA speaks first" "${load[@]}" "$(addr roce 1)/send" "$(addr roce 2)/recv"
	check "$1: the other speaks first" "${load[@]}" "$(addr2 iwarp 1)/recv" "$(addr iwarp 2)/send"
	check "$1: both speak at once" "${load[@]}" -S 2 -R 2 "$(addr iwarp 1)" "$(addr iwarp 2)"
}

fallen_sockets() {
	rdsx-info -d --json "$1" | grep -oP '"fallback_sockets":\K[0-9]+' | awk '{ n += $1 } END { print n + 0 }'
}

operates() {
	local before

	before=$(counter send_cpu_transfer) && stress "$@" "$(addr roce 1)" "$(addr roce 2)" &&
		is counter send_cpu_transfer -gt "$before"
}

lacks_transfers() {
	rdsx-transfers trespass -W "$PATIENCE" -c 1 -s 64 "$(addr roce 1)" "$(addr roce 2)" |
		tee /dev/stderr | grep -qx 'statuses 4 4 4 4 4 4'
}

hears_of_silence() {
	on 2 netem roce loss 100% && set_core unreachable_delay_ms 500 && told "$PATIENCE" unreachable monitor
	set -- $?
	set_core unreachable_delay_ms 3000 && on 2 netem roce && end_jobs monitor && return "$1"
}

# pings_within SECONDS: on a pair of addresses that is used for nothing else.
pings_within() { rdsx-ping -q -c 1 -W "$1" -I "$(addr2 iwarp 1)" "$(addr2 iwarp 2)"; }

forbidden() {
	local before

	before=$(counter conn_fallback) && set_core tcp_fallback 0 && fails pings_within 1 &&
		is counter conn_fallback -eq "$before"
	set -- $?
	set_core tcp_fallback 1 && return "$1"
}

# The stream's socket has chosen RoCE. The traffic's have not, and share its connection.
start_chosen() {
	on_all rm -f /run/gate &&
		start_ready collect on 2 rdsx-drive collect -T "$(transport tcp)" -g /run/gate "$(addr roce 2)" &&
		start steady rdsx-drive steady -T "$(transport roce)" -g /run/gate "$(addr roce 1)" "$(addr roce 2)"
}

chosen_stays() { start_chosen && start_traffic roce -d 16 && flows 50 && nap 0.5 && fails printed collect begin; }

# sent_on TRANSPORT: the datagrams that the connection of the RoCE addresses has numbered.
sent_on() {
	[[ $(rdsx-info -n) =~ $(addr roce 1)\ +$(addr roce 2)\ +0\ +$1\ +up\ +([0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}

# Node 2's sockets stay on TCP, so what node 1 receives says nothing about its own.
all_return() {
	local rdma tcp

	is fallen_sockets "$(addr roce 2)" -gt 0 && on 2 rdma_add roce && on 2 load_rdsx &&
		wait_for "$PATIENCE" is fallen_sockets "$(addr roce 2)" -eq 0 &&
		rdma=$(sent_on infiniband) && tcp=$(sent_on tcp) &&
		wait_for "$PATIENCE" is sent_on infiniband -ge $((rdma + 100)) && is sent_on tcp -eq "$tcp"
}

chosen_arrives() {
	end_jobs steady && on 2 touch /run/gate && succeeds collect && printed collect begin
}

# On so slow a link the socket is always inside a datagram, which has been cut into segments.
segmented_returns() {
	local status=0

	set_core fair_queueing 1 && netem iwarp rate 2mbps && start_traffic iwarp -s 512K -d 4 &&
		wait_for "$PATIENCE" is counter send_segments -ge 50 &&
		is fallen_sockets "$(addr iwarp 2)" -gt 0 && on 2 load_rdsx &&
		wait_for 20 is fallen_sockets "$(addr iwarp 2)" -eq 0 || status=1
	netem iwarp && stop_traffic iwarp && return $status
}

# Each ping has a socket that lasts until its reply. The loss keeps some in flight on TCP, which
# the restarted peer cannot have.
outlives_tcp() {
	local here there

	here=$(addr iwarp 1) there=$(addr iwarp 2)
	start ping rdsx-ping -i 0.1 -W "$PATIENCE" -I "$here" "$there"
	wait_for "$PATIENCE" is counter recv_delivered -gt 0 && netem iwarp loss 100% &&
		wait_for "$PATIENCE" is fallen_sockets "$there" -gt 0 && on 2 unload_rdsx &&
		netem iwarp && on 2 load_modules rdsx rdsx_verbs rdsx_iw &&
		wait_for "$PATIENCE" is fallen_sockets "$there" -eq 0 && flows 3
	set -- $?
	netem iwarp
	kill "${JOBS[ping]}"
	wait "${JOBS[ping]}"
	return "$1"
}

lanes_fall_back() {
	set_core lanes 4 && falls_back stress -S 4 -c 5 "$(addr2 iwarp 1)/send" "$(addr2 iwarp 2)/recv"
	set -- $?
	set_core lanes 1 && return "$1"
}

links_to() { rdsx-info -d --json "$1" | grep -o '"state":"up"' | wc -l; }

no_spares() {
	local paths

	paths=$(rdsx-path show --json) && echo "$paths" &&
		[[ $paths == *'"spares":0'* && $paths != *'"spares":'[1-9]* ]]
}

# one_link FABRIC addr|addr2: eight sockets of node 1 talk to node 2. The ping settles who
# connects, so that no reset can come of both doing so.
one_link() {
	local here there resets

	here=$("$2" "$1" 1) there=$("$2" "$1" 2)
	resets=$(counter conn_reset) && rdsx-ping -q -c 1 -W "$PATIENCE" -I "$here" "$there" &&
		stress -S 8 -c 5 -s 0-8K "$here/send" "$there/recv" && is counter conn_reset -eq "$resets" &&
		is links_to "$there" -eq 1
}

# keeps_one_link PEER FABRIC...: without fallback, which after a slow handshake leaves a TCP link.
keeps_one_link() {
	local fabric node

	set_core tcp_fallback 0
	for node in 1 2; do
		echo "$(addr roce $node) $(addr tcp $node)"
	done >/run/hosts
	for fabric in "${@:2}"; do
		set_core lanes 4
		check "$1: $fabric: four lanes fold into one link" one_link "$fabric" addr2
		set_core lanes 1
		rdsx-path load /run/hosts
		check "$1: $fabric: a listed peer keeps one link" one_link "$fabric" addr
		check "$1: $fabric: and gets no spare" no_spares
	done
}

with_tcp
on 2 rdma_del roce
check "the modules load" mixed load_modules rdsx rdsx_tcp || finish
start monitor rdsx-tenant monitor -W "$PATIENCE" -g /run/gate "$(addr2 roce 1)" "$(addr2 roce 2)"
check "a socket monitors the peer" all_ready monitor
check "its connection shows that it has fallen back" \
	wait_for "$PATIENCE" is fallen_sockets "$(addr2 roce 2)" -eq 1
check "so does the counter" wait_for 5 is counter conn_fallback -eq 1
check "and the log" wait_for 5 eval "dmesg | grep '$(addr2 roce 2) has no .*falling back to TCP'"
whoever_speaks_first rdsx
check "a program sends and exits" \
	falls_back numbered source_exits "$(addr2 roce 1)" "$(addr roce 2)" -n 20 -s 1K
check "many datagrams keep their order" \
	falls_back numbered source_waits "$(addr roce 1)" "$(addr2 roce 2)" -n 1000 -t 3
check "a cancel drops only what came before it" \
	falls_back numbered flood "$(addr iwarp 1)" "$(addr2 iwarp 2)" -n 24 -c
check "READs and WRITEs work both ways" operates -m mixed -D 1-64K -c 6
check "and so do atomics" operates -m atomic -c 6
check "tcp_fallback=0 forbids it" forbidden
check "and 1 allows it again" falls_back pings_within "$PATIENCE"
check "the monitor has heard nothing" told 0 '' monitor
check "but it hears when the peer falls silent" hears_of_silence
check "a socket that has chosen its transport stays" chosen_stays
check "the others return when the peer gains RDMA" all_return
check "they lost nothing" stop_traffic roce
check "nor did the one that stayed" chosen_arrives
check "no rule was broken" is total counter conn_protocol_error -eq 0

check "the peer has only TCP again" mixed load_modules rdsx rdsx_tcp || finish
check "with fair queueing, a socket returns from inside a long datagram" segmented_returns
check "the peer has only TCP once more" mixed load_modules rdsx rdsx_tcp || finish
check "a socket returns when the peer comes back with RDMA alone" outlives_tcp

check "release $RELEASE: the modules load" mixed load_release rdsx rdsx_tcp || finish
whoever_speaks_first "release $RELEASE"
check "release $RELEASE: an RDMA operation ends with status 4" lacks_transfers
check "release $RELEASE: it loads with RDMA" mixed load_from "$OLD" || finish
keeps_one_link "release $RELEASE" roce tcp

# The kernel's RDS sets off lockdep.
[[ $RDSX_KERNEL != debug ]] || finish
check "the kernel's RDS: it loads with TCP" mixed modprobe rds_tcp || finish
whoever_speaks_first "the kernel's RDS"
check "the kernel's RDS: an RDMA operation ends with status 4" lacks_transfers
check "the kernel's RDS: sockets of all lanes reach it" lanes_fall_back
keeps_one_link "the kernel's RDS" tcp
check "the kernel's RDS: it loads with RDMA" mixed modprobe rds_rdma || finish
keeps_one_link "the kernel's RDS" roce
finish
