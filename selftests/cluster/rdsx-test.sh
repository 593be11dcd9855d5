#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rdsx-test passes on sound hosts, names what they lack, and reports each kind of failure.
# cpus: 1
# kernels: 6.12 7.3 debug
# suite: long
# timeout: 600
# shellcheck source=selftests/tools.sh disable=SC2317
. "$(dirname "$0")/../tools.sh"

SHIM=LD_PRELOAD=$RDSX_TOP/build/selftests/shim/faults.so
ROCE=("$(addr roce 1)" "$(addr roce 2)")
TCP=("$(addr tcp 1)" "$(addr tcp 2)")
BOTH="on ${ROCE[0]} and ${ROCE[1]}"

# begin NODE ARGUMENT...: starts the job nodeN, under the words of $UNDER_N if that is set.
begin() {
	local under=UNDER_$1

	# shellcheck disable=SC2086 # It is a list of words.
	start "node$1" on "$1" env ${!under-} rdsx-test -T 0.1 -W "$PATIENCE" -C 203.0.113.1 \
		-f -o "$OUT/report.$1" "${@:2}"
}

# end STATUS: both jobs end with it. What they printed goes in $output.
end() {
	local statuses

	wait "${JOBS[node1]}"
	statuses=$?
	wait "${JOBS[node2]}"
	statuses+=" $?"
	output=$(</run/job.node1)$'\n'$(</run/job.node2)
	echo "$output"$'\n'"exit statuses: $statuses"
	[[ $statuses == "$1 $1" ]]
}

# pair STATUS ARGUMENT...
pair() { begin 1 "${@:2}" && begin 2 "${@:2}" && end "$1"; }

# report_has NODE REGEX...
report_has() {
	local report pattern

	report=$(<"$OUT/report.$1") || return
	for pattern in "${@:2}"; do
		[[ $report =~ $pattern ]] && continue
		echo "$report"$'\n'"nothing in the report of node $1 matches: $pattern"
		return 1
	done
}

reports_have() { report_has 1 "$@" && report_has 2 "$@"; }

# row STEP RESULT [REMARK]: a pattern for a row of the table.
row() { echo "\| $1 \| [^|]* \| $2 \| [0-9.]+ \| ${3-} \|"; }

# resets TOS: how many links of that connection have ended.
resets() {
	[[ $(rdsx-info -d --json --tos "$1" "${ROCE[1]}") =~ \"resets\":([0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}

passes_on_roce() {
	rdsx-ping -c 1 -W "$PATIENCE" -Q 4 "${ROCE[1]}" && pair 0 "${ROCE[@]}" &&
		reports_have '^# rdsx-test of [^*]*\*\*PASSED\*\*. Of 24 steps: 24 passed\.' \
			"${ROCE[0]} uses software RDMA" "${ROCE[1]} uses software RDMA" \
			"$(row bench-round-trip passed '[0-9]+/s; median [1-9][^|]* us')" \
			"$(row bench-write passed '[0-9]+/s; [0-9.]*[1-9][0-9.]* MB/s')"
}

describes_both() {
	reports_have "holds the addresses and host names" "host +node1.*host +node2" \
		"rdsx +[0-9]+\.[0-9]+" "build ID +[0-9a-f]{40}" "kernel +$(uname -r | tr + .)" \
		"$(uname -m), 1 CPUs, pages of $(getconf PAGESIZE) bytes" "RDMA device +rxe0 port 1" \
		"driver +rxe" "link_layer +Ethernet" "MTU +9000" "dcb pfc show dev roce0" \
		"ib/frame_size = 32768"
}

# A reset that comes while the last is still being mended may find no link.
reset_one_connection() { is resets 0 -ge 5 && is resets 4 -eq 0; }

iwarp_lacks_atomics() {
	pair 0 --steps mixed-1m,atomics "$(addr iwarp 1)" "$(addr iwarp 2)" &&
		reports_have "1 passed, 1 not supported, 22 left out" "driver +siw" "software RDMA" \
			"$(row atomics 'not supported' "on $(addr iwarp 1) and $(addr iwarp 2)")"
}

tcp_has_rdma() {
	pair 0 --no-resets --steps '*-streamed,*read*,*write*,mixed*,atomics,resets' "${TCP[@]}" &&
		reports_have "14 passed, 10 left out" "${TCP[0]} uses TCP" \
			"$(row resets 'left out')"
}

one_lacks_atomics() {
	pair 3 --steps atomics "${ROCE[0]}" "$(addr iwarp 2)" &&
		reports_have INCOMPLETE "$(row atomics 'not supported' "on $(addr iwarp 2)")"
}

one_lacks_privilege() {
	local before

	before=$(resets 0) &&
		UNDER_2="setpriv --bounding-set -net_admin" pair 3 --steps check,sizes-1m,resets \
			"${ROCE[@]}" &&
		reports_have INCOMPLETE "$(row check passed)" \
			"$(row sizes-1m 'not permitted' "on ${ROCE[1]}; its buffers[^|]*")" \
			"$(row resets 'not permitted' "on ${ROCE[1]}; run it as root[^|]*")" &&
		is resets 0 -eq "$before"
}

# Node 1 spoils a datagram and node 2 a WRITE. Only the second line in the log is of the run.
reports_faults() {
	local arguments=(--steps 'sizes-streamed,write-aligned-once,bench-round-trip' "${ROCE[@]}")

	echo "<7>rdsx: a line before the run" >/dev/kmsg
	UNDER_1="$SHIM SHIM_FAULT=flip_last SHIM_AT=99 SHIM_WORD=1-260" begin 1 "${arguments[@]}"
	wait_for "$PATIENCE" printed node1 ^Waiting
	echo "<7>rxe0: a line amid the run" >/dev/kmsg
	echo "<7>a line of something else" >/dev/kmsg
	UNDER_2="$SHIM SHIM_FAULT=shorten_transfer SHIM_AT=1 SHIM_WORD=write" begin 2 "${arguments[@]}"
	end 1 && reports_have '\*\*FAILED\*\*. Of 24 steps: 1 passed, 2 FAILED' \
		"$(row sizes-streamed FAILED "$BOTH")" "$(row write-aligned-once FAILED "$BOTH")" \
		"$(row bench-round-trip passed '[^|]+')" \
		"step: sizes-streamed.*rdsx-stress -q -o -s 1-260 .*99 is corrupt from byte 99;.*step: write" \
		"step: write-aligned-once.*RDMA WRITE 1 is corrupt from byte 65535 of 65536" \
		"rdsx-info -d [^\$]*rxe0" "\] rxe0: a line amid the run" &&
		! grep -E "before the run|something else" "$OUT"/report.[12]
}

outlasts_hang() {
	UNDER_2="$SHIM SHIM_FAULT=freeze SHIM_AT=1 SHIM_WORD=1-260" \
		pair 1 -W 3 --steps sizes-single,bench-round-trip "${TCP[@]}" &&
		reports_have "$(row sizes-single HUNG "on [^|]*${TCP[1]}")" "did not end in time" \
			"$(row bench-round-trip passed '[^|]+')"
}

# A copy of rdsx-test finds these in place of the real tools.
make_noisy_tools() {
	mkdir -p /run/noisy && cp "$RDSX_TOP/tools/rdsx-test" /run/noisy &&
		printf '#!/bin/sh\nprintf "%s%%3000s\\nlast\\n" x\nexit 1\n' '\140\140\140\n# \033[2J\r\377\n' \
			>/run/noisy/rdsx-stress &&
		chmod +x /run/noisy/rdsx-stress && cp /run/noisy/rdsx-{stress,info}
}

# Each of the 24 steps fails with 3,000 bytes or more on each host. The hosts have a block too.
stays_small_and_inert() {
	local under=PATH=/run/noisy:$PATH

	on_all make_noisy_tools && UNDER_1=$under UNDER_2=$under pair 1 "${ROCE[@]}" &&
		reports_have "24 FAILED" 'step: bench-write.*\\x60\\x60\\x60.# \\x1b\[2J\\x0d\\xff.*\[\.\.\.\].*last' &&
		is stat -c %s "$OUT/report.1" -le 60000 && is grep -c '```' "$OUT/report.1" -eq 100 &&
		! LC_ALL=C grep -n $'[^\t -~]' "$OUT/report.1"
}

# Node 1's process gets a signal amid a step that would last.
reports_early_end() {
	local arguments=(-T 100 --steps 'check,bench-round-trip,bench-small' "${TCP[@]}")

	begin 1 "${arguments[@]}"
	begin 2 "${arguments[@]}"
	wait_for "$PATIENCE" pgrep -f -- "^rdsx-stress .*-T 100" && kill "$(pgrep -x rdsx-test)"
	end 5 && reports_have INCOMPLETE "$(row check passed)" "$(row bench-small 'not reached')" &&
		report_has 1 "A signal ended the run" "$(row bench-round-trip 'not reached')" &&
		report_has 2 "$(row bench-round-trip FAILED "on [^|]*")" "${TCP[0]} was stopped" &&
		! pgrep -x rdsx-stress
}

# waits_alone ADDRESS...: it leaves no file.
waits_alone() {
	gives 5 "${ROCE[1]} has not joined" -- \
		rdsx-test --join-timeout 0.2 -o /run/unwritten "$@" && [[ ! -e /run/unwritten ]]
}

refuses_other_arguments() {
	echo old >"$OUT/report.1"
	begin 1 "${ROCE[@]}"
	begin 2 --no-resets "${ROCE[@]}"
	end 2 && contains "the arguments differ" "the other has: -T 0.1 -W $PATIENCE -Q 0 --no-resets" &&
		[[ $(<"$OUT/report.1") == old ]]
}

# refuses STATUS REGEX ARGUMENT...
refuses() { check "refused: ${*:3}" gives "$1" "$2" -- rdsx-test "${@:3}"; }

with_tcp
check "the modules load" fresh_rdsx || finish

check "all passes on RoCE" passes_on_roce
check "each report describes both hosts" describes_both
check "that connection alone was reset" reset_one_connection
check "iWARP has no atomics" iwarp_lacks_atomics
check "TCP has RDMA operations too" tcp_has_rdma
check "one host has no atomics" one_lacks_atomics
check "one host lacks CAP_NET_ADMIN" one_lacks_privilege
check "a spoilt datagram and a spoilt WRITE are reported, and the next step runs" reports_faults
check "a step that hangs is ended, and the next runs" outlasts_hang
check "much and hostile output stays small, and stays text" stays_small_and_inert
check "both hosts report a run that ends early" reports_early_end
check "the second host is absent" waits_alone "${ROCE[@]}"
check "the first host is absent" waits_alone "${ROCE[1]}" "${ROCE[0]}"
check "other arguments are refused, and the old report stays" refuses_other_arguments

echo old >/run/old
refuses 2 "/run/old exists" -o /run/old "${ROCE[@]}"
refuses 3 "cannot write /run/none/report" -o /run/none/report "${ROCE[@]}"
refuses 2 "takes two addresses" "${ROCE[0]}"
refuses 2 "are the same" "${ROCE[0]}" "${ROCE[0]}"
refuses 2 "both addresses of this host" "${ROCE[0]}" "$(addr2 roce)"
refuses 3 "neither" "${ROCE[1]}" "$(addr2 roce 2)"
refuses 2 "'reads' matches no step" --steps check,reads "${ROCE[@]}"
refuses 2 "leave no step" --steps resets --no-resets "${ROCE[@]}"
refuses 2 "--duration: '0'" -T 0 "${ROCE[@]}"
finish
