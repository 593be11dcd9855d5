#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The modules of Performance Co-Pilot's RDS agent, unmodified, from its folder $RDSX_PCP.
# kernels: 6.12
# cpus: 1
# timeout: 300
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

# The source names its modules *.python, and an installation *.py.
link_modules() {
	local file name

	mkdir -p /run/pcp/modules || return
	for file in "$RDSX_PCP"/modules/*.py*; do
		name=${file##*/}
		ln -sf "$file" "/run/pcp/modules/${name%.*}.py" || return
	done
}

# agent MODULE ARGUMENT...
agent() { PYTHONPATH=/run/pcp python3 -B -m "modules.$1" "${@:2}" | tr -s ' ' | tee /run/agent; }

# lists OPTION REGEX
lists() { agent rds_info "$1" && grep -qE "$2" /run/agent; }

pings_all() { agent rds_ping -a; grep -qE "^$HERE $PEER 0 [0-9]+ usec" /run/agent; }

if [[ ! -d ${RDSX_PCP-}/modules ]]; then
	skip "PCP's agent" "RDSX_PCP does not name its folder, pmdas/rds"
	finish
fi

HERE=$(addr roce 1) PEER=$(addr roce 2) DEAD=$(addr roce 77)
with_tcp
without_fallback
check "the modules load" fresh_rdsx || finish
check "the agent's modules are there" link_modules || finish
check "the node follows UEK" set_core uek_abi 1
check "RoCE connects" rdsx-ping -c 1 -W "$PATIENCE" "$PEER"
check "TCP connects" rdsx-ping -c 1 -W "$PATIENCE" "$(addr tcp 2)"
start_ready sink rdsx-drive sink -p 5000 -g /run/never "$HERE"
start stuck rdsx-ping -I "$HERE" "$DEAD"

check "sockets: the process and its congestion" \
	lists -k "^$HERE 5000 0.0.0.0 0 [0-9]+ [0-9]+ [0-9]+ 0 $(pgrep -x rdsx-drive) rdsx-drive"
check "connections" lists -n "^$HERE $PEER 0 [0-9]+ [0-9]+ --C-"
check "RDMA links: both QPs" lists -I "^$HERE $PEER 0 0 ::ffff:$HERE ::ffff:$PEER [1-9][0-9]* [1-9][0-9]*$"
check "TCP links" lists -T "^$(addr tcp 1) [0-9]+ $(addr tcp 2) 16385 "
check "paths" lists -p '^0 20[-0-9]+ [0-9:]+ 20[-0-9]+ [0-9:]+ --- [1-9] --C- --- --'
check "the send queue" lists -s "^$HERE [0-9]+ $DEAD 0 "
check "counters" lists -c '^send_ping [1-9]'
check "its ping reaches every listed peer" pings_all
finish
