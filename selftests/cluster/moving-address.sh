#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Node 1 reads a datagram, and its ACK is lost. Before node 2 sends it again, node 1 has
# a link with something else at that address: another host, or node 2 in plain mode.
# nodes: 3
# cpus: 1
# shellcheck source=selftests/faults.sh
. "$(dirname "$0")/../faults.sh"

# send NODE NUMBER: one datagram from the address that moves, until it is acknowledged.
send() { on "$1" rdsx-drive source -W "$PATIENCE" -f "$2" "$service" "$receiver"; }

connect() { on 2 rdsx-ping -q -c 1 -W "$PATIENCE" -I "$service" "$receiver"; }

# lose_ack COUNT: the sink expects so many datagrams. Node 1 is left unable to send.
lose_ack() {
	local before

	start_ready sink rdsx-drive sink -W "$PATIENCE" -n "$1" "$receiver" && connect &&
		before=$(counter recv_delivered) && netem "$fabric" loss 100% || return
	start first send 2 0
	wait_for "$PATIENCE" is counter recv_delivered -gt "$before"
}

# was_filtered COUNT: the datagram has come again, and the filter had dropped so many before.
was_filtered() { is counter recv_drop_old_seq -gt "$1"; }

# move FROM TO
move() {
	on "$1" ip address delete "$service/24" dev "$(netdev "$fabric")" &&
		on "$1" rdsx-drive reset "$service" && on "$2" regain_address "$fabric" "$service" &&
		ip neighbour flush to "$service"
}

there_and_back() {
	local dropped

	dropped=$(counter recv_drop_old_seq) && lose_ack 3 && move 2 3 && netem "$fabric" &&
		send 3 1 && move 3 2 && succeeds first && send 2 2 && succeeds sink &&
		was_filtered "$dropped"
}

restart_plain() { unload_rdsx && load_rdsx && set_fabric "$1" negotiate 0; }

plain_and_back() {
	local dropped

	dropped=$(counter recv_drop_old_seq) && on 2 restart_plain "$fabric" && lose_ack 2 &&
		on 2 set_fabric "$fabric" negotiate 1 && on 2 rdsx-drive reset "$service" &&
		netem "$fabric" && succeeds first && send 2 1 && succeeds sink &&
		was_filtered "$dropped"
}

with_tcp
without_fallback
check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp tcp; do
	receiver=$(addr $fabric 1) service=$(addr2 $fabric 2)
	check "$fabric: the address moves and returns, and nothing comes twice" there_and_back
	[[ $fabric == iwarp ]] ||
		check "$fabric: nor after a restart in plain mode" plain_and_back
done
finish
