# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2153
# For scripts that run in the test cluster's guests. Documentation/internals/testing.md
# describes each function.

if [[ ! ${RDSX_AGENT-} || ! ${NODE-} ]]; then
	echo "$0 runs only in the test cluster: use selftests/run or tools/cluster/run" >&2
	exit 2
fi

for _dir in "$RDSX_TOP"/{tools,tools/bench,selftests/socket}; do
	[[ :$PATH: == *":$_dir:"* ]] || PATH+=:$_dir
done
unset _dir

# Other nodes

# These functions call only each other. To run one, "on" need not send all the rest.
SELF_CONTAINED='by_fabric netdev short_name counter load_modules load_rdsx unload unload_rdsx'
SELF_CONTAINED+=' unload_intree unload_any load_test_key'

# on NODE COMMAND...
on() {
	if [[ ! ${1-} =~ ^[1-9]$ ]] || (($1 > NODES || $# < 2)); then
		echo "on $*: needs a node from 1 to $NODES and a command" >&2
		return 2
	fi
	local _address=203.0.113.$1

	# The agent ends a job's command when the job is killed, so a job always uses it.
	if [[ $1 == "$NODE" && ! ${_in_job-} ]]; then
		("${@:2}") </dev/null
		return
	fi
	shift
	# Starting bash costs more than all the rest, so programs go without.
	if [[ " ${SELF_CONTAINED-} " == *" $1 "* ]]; then
		# shellcheck disable=SC2086
		set -- bash -c "$(declare -f $SELF_CONTAINED)"$'\n"$@"' "$0" "$@"
	elif declare -F -- "$1" >/dev/null || compgen -b -X "!$1" >/dev/null; then
		set -- bash -c "$(declare -f)"$'\n"$@"' "$0" "$@"
	fi
	"$RDSX_AGENT" call "$_address" "$@"
}

on_all() {
	local _node _pid _pids=() _status=0

	for ((_node = 1; _node <= NODES; _node++)); do
		on "$_node" "$@" &
		_pids+=($!)
	done
	for _pid in "${_pids[@]}"; do
		wait "$_pid" || _status=$?
	done
	return "$_status"
}

# on_host jq|promtool|tshark ARGUMENT...: with this standard input. Emulation makes a large program crawl.
# paths.sh also has it work the guests' machines.
on_host() {
	local call=$RDSX_RUN/host/$NODE.$BASHPID.${EPOCHREALTIME/./} status

	cat >"$call.in" && printf '%s\0' "$@" >"$call.arguments" && echo >"$call.asked" || return
	until [[ -s $call.status ]]; do
		nap 0.02
	done
	read -r status <"$call.status"
	[[ ! -s $call.out ]] || cat "$call.out"
	[[ ! -s $call.err ]] || cat "$call.err" >&2
	return "$status"
}

# Fabrics

# A fabric's name is also that of its first network. The second, such as roce1, exists on
# request, and serves wherever a FABRIC is asked for.
networks() { if ((NETWORKS > 1)); then echo {roce,iwarp,tcp} {roce,iwarp,tcp}1; else echo roce iwarp tcp; fi; }

# by_fabric FABRIC ROCE-VALUE IWARP-VALUE [TCP-VALUE]
by_fabric() {
	case ${1%1}:$# in
	roce:*) echo "$2" ;;
	iwarp:*) echo "$3" ;;
	tcp:4) echo "$4" ;;
	*)
		echo "${FUNCNAME[1]-by_fabric} knows no fabric '$1'" >&2
		return 2
		;;
	esac
}

addr() {
	case $1 in
	*1) by_fabric "$1" 198.19.{1,2,3}."${2:-$NODE}" ;;
	*) by_fabric "$1" {192.0.2,198.51.100,198.18.0}."${2:-$NODE}" ;;
	esac
}

addr2() { addr "$1" $((100 + ${2:-$NODE})); }
addr6() { by_fabric "$1" 2001:db8:"${1//[^1]/}"{1,2,3}::"${2:-$NODE}"; }
addr6_2() { addr6 "$1" $((100 + ${2:-$NODE})); }
netdev() { by_fabric "$1" {roce,iwarp,tcp}$((0${1//[^1]/})); }
rdma_dev() { by_fabric "$1" {rxe,siw}$((0${1//[^1]/})); }
transport() { by_fabric "$1" 0 1 2; }
short_name() { by_fabric "$1" ib iw tcp; }

rdma_add() {
	local dev

	dev=$(rdma_dev "$1") && rdma link add "$dev" type "${dev%[01]}" netdev "$(netdev "$1")"
}

rdma_del() {
	local dev

	dev=$(rdma_dev "$1") && rdma link delete "$dev"
}

# Modules

# load_modules MODULE...: those of ours that are not loaded, in this order.
# busybox starts much sooner than kmod, which links three large libraries.
load_modules() {
	local module

	for module; do
		[[ ! -d /sys/module/$module ]] || continue
		busybox insmod "$RDSX_RUN/modules/$module.ko" || return
		# The tests exercise TCP between two addresses of one node, as older revisions always do.
		[[ $module != rdsx || ! -e /proc/sys/net/rds/tcp_loopback ]] ||
			echo 0 >/proc/sys/net/rds/tcp_loopback || return
		[[ $module != rdsx || ! ${RDSX_KEY-} ]] || load_test_key || return
	done
}

# with_key [encrypt|authenticate]: a key precedes the transports, the same on every node.
with_key() { export RDSX_KEY=${1:-encrypt}; }

load_test_key() {
	case $RDSX_KEY in
	encrypt) ;;
	authenticate) echo 0 >/proc/sys/net/rds/encrypt || return ;;
	*)
		echo "RDSX_KEY is '$RDSX_KEY'; choose encrypt or authenticate" >&2
		return 2
		;;
	esac
	printf '%064x\n' 1 | "$RDSX_TOP/tools/rdsx-key" load -
}

# Only on request does it load TCP, which would hide the loss of an RDMA device from a bind.
with_tcp() { export RDSX_WITH_TCP=1; }
# This is for tests that count connections, since a slow handshake on RDMA also opens one on TCP.
without_fallback() { export RDSX_WITHOUT_FALLBACK=1; }

load_rdsx() {
	load_modules rdsx rdsx_verbs rdsx_ib rdsx_iw ${RDSX_WITH_TCP:+rdsx_tcp} || return
	[[ ! ${RDSX_WITHOUT_FALLBACK-} ]] || echo 0 >/proc/sys/net/rds/tcp_fallback
}

# load_from DIR: all of our modules, from another build.
load_from() {
	local module

	for module in rdsx rdsx_verbs rdsx_ib rdsx_iw rdsx_tcp; do
		busybox insmod "$1/$module.ko" || return
	done
	[[ ! -e /proc/sys/net/rds/tcp_loopback ]] || echo 0 >/proc/sys/net/rds/tcp_loopback
}

# unload MODULE...: those that are loaded, in this order.
unload() {
	local module loaded=()

	for module; do
		[[ ! -d /sys/module/$module ]] || loaded+=("$module")
	done
	((${#loaded[@]} == 0)) || busybox rmmod "${loaded[@]}"
}

unload_rdsx() { unload rdsx_tcp rdsx_iw rdsx_ib rdsx_verbs rdsx; }
# rds_rdma listens on siw too, and there takes the port of rds_tcp.
load_intree() { if [[ ${RDSX_WITH_TCP-} ]]; then modprobe rds_tcp; else modprobe rds_rdma; fi; }
unload_intree() { unload rds_tcp rds_rdma rds; }
unload_any() { unload_rdsx && unload_intree; }

# No node loads before all have unloaded, or an old peer could reconnect a new one.
fresh_rdsx() { on_all unload_any && on_all load_rdsx; }
fresh_intree() { on_all unload_any && on_all load_intree; }

counter() {
	local counters

	counters=$'\n'$(rdsx-info -c) || return
	if [[ $counters != *$'\n'"$1 "* ]]; then
		echo "no counter is named '$1'" >&2
		return 1
	fi
	[[ $counters =~ $'\n'$1\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# socket_cases FABRIC [CASE...]: the socket API's kselftests, between this node's addresses.
socket_cases() {
	RDSX_TRANSPORT=$(transport "$1") RDSX_ADDR=$(addr "$1") RDSX_ADDR2=$(addr2 "$1") \
		RDSX_ADDR6=${RDSX_ADDR6:-$(addr6 "$1")} RDSX_ADDR6_2=${RDSX_ADDR6_2:-$(addr6_2 "$1")} \
		"$RDSX_TOP/selftests/socket/run" "${@:2}"
}

fails() { ! "$@"; }

# nap SECONDS: sleep(1) without the cost of a new process.
# A "read -t" would do, but in bash 5.2 one that expires at once leaves signals blocked.
nap() {
	compgen -b sleep >/dev/null || enable -f /usr/lib/bash/sleep sleep
	sleep "$1"
}

# wait_for SECONDS COMMAND...
# The pauses grow, since each try takes the CPU from what it waits for.
wait_for() {
	local _limit=$1 _end=$((${EPOCHREALTIME/./} + $1 * 1000000)) _pauses=(0.05 0.1 0.1 0.2 0.2 0.3) _tries=0

	shift
	until "$@"; do
		if ((${EPOCHREALTIME/./} >= _end)); then
			echo "still false after $_limit s: $*" >&2
			return 1
		fi
		nap "${_pauses[_tries++]-0.4}"
	done
}

# shellcheck source=selftests/ktap.sh
. "$RDSX_TOP/selftests/ktap.sh"
