#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The pinned release beside today's build: its tools on today's modules, and its
# modules and tools as the peer on each fabric.
# before: selftests/release/build
# kernels: 6.12
# timeout: 300
# suite: long
# shellcheck source=selftests/release/observe.sh disable=SC2317,SC2119
. "$(dirname "$0")/../release/observe.sh"
# shellcheck source=selftests/release/release.sh
. "$RDSX_TOP/selftests/release/release.sh"

FABRICS=(roce iwarp tcp)
RESETS=4
declare -A MODULES=([today]=$RDSX_RUN/modules [release]=$RELEASE_DIR/$RDSX_KERNEL)
declare -A TOOLS=([today]=$RDSX_TOP/tools [release]=$RELEASE_DIR/source/tools)
version=() # of each node

is_built() {
	[[ -e ${MODULES[release]}/.built ]] && return
	echo "run 'selftests/release/build $RDSX_KERNEL' on the host"
	return 1
}

# old_tools_on VERSION
old_tools_on() {
	PATH=${TOOLS[release]}:$PATH observe "${MODULES[$1]}" "$RELEASE_DIR/source/described" &&
		nothing_gone
}

# tool NODE NAME ARGUMENT...: that node's version of it.
tool() { on "$1" "${TOOLS[${version[$1]}]}/$2" "${@:3}"; }

load_versions() {
	on_all unload_any && load_from "${MODULES[${version[1]}]}" &&
		on 2 load_from "${MODULES[${version[2]}]}"
}

# each_fabric FUNCTION ARGUMENT...: all at once.
each_fabric() {
	local fabric status=0

	for fabric in "${FABRICS[@]}"; do
		start "each.$fabric" "$1" "$fabric" "${@:2}"
	done
	for fabric in "${FABRICS[@]}"; do
		succeeds "each.$fabric" || { echo "that was on $fabric" && status=1; }
	done
	return "$status"
}

# speaks_first FABRIC NODE addr|addr2
speaks_first() {
	tool "$2" rdsx-ping -q -c 1 -W "$PATIENCE" -I "$("$3" "$1" "$2")" "$("$3" "$1" $((3 - $2)))"
}

# load FABRIC OPTION...: rdsx-stress on both connections of the fabric.
load() {
	local options=(-q -W "$PATIENCE" -C 203.0.113.1 -p "$(by_fabric "$1" 4021 4022 4023)" "${@:2}"
		"$(addr "$1" 1)@a" "$(addr "$1" 2)@a" "$(addr2 "$1" 1)@b" "$(addr2 "$1" 2)@b")

	tool 2 rdsx-stress "${options[@]}" >/dev/null &
	tool 1 rdsx-stress "${options[@]}" && wait $!
}

transfers() { [[ $1 == tcp ]] || load "$1" -m mixed -D 1-100K -c 4; }

# links_up NODE RESETS: two on each transport, none of them plain, and each after so many resets.
links_up() {
	local links

	links=$(tool "$1" rdsx-info -d --json) || return
	# shellcheck disable=SC2016
	on_host jq -es --argjson resets "$2" '
		[.. | objects | select(.state == "up" and .peer == "rdsx" and .resets >= $resets) | .transport]
		| sort == ["infiniband", "infiniband", "iwarp", "iwarp", "tcp", "tcp"]' <<<"$links"
}

reset_in_turn() {
	local fabric count

	for fabric in "${FABRICS[@]}"; do
		start "traffic.$fabric" load "$fabric" -T 0 -s 0-40K -d 2
	done
	for fabric in "${FABRICS[@]}"; do
		wait_for "$PATIENCE" printed "traffic.$fabric" ^started || return
	done
	for ((count = 1; count <= RESETS; count++)); do
		tool $((1 + count % 2)) rdsx-info --reset all && flows 50 &&
			wait_for "$PATIENCE" links_up 1 "$count" && continue
		rdsx-info -d
		return 1
	done
}

check "release $RELEASE is built" is_built || finish
check "it has all that the list says" old_tools_on release
check "its tools give all that on today's modules" old_tools_on today

for lower in today release; do
	version=([1]=$lower [2]=today)
	[[ $lower == release ]] || version[2]=release
	case="$lower at the lower address"

	check "$case: the modules load" load_versions || finish
	check "$case: it speaks first" each_fabric speaks_first 1 addr
	check "$case: the other speaks first" each_fabric speaks_first 2 addr2
	check "$case: each takes the other for rdsx" eval 'links_up 1 0 && links_up 2 0'
	check "$case: each reads and writes the other's regions" each_fabric transfers
	check "$case: the links return after resets by either, under load" reset_in_turn
	for fabric in "${FABRICS[@]}"; do
		check "$case: $fabric: all came once, in order and intact" stop_traffic "$fabric"
	done
	check "$case: no rule was broken" is total counter conn_protocol_error -eq 0
done
finish
