# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests in which node 2 floods a reader on node 1. It includes faults.sh.
# The caller sets $fabric.
# shellcheck source=selftests/faults.sh disable=SC2154
. "$(dirname "${BASH_SOURCE[0]}")/../faults.sh"
# shellcheck source=selftests/release/release.sh
. "$RDSX_TOP/selftests/release/release.sh"

# load_peer rdsx|release|intree: node 2 gets those modules, and node 1 today's. They connect.
load_peer() {
	on_all unload_any && RDSX_WITH_TCP=1 load_rdsx || return
	case $1 in
	rdsx) RDSX_WITH_TCP=1 on 2 load_rdsx ;;
	release) on 2 load_from "$RELEASE_DIR/$RDSX_KERNEL" ;;
	intree) on 2 modprobe "$(by_fabric "$fabric" rds_rdma '' rds_tcp)" ;;
	esac || return
	# The kernel's RDS can leave the first datagram of a new connection unanswered.
	wait_for "$PATIENCE" rdsx-ping -q -c 1 -W 2 "$(addr "$fabric" 2)"
}

# start_reader sink|echo OPTION...: the job "reader" binds, and reads nothing until "wake".
start_reader() {
	rm -f /run/wake
	start_ready reader rdsx-drive "$@" -W "$PATIENCE" -g /run/wake "$(addr "$fabric" 1)"
}

wake() { : >/run/wake; }

# start_flood OPTION...: the job "flood". It fills its send queues during an outage,
# so no congestion map can refuse those sends.
start_flood() {
	local status=0

	on 2 netem "$fabric" loss 100% || return
	start_ready flood on 2 rdsx-drive flood -W $((3 * PATIENCE)) "$@" \
		"$(addr "$fabric" 2)" "$(addr "$fabric" 1)" || status=$?
	on 2 netem "$fabric" && return $status
}

all_arrives() { wake && succeeds reader && succeeds flood; }

# of_reader KEY: what rdsx-info says of the reader's socket.
of_reader() {
	[[ $(rdsx-info -p --json) =~ \"local_port\":5000,[^}]*\"$1\":([a-z0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}

is_congested() { [[ $(of_reader congested) == true ]]; }
