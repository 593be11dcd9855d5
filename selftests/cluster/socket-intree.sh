#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The cases that are not about a difference pass on the kernel's own RDS, which checks them.
# kernels: 6.12
# cpus: 1
# timeout: 400
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

check "the kernel's RDS loads" fresh_intree || finish
RDSX_INTREE=1 subtests in-tree socket_cases roce
finish
