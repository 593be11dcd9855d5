#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# At TOS 0 a RoCE link has the SL that default_roce_tos gives. rdma_cm derives an SL only from
# traffic classes or a VLAN's priorities, so the link runs on a VLAN.
# cpus: 1
# shellcheck source=selftests/tools.sh disable=SC2317
. "$(dirname "$0")/../tools.sh"

CM=/sys/kernel/config/rdma_cm/rxe0

# The kernel maps TOS 16 to priority 6.
add_vlan() {
	modprobe 8021q && ip -batch - <<<"link add link roce0 name vlan9 up type vlan id 9 egress-qos-map 6:5
		address add 10.9.0.$NODE/24 dev vlan9"
}

set_default_tos() {
	[[ -d ${CM%/*} ]] || mount -t configfs none /sys/kernel/config || return
	mkdir -p $CM && echo "$1" >$CM/ports/1/default_roce_tos
}

# has_sl NODE TOS SL
has_sl() {
	capture on "$1" rdsx-info -I --json && holds "[.. | objects | select(.tos == $2).sl] == [$3]"
}

check "the modules load" fresh_rdsx || finish
check "a VLAN with a priority for TOS 16" on_all add_vlan
check "that TOS becomes the default" set_default_tos 16
check "a ping at TOS 0" rdsx-ping -q -c 1 -W "$PATIENCE" 10.9.0.2
check "its link has the default's SL" has_sl 1 0 5
check "at the acceptor too" has_sl 2 0 5
check "a ping at TOS 3" rdsx-ping -q -c 1 -W "$PATIENCE" -Q 3 10.9.0.2
check "its link has its own SL" has_sl 1 3 3
set_default_tos 0 && rmdir $CM
# rxe's management QP would fail on a disconnect that it cannot route.
on_all unload_rdsx
on_all ip link delete vlan9
finish
