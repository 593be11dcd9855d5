# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For cluster tests of hosts with several paths, which need "# networks: 2". It includes
# faults.sh; Documentation/internals/testing.md describes each function.
# shellcheck source=selftests/faults.sh
. "$(dirname "${BASH_SOURCE[0]}")/faults.sh"

# The hosts file

# path_addr NETWORK [NODE]
path_addr() { "${TRAFFIC_ADDR:-addr}" "$@"; }

# host_lines NETWORK...: a line for each node.
host_lines() {
	local node network line

	for ((node = 1; node <= NODES && $#; node++)); do
		line=()
		for network; do
			line+=("$(path_addr "$network" $node)")
		done
		echo "${line[*]}"
	done
}

# load_lines TEXT: on every node.
load_lines() { printf %s "$1${1:+$'\n'}" >"$RDSX_RUN/hosts" && on_all rdsx-path load "$RDSX_RUN/hosts"; }

# load_hosts [NETWORK...]: with no network, the file is empty.
load_hosts() { load_lines "$(host_lines "$@")"; }

# fresh_paths FIRST SECOND [NAME VALUE...]: new modules with those settings, and a file of
# the two networks. Traffic is then between the addresses on the first.
fresh_paths() {
	PAIR=("$1" "$2")
	with_tcp
	fresh_rdsx && on_all set_core reconnect_max_delay_ms 200 "${@:3}" && load_hosts "$1" "$2"
}

# path_count active|spares NETWORK: this node's links there, of the network's own transport.
path_count() {
	local rows here transport address kind active spares sum=0

	rows=$(rdsx-path show) && here=$(path_addr "$2") &&
		transport=$(by_fabric "$2" infiniband iwarp tcp) || return
	while read -r address _ kind _ active spares _; do
		[[ $address != "$here" || $kind != "$transport" ]] || sum=$((sum + ${!1}))
	done <<<"$rows"
	: "$active" "$spares"
	echo $sum
}

# unused NETWORK: this node has no link there.
unused() { is path_count active "$1" -eq 0 && is path_count spares "$1" -eq 0; }

# await_paths COMMAND...: as wait_for, but a failure shows the paths.
await_paths() {
	wait_for "$PATIENCE" "$@" >/dev/null && return
	on_all rdsx-path show
	return 1
}

# await_links active|spares NETWORK [COUNT]
await_links() { await_paths is path_count "$1" "$2" -ge "${3:-1}"; }

# Faults

# cable NODE NETWORK true|false: the node's NIC has a carrier, or has none.
cable() {
	local nic

	nic=$(by_fabric "$2" 1 2 3) || return
	[[ $2 != *1 ]] || nic=$((nic + 3))
	on_host set_link "$1" "$nic" "$3" </dev/null
}

# Its CPUs and its clock stand still, and what is sent to it waits. Node 1 cannot stall.
# Once some 200 KiB wait on one network, the QEMU of node 1 blocks on their socket.
stall() { (($1 > 1)) && on_host stop "$1" </dev/null; }
resume() { on_host cont "$1" </dev/null; }

# strike FAULT NODE NETWORK
strike() {
	case $1 in
	silence) on_all netem "$3" loss 100% ;;
	one-way) on "$2" netem "$3" loss 100% ;;
	carrier) cable "$2" "$3" false ;;
	device | address | module) on "$2" "lose_$1" "$3" ;;
	*) echo "no fault is named '$1'" >&2 && return 2 ;;
	esac
}

# mend FAULT NODE NETWORK
mend() {
	case $1 in
	silence) on_all netem "$3" ;;
	one-way) on "$2" netem "$3" ;;
	carrier) cable "$2" "$3" true ;;
	device | address | module) on "$2" "regain_$1" "$3" ;;
	*) echo "no fault is named '$1'" >&2 && return 2 ;;
	esac
}

# Traffic

# The number of the pulse that these functions work on.
PULSE=0
PULSE_IN=() PULSE_OUT=() PULSE_PID=()

# open_pulse NODE ARGUMENT...: runs rdsx-drive there, and waits until it takes orders.
open_pulse() {
	local fifo=/run/pulse.$BASHPID in out

	mkfifo "$fifo" && exec {in}<>"$fifo" && rm "$fifo" || return
	exec {out}< <(exec "$RDSX_AGENT" call -i "203.0.113.$1" rdsx-drive "${@:2}" <&"$in" 2>&1)
	PULSE_PID[PULSE]=$! PULSE_IN[PULSE]=$in PULSE_OUT[PULSE]=$out
	pulse_says ready
}

# pulse_says WORD: sets $SAID to the number that follows it.
pulse_says() {
	local line

	read -r -u "${PULSE_OUT[PULSE]}" line
	read -r _ SAID _ <<<"$line"
	[[ ${line%% *} == "$1" ]] && return
	echo "${line:-the pulse has ended}"
	return 1
}

# start_pulse NODE NETWORK [OPTION...]: from node 1 or 2 to an echo on the other. It is idle at first.
start_pulse() {
	local options=(-W "$PATIENCE" "${@:3}") there

	there=$(path_addr "$2" $((3 - $1))) &&
		start_ready "echo.$PULSE" on $((3 - $1)) rdsx-drive echo "${options[@]}" "$there" &&
		open_pulse "$1" pulse "${options[@]}" "$(path_addr "$2" "$1")" "$there"
}

# pulse busy|idle|deaf
pulse() { echo "$1" >&"${PULSE_IN[PULSE]}"; }

# gap: waits for a new echo on each socket. Sets $GAP_US and $GAP_MS to the longest wait
# since the last order.
gap() { pulse gap && pulse_says gap && GAP_US=$SAID GAP_MS=$((GAP_US / 1000)); }

# Sets $RATE to the bytes/s that have been echoed since "pulse busy".
# shellcheck disable=SC2034
rate() { pulse rate && pulse_says rate && RATE=$SAID; }

# gap_within MILLISECONDS
gap_within() {
	gap || return
	((GAP_MS <= $1)) || { echo "the gap was $GAP_MS ms, which is more than $1" && return 1; }
}

# Fails unless every datagram came back once, in order and intact. Sets $ECHOED to their count.
# shellcheck disable=SC2034
stop_pulse() {
	local status=0 in=${PULSE_IN[PULSE]-} out=${PULSE_OUT[PULSE]-}

	[[ $in ]] && pulse end && pulse_says echoed && ECHOED=$SAID || status=1
	if [[ $in ]]; then
		kill "${PULSE_PID[PULSE]}" 2>/dev/null
		exec {in}>&- {out}<&-
		unset 'PULSE_IN[PULSE]'
	fi
	running "echo.$PULSE" || { succeeds "echo.$PULSE"; return 1; }
	kill "${JOBS[echo.$PULSE]}"
	wait "${JOBS[echo.$PULSE]}"
	# The modules cannot go while a socket is open.
	((${#PULSE_IN[@]})) || on_all wait_for 10 no_sockets || status=1
	return $status
}

no_sockets() { [[ $(rdsx-info -k --json) != *'"local_port"'* ]]; }

# Both together

# await_spare [COUNT]: sets $ACTIVE and $SPARE to the networks of $PAIR, once the spare is up.
# shellcheck disable=SC2120
await_spare() { await_paths has_spare "${1:-1}"; }

has_spare() {
	ACTIVE=${PAIR[0]} SPARE=${PAIR[1]}
	is path_count active "$ACTIVE" -ge "$1" || ACTIVE=${PAIR[1]} SPARE=${PAIR[0]}
	is path_count spares "$SPARE" -ge "$1" && is path_count active "$ACTIVE" -ge "$1"
}

# pin_home [COUNT]: the pulse is on the first path, and from then on only a fault moves it.
# A slow first handshake can have left it on the second.
# shellcheck disable=SC2120
pin_home() {
	on_all set_core failback_ms 100 && gap && await_links active "${PAIR[0]}" "$@" &&
		on_all set_core failback_ms 0 && await_spare "$@"
}

# fails_over FAULT NODE MILLISECONDS: strikes $ACTIVE under the pulse, and then mends it.
fails_over() {
	local status=0

	strike "$1" "$2" "$ACTIVE" && gap_within "$3" &&
		wait_for 5 is path_count active "$ACTIVE" -eq 0 || status=1
	((!status)) || on_all rdsx-path show
	mend "$1" "$2" "$ACTIVE" && return $status
}
