#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A host with a key, beside release 92ffb98 and the kernel's RDS, which know no keys. They are
# admitted, undisturbed, while the key is optional, and not otherwise.
# before: selftests/release/build
# kernels: 6.12
# cpus: 1
# timeout: 300
# suite: long
# shellcheck source=selftests/keys.sh disable=SC2317
. "$(dirname "$0")/../keys.sh"
# shellcheck source=selftests/release/release.sh
. "$RDSX_TOP/selftests/release/release.sh"

load_kernels() { modprobe "$(by_fabric "$1" rds_rdma '' rds_tcp)"; }

# mixed NODE COMMAND...: that node has today's modules, and the command loads the other's.
mixed() { on_all wait_for 20 unload_any && on "$1" load_rdsx && on $((3 - $1)) "${@:2}"; }

undisturbed() {
	local resets

	resets=$(on "$1" counter conn_reset) && on "$1" set_core key_optional 1 && on "$1" load_keys 1 &&
		nap 0.5 && is on "$1" counter conn_reset -eq "$resets" && on "$1" links_are 1 none false
}

# delivered NODE COUNT: its programs read so many more datagrams.
delivered() {
	local before

	before=$(on "$1" counter recv_delivered) &&
		wait_for "$PATIENCE" is on "$1" counter recv_delivered -ge $((before + $2)) >/dev/null
}

# reconnects FABRIC NODE: our attempts begin with the key, and then do without.
reconnects() {
	on "$2" rdsx-drive reset "$(addr "$1" "$2")" && delivered "$2" 50 &&
		is on "$2" counter conn_protocol_error -eq 0
}

names_caller() { on "$1" rdsx-key show | grep "^refused: .*$2.*no key"; }

# shut_out FABRIC NODE
shut_out() {
	local ours=$2 other=$((3 - $2)) pings

	on "$ours" set_core key_optional 0 && wait_for "$PATIENCE" is on "$ours" connections up -eq 0 &&
		pings=$(on "$ours" counter recv_ping) || return
	PATIENCE=1 fails pings "$1" $other "$ours" && PATIENCE=1 fails pings "$1" "$ours" $other &&
		is on "$ours" counter recv_ping -eq "$pings" &&
		wait_for "$PATIENCE" names_caller "$ours" "$(addr "$1" $other)"
}

# beside NAME FABRIC NODE
beside() {
	local name="$1, $2, the key on node $3"

	check "$name: traffic starts" start_traffic "$2" -s 0-6K || return
	check "$name: an optional key resets nothing" undisturbed "$3"
	check "$name: the connection comes back after a reset" reconnects "$2" "$3"
	check "$name: nothing was lost" stop_traffic "$2"
	check "$name: a required key shuts the peer out" shut_out "$2" "$3"
}

with_tcp
without_fallback
# On TCP the lower and the higher address connect in different ways.
for pair in roce:1 iwarp:2 tcp:1 tcp:2; do
	fabric=${pair%:*} node=${pair#*:}
	check "the modules load" mixed "$node" load_from "$RELEASE_DIR/$RDSX_KERNEL" || finish
	beside "$RELEASE" "$fabric" "$node"
done
for pair in tcp:1 tcp:2 roce:1; do
	fabric=${pair%:*} node=${pair#*:}
	check "the modules load" mixed "$node" load_kernels "$fabric" || finish
	beside "the kernel's RDS" "$fabric" "$node"
done
finish
