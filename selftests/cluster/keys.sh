#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A key is turned on, changed and turned off, host by host, under checked datagrams and RDMA
# operations on all three fabrics. With it, a capture shows no datagram's text.
# timeout: 200
# suite: long
# shellcheck source=selftests/keys.sh disable=SC2317
. "$(dirname "$0")/../keys.sh"

FABRICS=(roce iwarp tcp)
EXAMPLES=$RDSX_TOP/tools/examples

start_all() {
	local fabric

	for fabric in "${FABRICS[@]}"; do
		start_traffic "$fabric" -s 0-6K -m mixed -D 1-6K -d 2 || return
	done
}

stop_all() {
	local fabric status=0

	for fabric in "${FABRICS[@]}"; do
		stop_traffic "$fabric" || status=$?
	done
	return $status
}

# grows COMMAND...: what it prints grows under the traffic.
grows() {
	local before

	before=$("$@") && wait_for "$PATIENCE" is "$@" -gt "$before" >/dev/null
}

adapter_reads() { echo $(($(counter ib_rdma_reads) + $(counter iw_rdma_reads))); }

only_the_cpu_transfers() {
	local before

	before=$(adapter_reads) && grows counter send_cpu_transfer && flows 100 &&
		is adapter_reads -eq "$before"
}

# seen_on_wire COUNT: of a text that is echoed on each fabric, a capture has so many kinds.
seen_on_wire() {
	local fabric capture=/run/keys.pcap seen

	start capture tcpdump -i any -nU --immediate-mode -Z root -w $capture not net 203.0.113.0/24
	wait_for "$PATIENCE" printed capture 'listening on' || return
	for fabric in "${FABRICS[@]}"; do
		[[ $("$EXAMPLES/echo-client" "$(addr "$fabric" 1)" "$(addr "$fabric" 2)" 4000 \
			"secret of $fabric") == "secret of $fabric" ]] || return
	done
	echo "end of the capture" >"/dev/udp/$(addr roce 2)/9"
	wait_for "$PATIENCE" grep -q "end of the capture" $capture && kill "${JOBS[capture]}" || return
	mapfile -t seen < <(grep -aoE 'secret of (roce|iwarp|tcp)' $capture | sort -u)
	is echo ${#seen[@]} -eq "$1"
}

start_echoes() {
	local fabric

	for fabric in "${FABRICS[@]}"; do
		start "echo.$fabric" on 2 "$EXAMPLES/echo-server" "$(addr "$fabric" 2)" 4000
	done
	wait_for "$PATIENCE" echoes_bound
}

echoes_bound() { (($(on 2 rdsx-info -k | grep -cw 4000) == ${#FABRICS[@]})); }

with_tcp
without_fallback
check "the modules load" fresh_rdsx || finish
check "traffic starts, with no key" start_all || finish
check "the key is turned on" turn_on 3 in_turn
check "the CPU does all RDMA operations" only_the_cpu_transfers
check "the key is changed" change_key 3 in_turn
check "encryption is turned off" stop_encrypting 3 in_turn
check "the adapters do RDMA operations again" grows adapter_reads
check "encryption is turned on" encrypt_again 3 in_turn
check "the key is turned off" turn_off 3 in_turn
check "no datagram and no RDMA operation was lost" stop_all
check "no rule was broken" is total counter conn_protocol_error -eq 0

check "echoes start" start_echoes || finish
check "with no key, a capture has the datagrams' text" seen_on_wire 3
check "both nodes require a key" on_all load_keys 3
check "with that, a capture has none" seen_on_wire 0
for fabric in "${FABRICS[@]}"; do
	check "$fabric: IPv6, encrypted, 1 MiB both ways" \
		stress -c 1 -s 1M "$(addr6 "$fabric" 1)" "$(addr6 "$fabric" 2)"
done
finish
