#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A peer that is written apart from the modules proves the key, fails to, and forges frames.
# It runs in user space on node 2, against the modules on node 1, while the modules have links
# between the nodes' first addresses. RDSX_FABRICS narrows it, and RDSX_FLOOD=10 makes the floods
# ten times as long.
# kernels: 6.12 7.3 debug
# timeout: 400
# suite: long
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

PROGRAMS=$RDSX_TOP/selftests/peer
CONTROL=203.0.113.1 KEY=/run/cluster.key
read -ra FABRICS <<<"${RDSX_FABRICS:-roce iwarp tcp}"

# A pair is the peer's address, the host's, another of node 2, and the port of their witness.
# On TCP only the lower address opens links, so there the peer needs a pair for each order.
declare -A PAIRS=(
	[roce]="$(addr2 roce 2) $(addr roce 1) $(addr roce 2) 4030"
	[iwarp]="$(addr2 iwarp 2) $(addr iwarp 1) $(addr iwarp 2) 4031"
	[tcp]="$(addr tcp 2) $(addr2 tcp 1) $(addr2 tcp 2) 4032"
	[higher]="$(addr2 tcp 2) $(addr tcp 1) $(addr tcp 2) 4033"
)

# The peer has 32 buffers. A second lane makes TCP listen for joins from then on.
prepare() {
	with_tcp
	without_fallback
	fresh_rdsx && on_all modprobe -a ib_uverbs rdma_ucm &&
		set_core ib/max_recv_wr 32 iw/max_recv_wr 32 lanes 2 lanes 1
}

# Each makes a region now, while there is no key.
start_witnesses() {
	local pair here there port

	for pair in "${!PAIRS[@]}"; do
		read -r there here _ port <<<"${PAIRS[$pair]}"
		start "witness.$pair" "$PROGRAMS/witness" -k $CONTROL "$port" "$here" "$there"
	done
	for pair in "${!PAIRS[@]}"; do
		wait_for "$PATIENCE" printed "witness.$pair" ^ready || return
	done
}

load_key() { (umask 077 && echo "$2" >"$1") && rdsx-key load "$1"; }
share_key() { on_all load_key $KEY "$(rdsx-key generate)"; }

# Traffic would double the time under emulation, so these links carry only pings.
bystanders_ping() {
	local fabric

	for fabric in "${FABRICS[@]}"; do
		pings "$fabric" 1 2 || return
	done
}

# peer GROUP PAIR [TITLE [LOCAL]]
peer() {
	local here there other port

	read -r there here other port <<<"${PAIRS[$2]}"
	subtests "${2/higher/tcp}${3:+, $3}" on 2 "$PROGRAMS/key-peer" "$1" "${2/higher/tcp}" $KEY \
		"${4:-$there}" "$here" "$other" $CONTROL "$port"
}

on_tcp() { [[ " ${FABRICS[*]} " == *" tcp "* ]]; }

# Node 2's modules see nothing of the other cases, so all that they count is the bystanders'.
disturbances() { on 2 rdsx-info -c | grep -E '^conn_(established|reset) '; }

check "the modules load" prepare || finish
check "regions are made" start_witnesses || finish
check "both nodes load a key" share_key || finish
check "the bystanders connect" bystanders_ping || finish
before=$(disturbances)
check "there are counters of links and resets" is wc -l -eq 2 <<<"$before"

# These call node 2, from the bystanders' own addresses, so that they upset no count on node 1.
for fabric in "${FABRICS[@]}"; do
	start "slow.$fabric" "$PROGRAMS/key-peer" slow "$fabric" $KEY "$(addr "$fabric" 1)" "$(addr "$fabric" 2)"
done
if on_tcp; then
	peer connect-back higher "with no link"
	peer connect-back higher "beside a link" "$(addr tcp 2)"
fi
for fabric in "${FABRICS[@]}"; do
	peer alone "$fabric" "with no link"
	peer flood "$fabric"
	peer beside "$fabric" "beside a link"
	peer encrypted "$fabric"
done
for fabric in "${FABRICS[@]}"; do
	subtests "$fabric" succeeds "slow.$fabric"
done
check "the silent callers made no connection" is on 2 connections down -eq 0
check "the bystanders still get answers" bystanders_ping
check "their links were never reset" diff <(echo "$before") <(disturbances)

# A change of settings renews the bystanders' links.
set_core encrypt 0
for fabric in "${FABRICS[@]}"; do
	peer trusted "$fabric" "encrypt 0"
done

set_core encrypt 1 key_optional 1
for fabric in "${FABRICS[@]}"; do
	peer admitted "$fabric"
done

# The peer takes the ports of node 2's modules. A case's datagram must go with its socket.
check "node 2 gives up its ports" on 2 unload_rdsx || finish
set_core key_optional 0 reconnect_max_delay_ms 20 max_orphan_bytes 0
for fabric in "${FABRICS[@]}"; do
	peer downgrade "$fabric"
done
if on_tcp; then
	peer downgrade higher "to a higher address"
	peer responder higher
fi
set_core key_optional 1
for fabric in "${FABRICS[@]}"; do
	peer optional "${fabric/tcp/higher}"
done
finish
