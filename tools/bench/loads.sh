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
)

# An instruction count cannot be split between the two parts of "mixed".
COUNTED_LOADS=(rtt 64 mmsg 1k 8k 64k 1m rpc)
TIMED_LOADS=("${COUNTED_LOADS[@]}" mixed)
