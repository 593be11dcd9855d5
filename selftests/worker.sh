# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# A worker of selftests/run: it takes jobs that no other has taken, and boots the clusters for them.
# A job is "host", or an index into these arrays. Jobs of one kind can share a boot.
job_kind=() job_limit=() job_script=() # a kind is KERNEL:NODES:CPUS:BUILD:ALONE:NETWORKS:CMDLINE

HOST_TIMEOUT=900
TIDY_TIMEOUT=60 # for a guest to clean up after a test, or to report its timeout
REPEATS=2       # for each kind, after a fault of the emulator

claim() { mkdir "$state/job.$1" 2>/dev/null; }

# Adds a job of the present kind to an empty $queue, if one is left.
refill() {
	local job

	((${#queue[@]} == 0)) || return 0
	for job in "${jobs[@]}"; do
		[[ $job != host && ${job_kind[job]} == "$kind" ]] && claim "$job" && queue=("$job") && return
	done
	return 1
}

# Beside other workers, a test's output is held back until it is whole.
flush() {
	[[ $held ]] || return 0
	flock "$state" cat "$held" >&"$output"
	: >"$held"
}

run_host_test() {
	local line fd status

	begin_test "${1##*/} on the host"
	exec {fd}< <(cd "$UNIT" && exec timeout -k 5 $HOST_TIMEOUT "$(realpath "$1")" 2>&1 </dev/null)
	child=$!
	while IFS= read -r -u "$fd" line || [[ $line ]]; do
		tally_line "$line"
	done
	exec {fd}<&-
	wait "$child"
	status=$? child=''
	((status != 124)) || status="timed out"
	end_test "$status"
	flush
}

run_host_tests() {
	local test

	build "$UNIT" || return
	for test in "${host_tests[@]}"; do
		run_host_test "$test"
	done
}

# The CPU time of the guests so far, in hundredths of a second.
guest_ticks() {
	local pid stat ticks=0

	for pid in $(pgrep -P "$child" qemu); do
		read -ra stat <"/proc/$pid/stat" && ticks=$((ticks + stat[13] + stat[14]))
	done 2>/dev/null
	echo $ticks
}

# Where to begin again if the emulator fails.
checkpoint() {
	mark_tally
	unfinished=()
}

# follow FROM-FD TO-FD: hands selftests/batch the jobs of $queue, and tallies what it prints.
# Sets $warning to a kernel's first complaint. Fails if the guests fall silent past a test's limit.
follow() {
	local line deadline='' limit what ticks=0

	for (( ; ; )); do
		[[ ! $deadline ]] || ((SECONDS < deadline)) || return 1
		IFS= read -r -u "$1" ${deadline:+-t $((deadline > SECONDS ? deadline - SECONDS : 1))} line ||
			return $(($? > 128))
		case $line in
		"batch: next")
			what=''
			! refill || what="${job_limit[queue[0]]} ${job_script[queue[0]]}"
			echo "$what" >&"$2"
			;;
		"batch: begin "*)
			read -r _ _ limit what <<<"$line"
			deadline=$((SECONDS + limit + TIDY_TIMEOUT)) started=1 ticks=$(guest_ticks)
			if ((${#queue[@]})) && [[ $what == "${job_script[queue[0]]}" ]]; then
				unfinished+=("${queue[0]}") queue=("${queue[@]:1}")
			fi
			begin_test "$(basename "$what" .sh) on $kernel"
			;;
		*"batch: end "*)
			[[ $line == "batch: end "* ]] || tally_line "${line%batch: end *}"
			end_test "${line##*batch: end }" $((($(guest_ticks) - ticks + 50) / 100))
			flush
			# There a test is not over before the scan for leaks that ends its boot.
			[[ $kernel == debug ]] || checkpoint
			;;
		*)
			[[ $warning || ! $line =~ ^node.:.*($KERNEL_WARNING) ]] || warning=$line
			tally_line "$line"
			;;
		esac
	done
}

# Runs jobs in one cluster. It sets $problem, and has the status of tools/cluster/run.
boot() {
	local options=(-I -k "$kernel" -n "$nodes" -N "$networks" -c "$cpus" -a "$cmdline") pipe=$state/pipe.$BASHPID
	local from to job total=900 status second=''

	[[ $build == release ]] || options+=(-T)
	for job in "${!job_kind[@]}"; do
		[[ ${job_kind[job]} != "$kind" ]] || total=$((total + job_limit[job] + TIDY_TIMEOUT))
	done
	((networks == 1)) || second=", second networks"
	echo "booting kernel $kernel on $nodes node(s) with $cpus CPU(s), $build build$second${cmdline:+, with $cmdline}"
	mkfifo "$pipe" && exec {to}<>"$pipe" && rm "$pipe" || return 2
	exec {from}< <(exec "$CLUSTER/run" "${options[@]}" -t $total selftests/batch 2>&1 <&"$to")
	child=$!
	if ! follow "$from" "$to"; then
		problem="timed out, and the guests do not answer"
		kill "$child"
		cat <&"$from"
	fi
	exec {from}<&- {to}>&-
	wait "$child"
	status=$? child=''
	return $status
}

# run_kind JOB: boots as often as it takes, for that job and the others of its kind.
run_kind() {
	local kind=${job_kind[$1]} queue=("$1") unfinished repeats=0 problem started warning
	local kernel nodes cpus build networks cmdline

	IFS=: read -r kernel nodes cpus build _ networks cmdline <<<"$kind"
	while refill; do
		problem='' started='' warning=''
		checkpoint
		boot
		case $? in
		0) ;;
		123)
			if ((repeats++ < REPEATS)); then
				echo "--- REPEAT ${current:-the boot}: the emulator failed"
				rewind_tally
				queue=("${unfinished[@]}" "${queue[@]}")
				continue
			fi
			: "${problem:=the emulator failed}"
			;;
		125) : "${problem:=${warning:-a guest died}}" ;;
		*) : "${problem:=the cluster failed}" ;;
		esac

		if [[ $current ]]; then
			end_test "${problem:-cut short}"
		elif [[ ! $started ]]; then
			while refill; do
				failure "$(basename "${job_script[queue[0]]}" .sh) on $kernel: not run: ${problem:-no output}"
				queue=("${queue[@]:1}")
			done
		elif [[ $problem ]]; then
			failure "between tests on $kernel: $problem"
		fi
		flush
	done
}

# work TALLY-FILE HOLD-OUTPUT JOB...: in a process of its own.
# shellcheck disable=SC2034
work() {
	local jobs=("${@:3}") job output

	passed=0 failed=0 failures=() skips=() times=() child='' held=''
	trap '[[ ! $child ]] || kill "$child" 2>/dev/null' EXIT
	trap 'exit 143' TERM
	if (($2)); then
		held=$1.output
		exec {output}>&1 &>>"$held"
	fi
	for job in "${jobs[@]}"; do
		claim "$job" || continue
		if [[ $job == host ]]; then run_host_tests; else run_kind "$job"; fi
		flush
	done
	save_tally "$1"
}
