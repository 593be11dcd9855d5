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

# unpack REVISION: prints the folder that has its sources.
unpack() (
	commit=$(git -C "$TOP" rev-parse -q --verify --end-of-options "$1^{commit}") ||
		die "-r takes a git revision, not '$1'"
	tree=$TOP/build/bench/tree-$commit
	lock "$tree.lock"
	if [[ ! -d $tree ]]; then
		mkdir -p "$tree.new" && git -C "$TOP" archive "$commit" | tar -x -C "$tree.new" &&
			mv "$tree.new" "$tree" || exit
	fi
	echo "$tree"
)

# build_modules KERNEL REVISION [locks]: for the guests to load in place of the usual ones.
# An empty REVISION is the checkout. With "locks", they report to rdsx_locks.
build_modules() {
	local tree=$TOP options=() arguments=()

	[[ ! $2 ]] || tree=$(unpack "$2")
	if [[ ${3-} ]]; then
		"$BENCH/build-module" locks "$1" "$out"
		options=(-d "$1-locks")
		arguments=("CFLAGS_MODULE=-g0 -include $BENCH/locks/wrap.h"
			"KBUILD_EXTRA_SYMBOLS=$out/Module.symvers")
	fi
	"$tree/tools/cluster/modules" "${options[@]}" -o "$out/modules" "$1" "${arguments[@]}" ||
		die "the modules did not build"
	export RDSX_MODULES=no RDSX_BENCH_BUILT=$out
}
