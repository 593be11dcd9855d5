#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The RDMA modes of rdsx-stress and the examples work, and wrong data is detected.
# cpus: 1
# kernels: 6.12 7.3 debug arm64-64k
# shellcheck source=selftests/faults.sh disable=SC2317
. "$(dirname "$0")/../faults.sh"

SHIM=$RDSX_TOP/build/selftests/shim/faults.so
PATH+=:$RDSX_TOP/tools/examples

# has TEXT PART...: TEXT contains every PART.
has() {
	local part

	for part in "${@:2}"; do
		[[ $1 == *"$part"* ]] && continue
		echo "missing: $part"
		return 1
	done
}

# ends_with STATUS ARGUMENT...: rdsx-stress on both nodes, whose output goes in $output.
# Node 1 alone gets the options in $OWN, and the environment in $OWN_ENV.
ends_with() {
	local command=(rdsx-stress -q --json -W "$PATIENCE" -C 203.0.113.1 "${@:2}") other statuses

	on 2 "${command[@]}" &>/run/stress.2 &
	other=$!
	# shellcheck disable=SC2086 # They are lists of words.
	env ${OWN_ENV-} "${command[@]}" ${OWN-} &>/run/stress.1
	statuses=$?
	wait "$other"
	statuses+=" $?"
	output=$(</run/stress.1)$'\n'$(</run/stress.2)
	echo "$output"$'\n'"exit statuses: $statuses"
	[[ $statuses == "$1 $1" ]]
}

# moves READS WRITES ARGUMENT...: the run passes, having checked so many transfers.
moves() {
	ends_with 0 "${@:3}" &&
		has "$output" '"result":"ok"' "\"rdma_reads\":$1," "\"rdma_writes\":$2,"
}

# Two clients on each fabric, of two sockets each: 8 flows.
serves_both_fabrics() {
	local fabric nodes=() before=()

	for fabric in roce iwarp; do
		nodes+=("$(addr "$fabric" 1)/recv@$fabric" "$(addr "$fabric" 2)/send@$fabric"
			"$(addr2 "$fabric" 2)/send@$fabric")
		before+=("$(fabric_counter "$fabric" rdma_writes)") || return
	done
	moves 64 64 -m mixed -D 1-32K -s 0-8K -S 2 -c 8 "${nodes[@]}" &&
		is fabric_counter roce rdma_writes -eq $((before[0] + 32)) &&
		is fabric_counter iwarp rdma_writes -eq $((before[1] + 32))
}

# Sizes 1 to 20 make 210 bytes, which are read and then written across the end of a page.
sweeps_unaligned() {
	moves 20 20 -m mixed -D 1-20 --sweep --offset 4091 -c 20 \
		"$(addr roce 1)/recv" "$(addr roce 2)/send" && has "$output" '"rdma_bytes_received":420,'
}

# siw takes no region over 256 pages, and 1 MiB has one more only if it is unaligned.
offset_moves_region() {
	local run=(rdsx-stress -m read -D 1M -d 1 -c 1 "$(addr iwarp)" --offset)

	"${run[@]}" 0 && output=$(fails "${run[@]}" 1 2>&1) && has "$output" "Message too long"
}

# detects COMPLAINT ARGUMENT...: one transfer, and nothing else, is found wrong.
detects() {
	ends_with 1 -D 10000 -d 1 -c 3 "${@:2}" &&
		has "$output" "$1" '"result":"failed"' '"rdma_corrupted":1,' '"rdma_failed":0,' \
			'"corrupted":0,'
}

# The shim leaves an empty reply as it is, but sends it with no control message.
misses_write() {
	OWN_ENV="LD_PRELOAD=$SHIM SHIM_FAULT=shorten SHIM_AT=2" \
		detects "RDMA WRITE 2 is corrupt" -m write -a 0 "$@"
}

# swaps FABRIC ARGUMENT...: each end makes 6 atomics.
swaps() {
	ends_with 0 -m atomic -c 6 "${@:2}" "$(addr "$1" 1)" "$(addr "$1" 2)" &&
		has "$output" '"result":"ok"' '"rdma_atomics":12,'
}

# misses_atomic COMPLAINT ROLE-OF-NODE-1 ROLE-OF-NODE-2
misses_atomic() {
	ends_with 1 -m atomic -d 1 -c 3 "$(addr roce 1)/$2" "$(addr roce 2)/$3" && has "$output" "$1"
}

on_loopback() {
	output=$(rdsx-stress --json -m mixed -D 1-32K -c 10 127.0.0.1) &&
		has "$output" '"result":"ok"' '"rdma_reads":10,' '"rdma_writes":10,'
}

lacks_atomics() {
	output=$(fails rdsx-stress --json -m atomic -c 1 "$(addr iwarp)") &&
		has "$output" '"reason":"not_supported"'
}

# rejects COMPLAINT ARGUMENT...
rejects() {
	local status=0

	output=$(rdsx-stress "${@:2}" 2>&1) || status=$?
	echo "$output"
	((status == 2)) && has "$output" "$1"
}

# serves SERVER CLIENT FABRIC: the server runs here, and the client, a function, on node 2.
serves() {
	local status=0

	start_ready "$1" "$1" "$(addr "$3" 1)" 4000 &&
		on 2 "$2" "$(addr "$3" 2)" "$(addr "$3" 1)" 4000 || status=$?
	kill "${JOBS[$1]}" || status=$?
	succeeds "$1"
	return "$status"
}

echoes() {
	local answer

	answer=$("$RDSX_TOP/tools/examples/echo-client" "$@" one "" three) || return
	echo "$answer"
	[[ $answer == $'one\n\nthree' ]]
}

capitalizes() {
	head -c 100001 /dev/urandom >/run/text &&
		"$RDSX_TOP/tools/examples/rdma-client" "$@" </run/text >/run/answer &&
		LC_ALL=C tr '[:lower:]' '[:upper:]' </run/text | cmp - /run/answer
}

with_tcp
check "the modules load" fresh_rdsx || finish

for fabric in roce iwarp tcp; do
	pair=("$(addr $fabric 1)" "$(addr $fabric 2)")
	check "$fabric: READs both ways, from use-once regions" \
		moves 40 0 -m read -D 1-32K -c 20 "${pair[@]}"
	check "$fabric: WRITEs both ways, to lasting regions" \
		moves 0 40 -m write -D 1-32K --regions reuse -c 20 "${pair[@]}"
	check "$fabric: mixed transactions of 1 MiB" \
		moves 2 2 -m mixed -D 1M -d 1 -c 2 "${pair[0]}/recv" "${pair[1]}/send"
	check "$fabric: the echo example" serves echo-server echoes $fabric
	check "$fabric: the RDMA example" serves rdma-server capitalizes $fabric
done
for fabric in roce tcp; do
	check "$fabric: atomics, on use-once regions" swaps $fabric
	check "$fabric: atomics, on lasting regions" swaps $fabric --regions reuse
done
check "mixed transactions on a loopback address" on_loopback
check "siw is said to have no atomics" lacks_atomics
check "a sweep of unaligned transfers" sweeps_unaligned
# With larger pages, 1 MiB is far from the limit of siw.
[[ $RDSX_KERNEL == arm64-64k ]] || check "an offset moves the region" offset_moves_region
check "mixed transactions of four clients, on both fabrics at once" serves_both_fabrics

OWN="--spoil 2" check "a wrong last byte of a READ is detected" \
	detects "RDMA READ 2 is corrupt from byte 9999 of 10000" \
	-m read "$(addr roce 1)/send" "$(addr roce 2)/recv"
OWN="--spoil 2" check "a wrong last byte of a WRITE is detected" \
	detects "RDMA WRITE 2 is corrupt from byte 9999 of 10000" \
	-m mixed "$(addr iwarp 1)/recv" "$(addr iwarp 2)/send"
OWN="--spoil 2" check "and so it is on TCP" \
	detects "RDMA WRITE 2 is corrupt from byte 9999 of 10000" \
	-m write "$(addr tcp 1)/recv" "$(addr tcp 2)/send"
OWN="--spoil 2" check "a wrong old value of an atomic is detected" \
	misses_atomic "atomic 2, a compare-and-swap, fetched" send recv
OWN="--spoil 0" check "a wrong new value of an atomic is detected" \
	misses_atomic "atomic 0, a fetch-and-add, left" recv send
check "a reply without its WRITE is detected" \
	misses_write "$(addr roce 1)/recv" "$(addr roce 2)/send"

check "an unknown mode is refused" rejects "is not read, write, mixed or atomic" -m both "$(addr roce)"
check "a size without a mode is refused" rejects "needs -m/--rdma" -D 4K "$(addr roce)"
check "an atomic with a size is refused" rejects "always has 8" -m atomic -D 4 "$(addr roce)"
check "an unaligned atomic is refused" rejects "multiple of 8" -m atomic --offset 4 "$(addr roce)"
check "one-way RDMA is refused" rejects "needs replies" -m read -o "$(addr roce)"
finish
