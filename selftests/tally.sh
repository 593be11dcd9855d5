# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Counts the TAP results of one test after another, for selftests/run.

passed=0 failed=0 failures=() skips=() times=()
current='' # the test that is running, if any

begin_test() {
	current=$1 began=$SECONDS plan='' results=0 failed_before=$failed passed_before=$passed
	echo "=== $current"
}

failure() {
	failed=$((failed + 1))
	failures+=("$1")
}

# Indented lines are a subtest's own, and are not counted.
tally_line() {
	local line=${1^^}

	# The kselftest harness's running commentary repeats what the results say.
	[[ $1 == '#  RUN '* || $1 == '#            OK '* ]] || echo "$1"
	[[ $current ]] || return 0
	if [[ $1 =~ ^not\ ok($|\ ) ]]; then
		results=$((results + 1))
		failure "$current: $1"
	elif [[ $1 =~ ^ok($|\ ) ]]; then
		results=$((results + 1))
		if [[ $line =~ \#\ *(SKIP|TODO|XFAIL) ]]; then
			skips+=("$current: $1")
		else
			passed=$((passed + 1))
		fi
	elif [[ $line =~ ^1\.\.0\ *\#\ *SKIP ]]; then
		plan=skip skips+=("$current: $1")
	elif [[ $line =~ ^1\.\.([0-9]+) ]]; then
		plan=${BASH_REMATCH[1]}
	elif [[ $line == "BAIL OUT!"* ]]; then
		failure "$current: $1"
	fi
}

# end_test STATUS|PROBLEM [CPU-SECONDS]
end_test() {
	local problem='' verdict=PASS took

	if [[ $1 == *[^0-9]* ]]; then
		problem=$1
	elif (($1 && failed == failed_before)); then
		problem="exit status $1"
	elif [[ ! $plan ]]; then
		problem="no plan"
	elif [[ $plan != "$results" && $plan:$results != skip:0 || $plan == 0 ]]; then
		problem="planned $plan results, gave $results"
	fi
	[[ ! $problem ]] || failure "$current: $problem"
	((passed > passed_before)) || verdict=SKIP
	((failed == failed_before)) || verdict=FAIL
	took=$((SECONDS - began))
	times+=("$took $current")
	echo "--- $verdict $current ($took s${2:+, $2 s of CPU})${problem:+: $problem}"
	echo
	current=''
}

mark_tally() {
	mark=("$passed" "$failed" "${#skips[@]}" "${#times[@]}")
}

# Forgets the results since mark_tally, and the test that is running.
rewind_tally() {
	passed=${mark[0]} failed=${mark[1]} current=''
	failures=("${failures[@]:0:failed}") skips=("${skips[@]:0:mark[2]}") times=("${times[@]:0:mark[3]}")
}

# save_tally FILE: for another process's add_tally.
save_tally() {
	{
		echo "passed=\$((passed + $passed)) failed=\$((failed + $failed))"
		echo "failures+=(${failures[*]@Q}) skips+=(${skips[*]@Q}) times+=(${times[*]@Q})"
	} >"$1"
}

# shellcheck source=/dev/null
add_tally() { . "$1" && rm "$1"; }

# Fails unless something passed and nothing failed.
summary() {
	if ((${#times[@]} > 1)); then
		echo "The slowest tests, of $SECONDS s in all:"
		printf '%s\n' "${times[@]}" | sort -s -k 1,1nr | awk 'NR <= 10 { s = $1; $1 = ""; printf "%6d s %s\n", s, $0 }'
	fi
	((!${#skips[@]})) || printf 'SKIPPED %s\n' "${skips[@]}"
	((!failed)) || printf 'FAILED %s\n' "${failures[@]}"
	echo "$passed passed, $failed failed"
	((passed && !failed))
}
