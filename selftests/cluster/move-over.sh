#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Node 2 moves from the kernel's RDS to rdsx and back, as the administrator's guide tells, while
# a program on node 1 keeps sending on one socket. Node 1 runs first the one and then the other.
# kernels: 6.12
# cpus: 1
# suite: long
# timeout: 300
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

# talker HERE THERE: prints each echo of the numbers that it sends, and ends at any error.
# It sends nothing while /run/hold exists.
talker() {
	python3 -I -S -u -c "
import _socket, posix, select
rds = _socket.socket(_socket.AF_RDS, _socket.SOCK_SEQPACKET)
rds.bind(('$1', 5000))
rds.setblocking(False)
print('ready')
number = 0
while not posix.access('/run/end', 0):
	if not posix.access('/run/hold', 0):
		number += 1
		rds.sendto(b'%d' % number, ('$2', 5000))
	select.select([], [], [], 0.05)
	try:
		while True:
			print('echo', int(rds.recv(16)), 'of', number)
	except BlockingIOError:
		pass"
}

# serve FABRIC: starts the program of the node that moves.
serve() { start_ready echo on 2 rdsx-drive echo -W "$PATIENCE" "$(addr "$1" 2)"; }
stop_serving() { on 2 pkill -x rdsx-drive && { succeeds echo || true; }; }

echoes() { grep -c ^echo /run/job.talker; }
talks() { wait_for "$PATIENCE" is echoes -ge $(($(echoes) + 5)); }
all_echoed() { awk '{ done = $2 == $4 } END { exit !done }' /run/job.talker; }

# gaps: prints how often the echoes skip numbers. It fails if an echo repeats or comes late.
gaps() {
	awk '$1 == "echo" { if ($2 <= last) exit 1; gaps += $2 > last + 1; last = $2 }
		END { print gaps + 0 }' /run/job.talker
}

# The pause lets node 1 queue some datagrams while no RDS is there.
replace() { unload_any && nap 0.5 && "load_$1"; }

# move FABRIC rdsx|intree
move() {
	stop_serving && on 2 replace "$2" && pings "$1" 2 1 || return
	[[ $2 != rdsx ]] || on 2 rdsx-info --check "$(addr "$1" 1)" || return
	serve "$1"
}

# queued FABRIC: the datagrams for node 2 that node 1 has yet to send.
queued() { rdsx-info -s | awk -v to="$(addr "$1" 2)" '$3 == to { n++ } END { print n + 0 }'; }

# quiet_move FABRIC rdsx|intree
quiet_move() {
	local before

	before=$(gaps) && touch /run/hold && nap 0.2 && wait_for "$PATIENCE" all_echoed && move "$@" &&
		rm /run/hold && talks && is gaps -eq "$before"
}

# busy_move FABRIC rdsx|intree
busy_move() {
	local before

	before=$(gaps) && move "$@" && talks && is gaps -eq $((before + 1))
}

# begin FABRIC STACK-OF-NODE-1 STACK-OF-NODE-2
begin() {
	rm -f /run/{end,hold}
	on_all unload_any && "load_$2" && on 2 "load_$3" && serve "$1" &&
		start_ready talker talker "$(addr "$1" 1)" "$(addr "$1" 2)" && talks
}

end() { running talker && touch /run/end && succeeds talker && stop_serving; }

# The kernel's RDS gives each socket one of eight streams at random, and rdsx accepts only one.
strands() {
	begin tcp intree intree && end && on 2 unload_any && start_ready sockets python3 -I -S -u -c "
import _socket, time
sockets = [_socket.socket(_socket.AF_RDS, _socket.SOCK_SEQPACKET) for i in range(32)]
for rds in sockets:
	rds.bind(('$(addr tcp 1)', 0))
	rds.sendto(b'1', ('$(addr tcp 2)', 5000))
print('ready')
time.sleep(600)" && on 2 load_rdsx && pings tcp 2 1 && pings tcp 1 2 && nap 2 && is queued tcp -gt 0 &&
		kill "${JOBS[sockets]}" && wait_for "$PATIENCE" is queued tcp -eq 0
}

for fabric in roce tcp; do
	[[ $fabric != tcp ]] || with_tcp
	for stays in intree rdsx; do
		as="$fabric, node 1 on $stays"
		check "$as: they talk" begin $fabric $stays intree || finish
		for to in rdsx intree; do
			check "$as: node 2 moves to $to while the sender pauses, and nothing is lost" \
				quiet_move $fabric $to
		done
		for to in rdsx intree; do
			check "$as: node 2 moves to $to under traffic, and one run of datagrams is lost" \
				busy_move $fabric $to
			if [[ $fabric:$stays:$to == tcp:intree:rdsx ]]; then
				# The lost datagrams may be stranded, and would come late after the move back.
				check "$as: its socket saw no error, and a new one talks" \
					eval 'end && begin tcp intree rdsx' || finish
			else
				check "$as: they found no socket there" is on 2 counter recv_drop_no_sock -gt 0
			fi
		done
		[[ $stays != rdsx ]] || check "$as: it saw each move as a restart" is counter conn_peer_restarted -eq 4
		check "$as: its socket saw no error" end
	done
done
check "tcp: the kernel's RDS strands what it queued on its other streams, until the sockets close" strands
finish
