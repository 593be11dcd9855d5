# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For cluster tests that change keys. It includes paths.sh; Documentation/internals/testing.md
# describes each function.
# shellcheck source=selftests/paths.sh
. "$(dirname "${BASH_SOURCE[0]}")/paths.sh"

SELF_CONTAINED+=' load_keys'

# load_keys NUMBER...: on this node. Each number stands for a key.
load_keys() { printf '%064x\n' "$@" | "$RDSX_TOP/tools/rdsx-key" load -; }

# links_are COUNT KEY ENCRYPTED: this node has at least so many connections up, and all have that
# key, which is "first", "second" or "none", and that value, "true" or "false".
links_are() {
	local shown all count=0 pattern='"key":"?([a-z]+)"?,"fingerprint":[^,]*,"encrypted":([a-z]+)(.*)'

	all=$(rdsx-key show --json) && shown=$all || return
	while [[ $shown =~ $pattern ]]; do
		[[ ${BASH_REMATCH[1]/null/none} == "$2" && ${BASH_REMATCH[2]} == "$3" ]] || count=-1000
		shown=${BASH_REMATCH[3]} count=$((count + 1))
	done
	((count >= $1)) && return
	echo "$all"
	return 1
}

# links_become COUNT KEY ENCRYPTED: waits for that, and then for traffic.
links_become() {
	wait_for "$PATIENCE" links_are "$@" >/dev/null || links_are "$@" || return
	flows 20
}

# in_turn COMMAND...: on node 1 and then on node 2, with traffic between the two.
in_turn() { "$@" && flows 20 && on 2 "$@"; }

# Each of these takes the number of connections that are up, and how a step reaches all nodes.
turn_on() {
	on_all set_core key_optional 1 && "$2" load_keys 1 && links_become "$1" first true &&
		"$2" set_core key_optional 0
}

change_key() { "$2" load_keys 2 1 && links_become "$1" first true && "$2" load_keys 2; }
stop_encrypting() { "$2" set_core encrypt 0 && links_become "$1" first false; }
encrypt_again() { "$2" set_core encrypt 1 && links_become "$1" first true; }

turn_off() {
	on_all set_core key_optional 1 && "$2" rdsx-key unload && links_become "$1" none false &&
		on_all set_core key_optional 0
}
