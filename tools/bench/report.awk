# SPDX-License-Identifier: GPL-2.0
# Prints the tables of tools/bench/run after table.awk. Takes "mode" and "title".

function shown(subject, load, column,    value) {
	value = figure(subject, load, column)
	if (value == "")
		return failed(subject, load) ? "FAILED" : "-"
	return sprintf(value < 100 ? "%.1f" : "%.0f", value)
}

# Above 1 where rdsx is the better.
function ratio(subject, load, column,    ours, theirs) {
	ours = figure("rdsx", load, column)
	theirs = figure(subject, load, column)
	if (!ours || !theirs)
		return "-"
	return sprintf("%.2f", column ~ /_per_s$/ ? ours / theirs : theirs / ours)
}

function compared(subject) {
	return subject != "rdsx" && "rdsx" in has_subject
}

function format_row(load, column,    s, line) {
	for (s = 1; s <= subject_count; s++)
		line = line sprintf(" %11s", shown(subjects[s], load, column))
	if (line !~ /[0-9F]/)
		return ""
	for (s = 1; s <= subject_count; s++)
		if (compared(subjects[s]))
			line = line sprintf(" %11s", ratio(subjects[s], load, column))
	return sprintf("%-23s%s\n", label[load], line)
}

# "only" is a pattern for the loads that have this figure.
function print_table(heading, column, only,    s, l, rows) {
	for (l = 1; l <= load_count; l++)
		if (loads[l] in has_load && loads[l] ~ only)
			rows = rows format_row(loads[l], column)
	if (rows == "")
		return
	printf "\n%s (%s)\n%23s", heading, title, ""
	for (s = 1; s <= subject_count; s++)
		printf " %11s", subjects[s]
	for (s = 1; s <= subject_count; s++)
		if (compared(subjects[s]))
			printf " %11s", "x " subjects[s]
	printf "\n%s", rows
}

function print_events(heading, list,    names, count, c, l, datagrams, value) {
	count = split(list, names, " ")
	printf "\n%s\n%23s", heading, ""
	for (c = 1; c <= count; c++)
		printf " %12s", names[c]
	print ""
	for (l = 1; l <= load_count; l++) {
		if (!(datagrams = figure("rdsx", loads[l], "datagrams")))
			continue
		printf "%-23s", label[loads[l]]
		for (c = 1; c <= count; c++) {
			value = figure("rdsx", loads[l], names[c])
			printf " %12s", value == "" ? "-" : sprintf("%.3f", value / datagrams)
		}
		print ""
	}
}

# A fragment that is handed on saves a copy, and may cost a new buffer.
function print_counters() {
	if (title ~ /^tcp/) {
		print_events("rdsx's events for each datagram, at both ends",
			     "tx_calls tx_frames ack_sent rx_copied rx_handed_on")
		return
	}
	print_events("rdsx's events for each datagram, at both ends",
		     "tx_doorbells tx_frames tx_cq_event rx_cq_event ack_sent")
	print_events("How rdsx moved the payload, for each datagram",
		     "tx_inline tx_bundles tx_bundled rx_copied rx_handed_on")
}

# The clock also runs while the guest waits for a timer. One tick may be rounding.
function print_idle(    s, l, idle) {
	for (s = 1; s <= subject_count; s++)
		for (l = 1; l <= load_count; l++) {
			idle = figure(subjects[s], loads[l], "idle_ns") + 0
			if (loads[l] in has_load && idle > 1e7)
				printf "%s, %s: %.0f%% of this is idle time, not instructions\n",
				       subjects[s], label[loads[l]],
				       100 * idle / figure(subjects[s], loads[l], "elapsed_ns")
		}
}

END {
	if (mode == "wall") {
		print_table("Datagrams a second", "datagrams_per_s", ".")
		print_table("Round trip in microseconds, 50th percentile", "p50_us", ".")
		print_table("Round trip in microseconds, 99th percentile", "p99_us", ".")
		print_table("MB/s of the bulk stream", "bulk_megabytes_per_s", "mixed")
	} else {
		print_table("Instructions for each datagram, round trip or transfer", "ns_per_datagram", ".")
		print_idle()
		if ("rdsx" in has_subject)
			print_counters()
	}
}
