#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How soon RDSX_PEER_MONITOR tells of a silent peer, and what that costs other connections.
# kernels: 6.12 debug
# cpus: 1
# timeout: 300
# suite: long
# alone: yes
# shellcheck source=selftests/tenant/tenant.sh disable=SC2317
. "$(dirname "$0")/../tenant/tenant.sh"

# silence [SETTING...]: node 2's netem on all of $fabrics at once.
silence() {
	local fabric commands=''

	for fabric in "${fabrics[@]}"; do
		commands+="qdisc change dev $(netdev "$fabric") root netem limit 100000 $*"$'\n'
	done
	echo -n "$commands" >"$OUT/netem" && on 2 tc -batch "$OUT/netem"
}

# Each fabric has an idle connection and a busy one.
start_monitors() {
	local fabric

	monitors=()
	for fabric in "${fabrics[@]}"; do
		start_monitor "$fabric.idle" monitor "$fabric" addr
		start_monitor "$fabric.busy" busy "$fabric" addr2
		monitors+=("$fabric".{idle,busy})
	done
	all_ready "${monitors[@]}"
}

# outage PEER DELAY-MS LIMIT-MS
outage() {
	local case="$1, delay of $2 ms" job silent_us ms

	check "$case: sockets monitor the peer" start_monitors || finish
	nap $(($2 / 1000 + 1))
	check "$case: while it answers, they hear nothing" told 0 '' "${monitors[@]}"
	silence loss 100%
	silent_us=${EPOCHREALTIME/./}
	nap $(($3 / 1000)).$(($3 % 1000 / 100))
	for job in "${monitors[@]}"; do
		told 1 unreachable "$job" &>/dev/null
		ms=${event_us:+$(((event_us - silent_us) / 1000))}
		note "$case: $job: told after ${ms:-more than $3} ms"
		check "$case: $job: told within $3 ms" between "$ms" 0 "$3"
	done
	silence
	check "$case: and then that it is back" told "$PATIENCE" 'unreachable reachable' "${monitors[@]}"
	check "$case: the monitors end" end_jobs "${monitors[@]}"
}

outages() {
	outage "$1" 3000 5000
	set_core unreachable_delay_ms 1000
	outage "$1" 1000 1500
}

sent() { rdsx-info -c | awk '/_tx_frames / { n += $2 } END { print n }'; }

# A monitored connection is probed at least twice in this time.
sends_nothing() {
	local before

	before=$(sent) && nap 2 && is sent -eq "$before"
}

# The ordinary heartbeat comes after ten seconds of silence.
ping_all() {
	local fabric address

	for fabric in "${fabrics[@]}"; do
		for address in addr addr2; do
			rdsx-ping -q -c 1 -W "$PATIENCE" -I "$($address "$fabric" 1)" \
				"$($address "$fabric" 2)" || return
		done
	done
	nap 1
}

# intree_peer FABRIC MODULE
intree_peer() {
	fabrics=("$1")
	check "the kernel's RDS on $1: the modules load" \
		eval "on_all wait_for 20 unload_any && load_rdsx && on 2 modprobe $2" || finish
	outages "the kernel's RDS"
}

with_tcp
fabrics=(roce iwarp tcp)
check "the modules load" fresh_rdsx || finish
outages rdsx
check "the connections stay when their monitors have gone" ping_all
check "and then send nothing" wait_for "$PATIENCE" sends_nothing
check "nor was a silent peer taken to have restarted" is counter conn_peer_restarted -eq 0

# The kernel's RDS sets off lockdep.
if [[ $RDSX_KERNEL != debug ]]; then
	intree_peer roce rds_rdma
	intree_peer tcp rds_tcp
fi
finish
