# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For cluster tests that disturb checked traffic. It includes lib.sh;
# Documentation/internals/testing.md describes each function.
# shellcheck source=selftests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

PATH+=:$RDSX_TOP/build/selftests/drive
# How long anything may stand still, in seconds.
export PATIENCE=60
[[ $RDSX_KERNEL != debug ]] || PATIENCE=150

SELF_CONTAINED+=' set_core set_fabric hook fabric_counter netem'

# Settings and counters

# set_core NAME VALUE...
set_core() {
	while (($#)); do
		echo "$2" >"/proc/sys/net/rds/$1" || return
		shift 2
	done
}

# set_fabric FABRIC NAME VALUE...
set_fabric() {
	local dir

	dir=$(short_name "$1") || return
	shift
	while (($#)); do
		set_core "$dir/$1" "$2" || return
		shift 2
	done
}

# hook NAME [VALUE]: reads or sets a switch of the test-only build; tcp/NAME for one of TCP.
hook() {
	local file=/sys/module/rdsx_verbs/parameters/$1

	[[ $1 != tcp/* ]] || file=/sys/module/rdsx_tcp/parameters/${1#*/}
	if (($# > 1)); then echo "$2" >"$file"; else echo "$(<"$file")"; fi
}

# fabric_counter FABRIC NAME
fabric_counter() { counter "$(short_name "$1")_$2"; }

# total COMMAND...: the sum of what it prints on every node.
total() {
	local values value sum=0

	values=$(on_all "$@") || return
	for value in $values; do
		sum=$((sum + value))
	done
	echo $sum
}

# is COMMAND... OPERATOR NUMBER: compares what the command prints, as test(1) does.
is() {
	local value

	value=$("${@:1:$#-2}") || return
	test "$value" "${@: -2}" && return
	echo "${*:1:$#-2} gives $value, which is not ${*: -2}"
	return 1
}

# connections STATE: how many this node has that are up, connecting or down.
connections() {
	local list

	list=$(rdsx-info -n --json) || return
	grep -o "\"state\":\"$1\"" <<<"$list" | wc -l
}

# What the kernel holds on this node: all but free, file and anonymous pages.
# MemFree would leave out the free pages on the CPUs' lists, which can be many MiB.
kernel_kib() {
	echo 1 >/proc/sys/vm/stat_refresh || return
	awk '$1 == "managed" { pages += $2 }
	     $1 == "pages" && $2 == "free" { pages -= $3 }
	     $1 ~ /^(count:|nr_file_pages|nr_anon_pages)$/ { pages -= $2 }
	     END { print pages * 4 }' /proc/zoneinfo
}

pinned_pages() {
	# Each CPU keeps its latest counts to itself until asked.
	cat /proc/sys/vm/stat_refresh &>/dev/null
	awk '/_pin_acquired/ { n += $2 } /_pin_released/ { n -= $2 } END { print n }' /proc/vmstat
}

# credits_add_up [FABRIC]: on every RDMA link between rdsx nodes, each buffer of a window
# is either a send credit of the other end or a posted credit. That holds only while no frame
# is on its way, so it waits for rest. It fails if there is no such link, except on TCP.
credits_add_up() {
	local verdict=''

	[[ ${1-} != tcp ]] || return 0
	wait_for $((PATIENCE / 6)) credits_at_rest "$(by_fabric "${1:-tcp}" infiniband iwarp '')"
	set -- $?
	echo "$verdict"
	return "$1"
}

credits_at_rest() {
	local node ends=''

	for ((node = 1; node <= NODES; node++)); do
		ends+=$(on $node rdsx-info -d --json) || return
	done
	verdict=$(on_host jq -rs --arg transport "$1" -f "$RDSX_TOP/selftests/credits.jq" <<<"$ends" 2>&1)
}

# Faults

# netem FABRIC [SETTING...]: on this node's way out. With no setting, all is well again.
# A change keeps the earlier rate unless it names one.
netem() { tc qdisc change dev "$(netdev "$1")" root netem limit 100000 rate 0bit "${@:2}"; }

# Each of these takes a FABRIC. The address is the second one.
lose_device() { rdma_del "$1"; }
regain_device() { rdma_add "$1"; }
lose_address() { ip address delete "$(addr2 "$1")/24" dev "$(netdev "$1")"; }

# mend_rxe [NETWORK]
# rxe fails its management QP for good when that cannot route a packet, such as the
# disconnect from an address that has gone. Only a new device mends it; this then prints 1.
mend_rxe() {
	local network=${1:-roce}

	[[ $(rdma resource show qp link "$(rdma_dev "$network")/1") == *"type GSI state ERR"* ]] || return 0
	rdma_del "$network" && rdma_add "$network" && echo 1
}

# regain_address FABRIC [ADDRESS]
regain_address() {
	ip address add "${2:-$(addr2 "$1")}/24" dev "$(netdev "$1")" || return
	[[ $1 != roce* ]] || mend_rxe "$1" >/dev/null
}

lose_module() { unload "rdsx_$(short_name "$1")"; }
regain_module() { load_rdsx; }

# many_addrs FABRIC NODE COUNT: a range for rdsx-drive, which add_addrs makes exist.
many_addrs() { echo "$(by_fabric "$1" 10.1 10.2 10.3).$2.1+$3"; }

# change_addrs add|delete FABRIC COUNT
change_addrs() {
	local i net dev

	net=$(by_fabric "$2" 10.1 10.2 10.3) && dev=$(netdev "$2") || return
	for ((i = 1; i <= $3; i++)); do
		echo "address $1 $net.$NODE.$i/32 dev $dev"
	done | ip -batch - && ip route "$1" "$net.0.0/16" dev "$dev"
}

add_addrs() { change_addrs add "$@"; }
delete_addrs() { change_addrs delete "$@"; }

# Jobs

declare -A JOBS

# start NAME COMMAND...: in the background, with its output kept for "succeeds".
start() {
	local _in_job=1

	: >"/run/job.$1"
	"${@:2}" &>>"/run/job.$1" &
	JOBS[$1]=$!
}

# printed NAME REGEX
printed() { grep -qE "$2" "/run/job.$1"; }

running() { kill -0 "${JOBS[$1]}" 2>/dev/null; }

# start_ready NAME COMMAND...: also waits until it says that it is ready.
start_ready() {
	start "$@"
	wait_for "$PATIENCE" printed "$1" '^(ready|started)' && return
	cat "/run/job.$1"
	return 1
}

# succeeds NAME: waits for its end, and prints the last of its output.
succeeds() {
	local status=0

	wait "${JOBS[$1]}" || status=$?
	tail -n 40 "/run/job.$1"
	return $status
}

# squat ADDRESS PORT: the job "squatter" takes that TCP port.
squat() {
	start_ready squatter python3 -I -S -u -c "
import _socket, time
listener = _socket.socket()
listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
listener.bind(('$1', $2))
listener.listen()
print('ready')
time.sleep(600)"
}

# Traffic

# stress OPTION... NODE...: one run of rdsx-stress on nodes 1 and 2.
stress() {
	local command=(rdsx-stress -q -W "$PATIENCE" -C 203.0.113.1 "$@") other status=0
	local log=/run/stress.2.$BASHPID

	on 2 "${command[@]}" >"$log" 2>&1 &
	other=$!
	"${command[@]}" || status=$?
	wait $other && ((!status)) && return
	cat "$log"
	return 1
}

# start_traffic FABRIC [OPTION...]: checked requests and replies, until stop_traffic.
# TRAFFIC_ADDR=addr2 picks the second addresses.
start_traffic() {
	start_ready "traffic.$1" stress -p "$(by_fabric "$1" 4021 4022 4023)" -T 0 "${@:2}" \
		"$("${TRAFFIC_ADDR:-addr}" "$1" 1)" "$("${TRAFFIC_ADDR:-addr}" "$1" 2)"
}

# Fails unless every datagram came once, in order and intact.
stop_traffic() {
	rdsx-stress --stop -C 203.0.113.1 -p "$(by_fabric "$1" 4021 4022 4023)"
	succeeds "traffic.$1"
}

# flows [COUNT]: waits until this node's programs have read so many more datagrams.
flows() {
	local before

	before=$(counter recv_delivered) || return
	wait_for "$PATIENCE" is counter recv_delivered -ge $((before + ${1:-50})) >/dev/null
}

# under_resets FABRIC NODE...: each in turn resets its connections, under checked traffic.
under_resets() {
	local node

	start_traffic "$1" -S 2 -R 2 -s 0-20K || return
	for node in "${@:2}"; do
		flows 50 && on "$node" rdsx-drive reset "$(addr "$1" "$node")" || return
	done
	flows 50 && stop_traffic "$1"
}

# stream FABRIC FROM-NODE TO-NODE OPTION...: rdsx-drive's source and sink.
stream() {
	local sink=sink.$BASHPID options=(-W "$PATIENCE" "${@:4}")

	start_ready $sink on "$3" rdsx-drive sink "${options[@]}" "$(addr "$1" "$3")" &&
		on "$2" rdsx-drive source "${options[@]}" "$(addr "$1" "$2")" "$(addr "$1" "$3")" &&
		succeeds $sink
}

# map_stops FABRIC FROM-NODE TO-NODE: such a stream, whose sink sleeps until its map has
# blocked the source. A sink that reads may clear its bit before any send meets it.
map_stops() {
	local options=(-W "$PATIENCE" -n 300 -s 4K -b 16K) to blocked status=0

	to=$(addr "$1" "$3") && blocked=$(on "$2" counter cong_send_blocked) &&
		on "$3" rm -f /run/gate &&
		start_ready sink on "$3" rdsx-drive sink "${options[@]}" -g /run/gate "$to" || return
	start source on "$2" rdsx-drive source "${options[@]}" "$(addr "$1" "$2")" "$to"
	wait_for "$PATIENCE" is on "$2" counter cong_send_blocked -gt "$blocked" || status=$?
	on "$3" touch /run/gate && succeeds sink && succeeds source && return $status
}

# pings FABRIC FROM-NODE TO-NODE
pings() { on "$2" rdsx-ping -q -c 1 -W "$PATIENCE" -I "$(addr "$1" "$2")" "$(addr "$1" "$3")"; }

# leave_orphan HERE THERE: a socket closes with a datagram that THERE has not acknowledged.
leave_orphan() { [[ $(rdsx-drive source -W 50ms "$1" "$2" 2>&1) == *"never acknowledged"* ]]; }

# quiet FABRIC SECONDS: no node sends a frame for so long.
quiet() {
	local before

	before=$(total fabric_counter "$1" tx_frames) || return
	nap "$2"
	is total fabric_counter "$1" tx_frames -eq "$before"
}
