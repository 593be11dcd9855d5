# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the benchmarks share in the guests.

row() {
	local IFS=$'\t'

	echo "$*" >>"$OUT/results.tsv"
}

# Loads the modules that build_modules made on the host, or else the checkout's.
# Unlike load_rdsx, it leaves the settings at their defaults.
load_ours() {
	local module

	for module in rdsx rdsx_verbs rdsx_ib rdsx_iw ${RDSX_WITH_TCP:+rdsx_tcp}; do
		busybox insmod "${RDSX_BENCH_BUILT:-$RDSX_RUN}/modules/$module.ko" || return
	done
	# shellcheck disable=SC2086
	[[ ! $RDSX_BENCH_OUR_SYSCTLS ]] || sysctl -qw $RDSX_BENCH_OUR_SYSCTLS
}
