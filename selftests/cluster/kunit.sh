#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The core's logic against a mock transport: the KUnit cases in selftests/kunit.
# kernels: debug
# build: test
# cpus: 1
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# The cases run while the module loads.
load() {
	insmod "$RDSX_RUN/modules/rdsx.ko" && insmod "$RDSX_RUN/modules/rdsx_kunit.ko"
}

# A suite's cases are indented. What is not repeats their verdict.
cases_of() {
	sed -n '/^    \(KTAP\|# Subtest:\|# module:\)/d; s/^    //p' "$1"
}

some_case_ran() {
	((ran > 0)) && return
	echo "KUnit runs nothing unless the kernel is booted with kunit.enable=1: $(</proc/cmdline)"
	return 1
}

shopt -s nullglob
if check "the modules load" load; then
	before=$KTAP_TESTNO
	for suite in /sys/kernel/debug/kunit/rdsx_*; do
		subtests "${suite##*/}" cases_of "$suite/results"
	done
	ran=$((KTAP_TESTNO - before))
	check "some case ran" some_case_ran
fi
check "the modules unload" unload rdsx_kunit rdsx
finish
