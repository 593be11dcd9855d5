#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The socket API's kselftests, between two addresses of one node on each fabric.
# timeout: 400
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

check "the modules load" fresh_rdsx || finish
for fabric in roce iwarp; do
	subtests $fabric env RDSX_TRANSPORT="$(transport $fabric)" \
		RDSX_ADDR="$(addr $fabric)" RDSX_ADDR2="$(addr2 $fabric)" \
		RDSX_ADDR6="$(addr6 $fabric)" RDSX_ADDR6_2="$(addr6_2 $fabric)" \
		"$RDSX_TOP/selftests/socket/run"
done
finish
