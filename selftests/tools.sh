# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For cluster tests that read what the tools print. It includes faults.sh.
# shellcheck source=selftests/faults.sh
. "$(dirname "${BASH_SOURCE[0]}")/faults.sh"

: >/run/json

soon() { wait_for "$PATIENCE" "$@"; }

# capture COMMAND...: sets $stdout, $output (both streams) and $status, and keeps any JSON.
capture() {
	local stderr

	"$@" >/run/stdout 2>/run/stderr
	status=$?
	IFS= read -rd '' stdout </run/stdout
	IFS= read -rd '' stderr </run/stderr
	output=$stdout$stderr
	echo "${output}exit status $status"
	[[ " $* " != *" --json "* ]] || printf %s "$stdout" >>/run/json
}

# gives STATUS REGEX... -- COMMAND...: its output matches each extended regular expression.
gives() {
	local wanted=$1 patterns=() pattern

	shift
	while [[ $1 != -- ]]; do
		patterns+=("$1")
		shift
	done
	capture "${@:2}"
	((status == wanted)) || return
	for pattern in "${patterns[@]}"; do
		[[ $output =~ $pattern ]] && continue
		echo "nothing matches: $pattern"
		return 1
	done
}

# contains TEXT...: the last output has each, byte for byte.
contains() {
	local text

	for text; do
		[[ $output == *"$text"* ]] && continue
		echo "it lacks: $text"
		return 1
	done
}

# holds FILTER: jq finds it true of the last line of the last output.
holds() { on_host jq -se "last | $1" </run/stdout; }

# Each line that --json has printed is one object. jq would let a raw control or stray byte pass.
all_json_parses() {
	! LC_ALL=C grep -n '[^ -~]' /run/json &&
		on_host jq -nRe '[inputs | fromjson | type] | unique == ["object"]' </run/json
}

# --check

# names_now LINK REGEX ARGUMENT...: --check finds that link broken. It runs on node $AT and under
# $WRAPPER, if they are set. This sets $cure and $node from what is printed.
names_now() {
	local at=${AT:-1} line=$'\n'"broken +$1 +[^"$'\n'"]*$2" command

	read -ra command <<<"${AT:+on $AT} ${WRAPPER-} rdsx-info --check -W 0.4"
	capture "${command[@]}" "${@:3}"
	cure=false node=$at
	((status == 1)) && [[ $'\n'$stdout =~ $line ]] || return
	cure=${stdout##*$'\n    '}
	cure=${cure%$'\n'}
	[[ $stdout != *$'\nRun on the peer:\n'* ]] || node=$((3 - at))
}

# On a slow host, so short a wait can end at an earlier link. But no try may find all well.
names() {
	local end=$((SECONDS + PATIENCE / 4))

	until names_now "$@"; do
		((status == 1 && SECONDS < end)) || return
	done
}

is_whole() { gives 0 'Nothing is broken' -- rdsx-info --check -W "$PATIENCE" "$@"; }

run_cure() {
	echo "node $node: $cure"
	MODPROBE_OPTIONS='-C /dev/null -d /run/root' on "$node" bash -c "$cure"
}

mends() { run_cure && is_whole "$@"; }

# cure_is NODE COMMAND
cure_is() {
	echo "node $node: $cure"
	[[ $node == "$1" && $cure == "$2" ]]
}

# ping_says REASON ARGUMENT...: on node $AT, if that is set.
ping_says() {
	gives 1 "\"type\":\"summary\".*\"reason\":\"$1\"" -- \
		${AT:+on "$AT"} rdsx-ping --json -c 1 -W 0.5 "${@:2}"
}
