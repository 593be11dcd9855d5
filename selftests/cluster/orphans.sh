#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The last process of a network namespace sends, and is gone before any of it has left.
# cpus: 1
# shellcheck source=selftests/faults.sh
. "$(dirname "$0")/../faults.sh"

OPTIONS=(-W "$PATIENCE" -n 100 -s 1K -b 1M)

inside() { ip netns exec inner "$@"; }
all_queued() { [[ $(inside rdsx-info -c) == *$'send_queued 100\n'* ]]; }

# This node's end of the veth drops everything, until its qdisc goes.
send_and_exit() {
	ip -batch - <<<"netns add inner
		link add outer up type veth peer name inner netns inner
		address add 10.9.0.1/24 dev outer" &&
		tc qdisc add dev outer root netem loss 100% &&
		inside sh -ec "echo $1 >/proc/sys/net/rds/orphan_timeout_ms
			ip link set inner up
			ip address add 10.9.0.2/24 dev inner" || return
	start source ip netns exec inner rdsx-drive source "${OPTIONS[@]}" 10.9.0.2 10.9.0.1
	wait_for "$PATIENCE" all_queued && ip netns delete inner &&
		pkill -KILL -f 'rdsx-drive source' && ! succeeds source
}

# The veth goes with the namespace.
namespace_ends() { wait_for "$PATIENCE" test ! -e /sys/class/net/outer; }

arrives() {
	start_ready sink rdsx-drive sink "${OPTIONS[@]}" 10.9.0.1 &&
		tc qdisc delete dev outer root && succeeds sink
}

with_tcp
modprobe veth
check "the modules load" load_rdsx || finish
check "a namespace's last process sends and exits" send_and_exit 60000
check "all of it arrives" arrives
check "and the namespace then ends" namespace_ends
check "another does so" send_and_exit 300
check "and ends when its peer has stayed unreachable" namespace_ends
check "a third does so" send_and_exit 3600000
check "the modules unload beside it" unload_rdsx
check "and it ends" namespace_ends
finish
