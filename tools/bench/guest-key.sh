# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The subjects of tools/bench/run -K: giving each its key, and proving that it uses it.

NEAR_TUNNEL=10.9.1.1 FAR_TUNNEL=10.9.1.2
WIREGUARD_PORT=51820
WIREGUARD_OVERHEAD=80 # what wg-quick takes off the MTU
RDSX_KEY=/run/rdsx.key

# best_driver ALGORITHM
best_driver() {
	awk -v wanted="$1" '$1 == "name" { name = $3 } $1 == "driver" { driver = $3 }
		$1 == "priority" && name == wanted && $3 > most { most = $3; best = driver }
		END { print best }' /proc/crypto
}

# A generic cipher on one side would make the comparison unfair, so that fails the run.
# The library has no entry in /proc/crypto, but shares its code with these drivers.
load_ciphers() {
	local feature pair driver

	for feature in aes pclmulqdq avx2; do
		grep -qw $feature /proc/cpuinfo || { echo "the CPU lacks $feature" >&2 && return 1; }
	done
	modprobe -a aesni-intel ghash-clmulni-intel gcm chacha-x86_64 poly1305-x86_64 || return
	# Until the kernel's generator is seeded, its numbers cost more. Making a key seeds it, which
	# would favour the later subjects.
	head -c 1 /dev/random >/dev/null || return
	for pair in chacha20:simd poly1305:simd 'gcm(aes):aesni'; do
		driver=$(best_driver "${pair%:*}")
		echo "${pair%:*}: $driver" >>"$OUT/ciphers.txt"
		[[ $driver == *"${pair#*:}"* ]] || { echo "${pair%:*} is not accelerated" >&2 && return 1; }
	done
}

# in_namespaces COMMAND...: at both ends.
in_namespaces() { "$@" && { [[ ! $veth ]] || ip netns exec far "$@"; }; }

# rdsx_key_up ENCRYPT
rdsx_key_up() {
	(umask 077 && rdsx-key generate >$RDSX_KEY) && in_namespaces sysctl -qw net.rds.encrypt="$1" &&
		in_namespaces rdsx-key load $RDSX_KEY
}

# rdsx_links_are PROVED ENCRYPTED: each is 1 for all links that are up, or 0 for none.
rdsx_links_are() {
	local links

	links=$(rdsx-info -d --json | jq -c --arg transport "$(by_fabric "$fabric" infiniband iwarp tcp)" '
		[.connection_details[] | select(.state == "up") |
			[.transport == $transport, .fingerprint != null, .encrypted == true] |
			map(if . then 1 else 0 end)] | unique')
	[[ $links == "[[1,$1,$2]]" ]] && return
	echo "the links are $links, not [[1,$1,$2]], as [on $fabric, proved, encrypted]" >&2
	return 1
}

# wireguard_join NAME ADDRESS PEER-NAME PEER-ADDRESS PEER-ENDPOINT [WRAPPER...]
wireguard_join() {
	"${@:6}" ip link add wg0 mtu $((RDSX_BENCH_MTU - WIREGUARD_OVERHEAD)) type wireguard &&
		"${@:6}" wg set wg0 listen-port $WIREGUARD_PORT private-key "/run/$1.key" \
			peer "$(wg pubkey <"/run/$3.key")" allowed-ips "$4" endpoint "$5:$WIREGUARD_PORT" &&
		"${@:6}" ip address add "$2/24" dev wg0 && "${@:6}" ip link set wg0 up
}

wireguard_up() {
	modprobe wireguard && (umask 077 && wg genkey >/run/near.key && wg genkey >/run/far.key) &&
		wireguard_join near $NEAR_TUNNEL far $FAR_TUNNEL "$FAR" &&
		wireguard_join far $FAR_TUNNEL near $NEAR_TUNNEL "$NEAR" ip netns exec far
}

wireguard_down() { in_namespaces ip link delete wg0; }

wireguard_sent() { wg show wg0 transfer | cut -f 3; }

# run_through_wireguard SUBJECT LOAD [WRAPPER...]: fails unless the tunnel carried the payload.
run_through_wireguard() {
	local before output size

	size=$(load_option "$2" size 0) before=$(wireguard_sent)
	size=$(numfmt --from=iec "${size^^}")
	output=$(NEAR=$NEAR_TUNNEL FAR=$FAR_TUNNEL run_across_veth rdsx "${@:3}") || return
	echo "$output"
	# The count has the replies too, which go the other way.
	[[ $output =~ datagrams\ ([0-9]+) ]] && (($(wireguard_sent) - before >= size * BASH_REMATCH[1] / 2)) &&
		return
	echo "the load did not go through WireGuard" >&2
	return 1
}

# TIPC does not report whether its key is active, so the first filter drops whatever is in clear.
# hide_namespace cannot edit an encrypted discovery message, so the second drops those.
# only_encrypted NETDEV [TC-OPTION...]
only_encrypted() {
	local filter=(tc "${@:2}" filter add dev "$1" egress protocol "$TIPC_ETHERTYPE" prio 1 u32)

	tc "${@:2}" filter delete dev "$1" egress &&
		"${filter[@]}" match u8 0x40 0xe0 at 0 action drop &&
		"${filter[@]}" match u8 0xfa 0xfe at 0 action drop
}

# The link must be up already. The key has 256 bits, as the others' have, and 4 bytes of salt.
tipc_key_up() {
	local key

	key=0x$(od -An -v -N 36 -t x1 /dev/urandom | tr -d ' \n')
	modprobe act_gact && only_encrypted near && only_encrypted far -n far &&
		in_namespaces tipc node set key "$key" algname 'gcm(aes)' && wait_for 30 tipc_linked
}

# is_as_named SUBJECT: after a load, while its links are up.
is_as_named() {
	case $1 in
	rdsx | wireguard) rdsx_links_are 0 0 ;;
	handshake) rdsx_links_are 1 0 ;;
	encrypted) rdsx_links_are 1 1 ;;
	esac
}
