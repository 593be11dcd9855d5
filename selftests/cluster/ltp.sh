#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Linux Test Project's one case for RDS, unmodified, from the folder $RDSX_LTP.
# kernels: 6.12
# cpus: 1
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

if [[ ! -x ${RDSX_LTP-}/recvmsg03 ]]; then
	skip "LTP" "RDSX_LTP names no folder with recvmsg03"
	finish
fi

check "the modules load" load_rdsx || finish
check "recvmsg03" "$RDSX_LTP/recvmsg03"
finish
