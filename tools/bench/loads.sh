# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The loads, as options of rdsx-load.

declare -A LOAD_OPTIONS=(
	[rtt]="--size 64 --depth 1"
	[64]="--size 64"
	[mmsg]="--size 64 --batch 64"
	[1k]="--size 1k"
	[8k]="--size 8k"
	[64k]="--size 64k"
	[1m]="--size 1m"
	[rpc]="--size 256 --depth 8 --pairs 32"
	[mixed]="--size 64 --depth 1 --bulk 64k"
	[read8k]="--transfer read --size 8k --depth 16"
	[write8k]="--transfer write --size 8k --depth 16"
	[region8k]="--transfer region --size 8k --depth 16"
	[read1m]="--transfer read --size 1m --depth 4"
	[write1m]="--transfer write --size 1m --depth 4"
	[region1m]="--transfer region --size 1m --depth 4"
)

# load_option LOAD NAME DEFAULT
load_option() {
	[[ ${LOAD_OPTIONS[$1]} =~ --$2\ ([^ ]+) ]] && echo "${BASH_REMATCH[1]}" || echo "$3"
}

# The streams whose datagrams can share a SEND, and its size.
PACKED_LOADS=(64 1k 8k)
PACKED_BYTES=32768
# TIPC's largest message has 66,000 bytes.
TIPC_LOADS=(rtt 64 1k 8k 64k rpc mixed)

# The locks that senders, receivers and completions on other CPUs wait for, as
# spin_lock_init() names them.
SHARED_LOCKS='conn->lock,rs->rx_lock'

DATAGRAM_LOADS=(rtt 64 mmsg 1k 8k 64k 1m rpc)
TRANSFER_LOADS=({read,write,region}8k {read,write,region}1m)
KEY_LOADS=(rtt 64 8k 64k 1m rpc)
KEY_TRANSFER_LOADS=({read,write}8k {read,write}1m)

# An instruction count cannot be split between the two parts of "mixed".
COUNTED_LOADS=("${DATAGRAM_LOADS[@]}" "${TRANSFER_LOADS[@]}")
TIMED_LOADS=("${COUNTED_LOADS[@]}" mixed)
