# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The soak's checked traffic on $fabric, between the second addresses of nodes 1 and 2.

declare -A PORTS=([requests]=4021 [flood]=4030)

declare -A TOTALS STREAM SENDER READER
streams=0
lasting=() # the jobs that must not end by themselves

# add_up WHAT COUNT
add_up() { TOTALS[$fabric $1]=$((${TOTALS[$fabric $1]:-0} + ${2:-0})); }

# A job that bash has yet to reap has ended too, although kill(2) still finds it.
ended() {
	local stat

	! read -r stat 2>/dev/null <"/proc/${JOBS[$1]}/stat" || [[ $stat == *") Z "* ]]
}

all_running() {
	local job

	for job in "${lasting[@]}"; do
		ended "$job" || continue
		echo "the job '$job' has ended:"
		succeeds "$job"
		return 1
	done
}

# await COMMAND...: as wait_for, but it gives up as soon as a check of the traffic fails.
await() {
	local end=$((SECONDS + PATIENCE))

	until wait_for 4 "$@" &>/dev/null; do
		all_running || return
		if ((SECONDS >= end)); then
			echo "still false after $PATIENCE s: $*"
			return 1
		fi
		# The packet that rxe cannot route can come long after an address has gone.
		[[ $fabric != roce ]] || add_up "rxe devices replaced" "$(total mend_rxe)"
	done
}

# start_lasting NAME NODE PROGRAM...: it takes only the CPU time that the faults and checks leave.
start_lasting() { lasting+=("$1") && start "$1" on "$2" chrt --idle 0 "${@:3}"; }

# let_end NAME: that job may end from now on.
let_end() {
	local i

	for i in "${!lasting[@]}"; do
		[[ ${lasting[i]} != "$1" ]] || unset 'lasting[i]'
	done
}

# Streams

# new_stream NAME READING-NODE
new_stream() { STREAM[$1]=$((++streams)) READER[$1]=$2; }

# start_stream NAME COMMAND NODE ADDRESS READING-NODE
start_stream() {
	new_stream "$1" "$5"
	SENDER[$1]=$3
	start_lasting "$1" "$3" rdsx-drive "$2" -T "$(transport "$fabric")" -i $streams \
		-g /run/gate.$streams "$4" "$(addr2 "$fabric" "$5")"
	await printed "sink.$5" "^stream $streams begins"
}

# stream_ends NAME TOTAL
stream_ends() {
	local end="^stream ${STREAM[$1]} ends after "

	await printed "sink.${READER[$1]}" "$end" &&
		add_up "$2 datagrams" "$(sed -n "s/$end//p" "/run/job.sink.${READER[$1]}")"
}

# stop_stream NAME [TOTAL]
stop_stream() {
	let_end "$1"
	on "${SENDER[$1]}" touch "/run/gate.${STREAM[$1]}" && await ended "$1" && succeeds "$1" &&
		stream_ends "$1" "${2:-service}"
}

# Transfers. They are those of rdsx-drive, since rdsx-stress ends at one that is broken off.

transfers_begun() {
	rdsx-info -c | awk -v name="^$(short_name "$1")_rdma_" '$1 ~ name { n += $2 } END { print n + 0 }'
}

transfers_work() { [[ $(tail -n 1 /run/job.borrow) == ready ]]; }

# start_transfers NODE: it writes to a region of the other node and reads that back.
start_transfers() {
	[[ $fabric != tcp ]] || return 0
	borrower=$1 gate=/run/gate.$((++streams))
	begun=$(on "$1" transfers_begun "$fabric") || return
	start_lasting borrow "$1" rdsx-drive borrow -s 100K -W "$PATIENCE" -g "$gate" \
		"$(addr2 "$fabric" "$1")" "$(addr2 "$fabric" $((3 - $1)))"
	await printed borrow ^ready
}

# A module that is loaded anew counts from 0, so the total may be too low.
stop_transfers() {
	local now

	[[ $fabric != tcp ]] || return 0
	await transfers_work && let_end borrow && on "$borrower" touch "$gate" && await ended borrow &&
		succeeds borrow && now=$(on "$borrower" transfers_begun "$fabric") || return
	add_up "transfers, at least" $((now > begun ? now - begun : 0))
	add_up "transfers broken off" "$(grep -c ^status /run/job.borrow)"
}

# The load that lasts through several faults

# start_stress NAME OPTION...
start_stress() {
	local n

	for n in 1 2; do
		start_lasting "$1.$n" $n rdsx-stress -q -T 0 -W "$PATIENCE" --join-timeout "$PATIENCE" \
			-C 203.0.113.1 -p "${PORTS[$1]}" "${@:2}" "$(addr2 "$fabric" 1)" "$(addr2 "$fabric" 2)"
	done
}

# start_load SEED NODE: the node has the zero-copy sender.
start_load() {
	local n tos=(-Q 3)

	[[ $fabric != tcp ]] || tos=()
	gate_of_sinks=/run/gate.$((++streams))
	for n in 1 2; do
		start_lasting sink.$n $n rdsx-drive collect -T "$(transport "$fabric")" -g "$gate_of_sinks" \
			"$(addr2 "$fabric" $n)"
		[[ $fabric == tcp ]] ||
			start_lasting lend.$n $n rdsx-drive lend -s 100K "$(addr2 "$fabric" $n)"
	done
	start_stress requests --seed "$1" -j 2 -S 2 -R 2 -s 0-70K -a 0-300 -d 2
	start_stress flood --seed "$1" -o -s 0-12K --rcvbuf 32K --sndbuf 256K "${tos[@]}"
	for n in "${lasting[@]}"; do
		await printed "$n" '^(ready|started)' || return
	done
	start_stream zerocopy zerocopy "$2" "$(addr2 "$fabric" "$2")" $((3 - $2))
}

# stop_stress NAME TOTAL
stop_stress() {
	let_end "$1.1" && let_end "$1.2" && rdsx-stress --stop -C 203.0.113.1 -p "${PORTS[$1]}" &&
		await ended "$1.1" && succeeds "$1.1" && succeeds "$1.2" || return
	add_up "$2" "$(awk '/^requests:/ { print $4 }' "/run/job.$1.1")"
	add_up "requests and flood, MB" "$(awk '/^payload:/ { print int($2 / 1e6) }' "/run/job.$1.1")"
}

# Fails unless everything came once, in order and intact.
stop_load() {
	signal_senders CONT && stop_stress requests "requests answered" &&
		stop_stress flood "flood datagrams" && stop_stream zerocopy zero-copy && all_running || return
	lasting=()
	on_all sh -c "touch $gate_of_sinks; pkill -f '^rdsx-drive lend'; :"
	succeeds sink.1 && succeeds sink.2 && wait
}

# received: for each connection of the load, the next number that this node expects.
received() {
	rdsx-info -n | awk -v here="$(addr2 "$fabric" 1)" -v there="$(addr2 "$fabric" 2)" \
		'$1 == here && $2 == there { print $5 == "up" ? $7 : "down" }'
}

# passed NUMBER...: each connection is up, and has come 30 datagrams past its number.
passed() {
	local now

	for now in $(received); do
		[[ $now != down ]] && ((now - $1 >= 30)) && shift || return
	done
	(($# == 0))
}

all_up() { numbers=$(received) && [[ $numbers && $numbers != *down* ]]; }

# shellcheck disable=SC2086
load_flows() { await all_up && await passed $numbers; }

# signal_senders SIGNAL: the sinks go on reading.
signal_senders() {
	local command=(pkill "-$1" -f '^rdsx-(stress|drive zerocopy)')

	on 2 "${command[@]}" &
	"${command[@]}" && wait $!
}
