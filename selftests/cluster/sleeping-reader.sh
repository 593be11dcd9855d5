#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Many sockets of node 2 flood a reader on node 1 that has stopped. Other traffic on the
# connection goes on, the reader's memory keeps to its bound, and nothing is lost.
# bad-peer.sh has the sender that ignores the congestion map.
# kernels: 6.12 debug
# timeout: 900
# suite: long
# shellcheck source=selftests/drive/flood.sh disable=SC2317
. "$(dirname "$0")/../drive/flood.sh"

KIB=1024 MIB=$((1024 * 1024))
DEFAULT_LIMIT=$(($(</proc/sys/net/core/rmem_default) / 2))
# The kernel's figure also has the link's receive buffers, and what the test's programs use.
SLACK=$((12 * MIB))

kernel_growth() { echo $((($(kernel_kib) - kernel_before) * KIB)); }

# The stream lasts through all cases of a fabric, and shares their connection.
start_stream() {
	local options=(-T "$(transport "$fabric")" -g /run/end)

	on_all rm -f /run/end
	start_ready collect rdsx-drive collect "${options[@]}" "$(addr "$fabric" 1)" || return
	start steady on 2 rdsx-drive steady "${options[@]}" "$(addr "$fabric" 2)" "$(addr "$fabric" 1)"
	flows 1
}

stop_stream() {
	on 2 touch /run/end && succeeds steady && touch /run/end && succeeds collect &&
		printed collect 'ends after'
}

# settings FAIR-QUEUEING MAX-OVERRUN-BYTES
settings() { on_all set_core fair_queueing "$1" && set_core max_overrun_bytes "$2"; }

# floods SOCKETS COUNT SIZE LIMIT [FLOOD-OPTION...]: the limit is for both ends, unless
# an option gives the flood another.
floods() {
	local options=(-t "$1" -n "$2" -s "$3")

	size=$3 limit=$4
	((limit == DEFAULT_LIMIT)) || options+=(-b "$limit")
	kernel_before=$(kernel_kib) && refusals=$(counter recv_paused) &&
		start_reader sink "${options[@]}" && start_flood "${options[@]}" "${@:5}" &&
		wait_for "$PATIENCE" is_congested
}

others_go_on() { flows 10 && pings "$fabric" 2 1 && pings "$fabric" 1 2; }

through_resets() {
	local node established

	others_go_on || return
	for node in 1 2; do
		established=$(counter conn_established) &&
			on $node rdsx-drive reset "$(addr "$fabric" $node)" &&
			wait_for "$PATIENCE" is counter conn_established -gt "$established" &&
			others_go_on || return
	done
}

# The receive limit counts payload, and max_overrun_bytes memory. A limit of N admits
# N / 16 datagrams. Each takes 256 bytes, and twice its size unless it fills whole pages.
# On TCP it never does, since it keeps the buffers of the netdev.
within_bound() {
	local past=$(($(</proc/sys/net/rds/max_overrun_bytes) + size))
	local count=$((limit / size + 1)) factor=$((size % 65536 ? 2 : 1))

	[[ $fabric != tcp ]] || factor=2
	echo "$(of_reader unread_bytes) bytes are unread; the kernel has grown by $(kernel_growth)" \
		>/run/figures
	is of_reader unread_bytes -le $((limit + past)) &&
		is kernel_growth -le $((count * (factor * size + 256) + limit / 4 + past + SLACK))
}

# holds_up_nobody CASE ARGUMENT...: those of "floods".
holds_up_nobody() {
	check "$fabric: $1: the port congests" floods "${@:2}" || finish
	check "$fabric: $1: a stream and pings go on, also after resets" through_resets || finish
	check "$fabric: $1: memory keeps to the bound" within_bound
	note </run/figures
}

# bounded CASE ARGUMENT...: for a flood that passes max_overrun_bytes before the map stops it.
bounded() {
	holds_up_nobody "$@"
	check "$fabric: $1: all arrives, in order" all_arrives || finish
	check "$fabric: $1: the receiver refused a datagram" is counter recv_paused -gt "$refusals"
}

# parked CASE ARGUMENT...: for a flood that the map stops in time.
parked() {
	holds_up_nobody "$@"
	check "$fabric: $1: the receiver refused nothing" is counter recv_paused -eq "$refusals"
	check "$fabric: $1: all arrives, in order" all_arrives || finish
}

# Each socket has filled its send limit with datagrams for the stopped reader.
other_port() {
	start_ready other rdsx-drive sink -W "$PATIENCE" -t 4 -n 100 -s 4K -p 5001 "$(addr "$fabric" 1)" &&
		floods 4 100 4096 "$DEFAULT_LIMIT" -o 5001 && succeeds other && all_arrives
}

# The window of fair queueing can let the map stop a flood before any refusal. So another
# connection congests the port first, and this one hears of that only when it has sent.
long_datagram_refused() {
	local source=(rdsx-drive source -W "$PATIENCE" -s 1M -b 2M) to

	to=$(addr "$fabric" 1)
	start_reader sink -n 3 -s 1M -b 16K && on 2 "${source[@]}" "$(addr2 "$fabric" 2)" "$to" &&
		refusals=$(counter recv_paused) || return
	start flood on 2 "${source[@]}" -f 1 -n 2 "$(addr "$fabric" 2)" "$to"
	wait_for "$PATIENCE" is counter recv_paused -gt "$refusals" && others_go_on && all_arrives
}

slow_reader() {
	local options=(-t 200 -n 10 -s 2K)

	start_reader sink "${options[@]}" -b 32K -d 1ms && wake && start_flood "${options[@]}" &&
		through_resets && all_arrives
}

# The sender's TCP buffer can take the whole flood before the map comes.
large_tcp_buffer() {
	local resets

	on 2 set_fabric tcp rds_tcp_sndbuf $((32 * MIB)) && others_go_on &&
		floods 12 6656 16 "$DEFAULT_LIMIT" && resets=$(counter conn_reset) &&
		stream tcp 1 2 -n 100 -s 8K -p 5001 && others_go_on &&
		is counter conn_reset -eq "$resets" && all_arrives
}

for fabric in ${RDSX_FABRICS:-roce iwarp tcp}; do
	check "$fabric: the modules load" load_peer rdsx || finish
	check "$fabric: a checked stream starts" start_stream || finish

	parked "12 sockets, 16 B" 12 6656 16 "$DEFAULT_LIMIT"
	parked "200 sockets" 200 14 $((8 * KIB)) "$DEFAULT_LIMIT"

	# From here on the floods are larger than the bound.
	check "$fabric: a bound of 16 MiB" settings 0 $((16 * MIB))
	holds_up_nobody "200 sockets of 64 MiB" 200 12 $((64 * KIB)) $((64 * MIB))
	check "$fabric: 200 sockets of 64 MiB: all arrives, in order" all_arrives || finish

	for fair in 0 1; do
		check "$fabric: fair_queueing $fair, and a bound of 4 KiB" settings $fair $((4 * KIB))
		bounded "fair_queueing $fair, 16 B" 200 100 16 $((16 * KIB))
		holds_up_nobody "fair_queueing $fair, 1 MiB" 8 2 $MIB $((16 * KIB)) -b 2M
		check "$fabric: fair_queueing $fair, 1 MiB: all arrives, in order" all_arrives || finish
		check "$fabric: fair_queueing $fair: a refused datagram of 1 MiB arrives later" \
			long_datagram_refused || finish
		check "$fabric: fair_queueing $fair: a flooding socket still reaches another port" \
			other_port || finish
		check "$fabric: fair_queueing $fair: a slow reader gets all, through resets" \
			slow_reader || finish
	done

	if [[ $fabric == tcp ]]; then
		check "tcp: a bound of 16 MiB" settings 0 $((16 * MIB))
		check "tcp: a send buffer of 32 MiB stalls neither direction" large_tcp_buffer || finish
	fi
	check "$fabric: the stream was intact" stop_stream
	check "$fabric: no rule was broken" is total counter conn_protocol_error -eq 0
	[[ $fabric == tcp ]] || check "$fabric: the credits add up" credits_add_up "$fabric"
done
finish
