# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the parts of tools/bench/scale share. They run on node 1, and write
# $OUT/results.tsv with one figure to a row.
set -uo pipefail
# shellcheck source=selftests/faults.sh
. "$RDSX_TOP/selftests/faults.sh"

export FABRIC=${RDSX_BENCH_FABRIC:?run tools/bench/scale instead}
PATIENCE=300
status=0

# record CASE FIGURE VALUE
record() { printf '%s\t%s\t%s\n' "$@" >>"$OUT/results.tsv"; }

progress() { echo "scale: $*" >&2; }

# fault TEXT: the run goes on, and fails at its end.
fault() {
	progress "FAILED: $*"
	status=1
}

give_up() {
	fault "$@"
	exit $status
}

# prepare rdsx|intree: on this node.
prepare() {
	"load_$1" || return
	# shellcheck disable=SC2086
	[[ $1 != rdsx || ! $RDSX_BENCH_OUR_SYSCTLS ]] || sysctl -qw $RDSX_BENCH_OUR_SYSCTLS
}

# expect_up COUNT: on every node.
expect_up() { on_all is connections up -eq "$1" >&2 || fault "not all connections are up"; }

# echo_here OPTION... RANGE
echo_here() {
	echo $BASHPID >/run/echo.pid
	exec rdsx-drive echo -W "$PATIENCE" "$@"
}

end_echo_here() { kill "$(</run/echo.pid)"; }

# start_echo COUNT OPTION...: on so many addresses of node 2.
start_echo() { start_ready echo on 2 echo_here "${@:2}" "$(many_addrs "$FABRIC" 2 "$1")"; }

stop_echo() {
	on 2 end_echo_here
	succeeds echo >/run/echo.out
	grep -vx ready /run/echo.out >&2 || true
}

# add_ranges NEAR FAR
add_ranges() { add_addrs "$FABRIC" "$1" && on 2 add_addrs "$FABRIC" "$2"; }

record case figure value
