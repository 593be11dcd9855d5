# SPDX-License-Identifier: GPL-2.0
# The table of tools/bench/failover: a row for each kind of cut, with its gaps in ms.

FNR > 1 {
	key = $1 FS $2 FS $3 FS $4
	if (!(key in cuts))
		order[++rows] = key
	# Each row's gaps stay sorted.
	for (i = ++cuts[key]; i > 1 && gap[key, i - 1] > $6 / 1000; i--)
		gap[key, i] = gap[key, i - 1]
	gap[key, i] = $6 / 1000
}

END {
	printf "\nThe gap in ms, between guests with Linux %s and software RDMA\n\n", kernel
	printf "%-14s %-8s %-7s %11s %5s %8s %8s\n", "paths", "fault", "traffic", "connections",
	       "cuts", "median", "worst"
	for (row = 1; row <= rows; row++) {
		key = order[row]
		n = cuts[key]
		split(key, field, FS)
		printf "%-14s %-8s %-7s %11d %5d %8.0f %8.0f\n", field[1], field[2], field[3], field[4], n,
		       (gap[key, int((n + 1) / 2)] + gap[key, int(n / 2) + 1]) / 2, gap[key, n]
	}
}
