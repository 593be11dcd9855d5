# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the benchmarks share in the guests.

row() {
	local IFS=$'\t'

	echo "$*" >>"$OUT/results.tsv"
}

# Loads the modules that build_modules made on the host, or else the checkout's.
load_ours() {
	RDSX_RUN=${RDSX_BENCH_BUILT:-$RDSX_RUN} load_rdsx || return
	# shellcheck disable=SC2086
	[[ ! $RDSX_BENCH_OUR_SYSCTLS ]] || sysctl -qw $RDSX_BENCH_OUR_SYSCTLS
}
