# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the benchmarks share on the host.
# shellcheck source=tools/cluster/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cluster/common.sh"
# shellcheck disable=SC2034
BENCH=$TOP/tools/bench

# setting OPTION NAME=VALUE
setting() {
	[[ $2 =~ ^[a-z0-9_./-]+=[^[:space:]]+$ ]] || die "$1 takes NAME=VALUE, not '$2'"
	echo " $2"
}

# Sets $out to a folder for the guests' results, which lasts as long as the script.
make_out() {
	mkdir -p "$TOP/build/bench"
	out=$(mktemp -d "$TOP/build/bench/run-XXXXXX")
	trap 'rm -rf "$out"' EXIT
}
