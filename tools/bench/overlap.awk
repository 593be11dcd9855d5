# SPDX-License-Identifier: GPL-2.0
# Prints the tables of tools/bench/overlap from its TSV. Takes "title".

# Keeps each case's times sorted.
function insert(key, which, value,    i) {
	for (i = trials[key]; i > 1 && times[key, which, i - 1] > value; i--)
		times[key, which, i] = times[key, which, i - 1]
	times[key, which, i] = value
}

NR > 1 {
	key = $1 SUBSEP $2 SUBSEP $3 SUBSEP $4 SUBSEP $5
	if (!trials[key]++)
		keys[++key_count] = key
	if ($3 == "ping")
		ping[$1, $2] = key
	insert(key, 1, $6)
	insert(key, 2, $7)
}

function median(key, which) {
	return times[key, which, int((trials[key] + 1) / 2)]
}

function cell(key, which, unit) {
	return sprintf("%.2f / %.2f", median(key, which) / unit, times[key, which, trials[key]] / unit)
}

function print_table(name, heading, count, first, second,    format, k, field, trip) {
	format = "%-6s %-7s %8s %9s %6s %15s %15s\n"
	printf "\n%s, in round trips, median / worst (%s)\n", heading, title
	printf format, "fabric", "subject", "trip, ms", count, "bytes", first, second
	for (k = 1; k <= key_count; k++) {
		split(keys[k], field, SUBSEP)
		if (field[3] != name)
			continue
		trip = median(ping[field[1], field[2]], 1)
		printf format, field[1], field[2], sprintf("%.2f", trip / 1e6), field[4], field[5],
		       cell(keys[k], 1, trip), cell(keys[k], 2, trip)
	}
}

END {
	print_table("reads", "16 READs at once", "sockets", "all READs", "another's ping")
	print_table("fenced", "The same with RDS_RDMA_FENCE", "sockets", "all READs", "another's ping")
	print_table("burst", "One way for the datagrams of a burst", "datagrams", "the first", "slowest other")
}
