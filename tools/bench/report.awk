# SPDX-License-Identifier: GPL-2.0
# Prints the tables of tools/bench/run from its TSV. Takes "mode" and "title".

BEGIN {
	label["rtt"] = "64 B round trip"
	label["64"] = "64 B stream"
	label["mmsg"] = "64 B stream, sendmmsg"
	label["1k"] = "1 KiB stream"
	label["8k"] = "8 KiB stream"
	label["64k"] = "64 KiB stream"
	label["1m"] = "1 MiB stream"
	label["rpc"] = "32 x 8 RPCs of 256 B"
	label["mixed"] = "64 B ping beside bulk"
	load_count = split("rtt 64 mmsg 1k 8k 64k 1m rpc mixed", loads, " ")
	counter_count = split("ib_tx_doorbells ib_tx_frames ib_tx_cq_event ib_rx_cq_event ib_ack_sent",
			      counters, " ")
}

NR == 1 {
	split($0, columns)
	next
}

{
	if (!($1 in has_subject))
		subjects[++subject_count] = $1
	has_subject[$1] = has_load[$2] = ran[$1, $2] = 1
	for (i = 3; i <= NF; i++)
		if ($i != "-")
			cell[$1, $2, columns[i]] = $i
}

# The load whose figures stand for "load": a baseline has no batches.
function source(subject, load) {
	return load == "mmsg" && subject != "rdsx" ? "64" : load
}

# Returns "" if there is no such figure.
function figure(subject, load, column,    key) {
	key = subject SUBSEP source(subject, load) SUBSEP column
	if (!(key in cell))
		return ""
	return cell[key] * (column == "ns_per_datagram" && load == "rtt" ? 2 : 1)
}

function failed(subject, load) {
	return (subject, source(subject, load)) in ran && figure(subject, load, "datagrams") == ""
}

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

function print_counters(    c, l, datagrams, value) {
	printf "\nrdsx's events for each datagram, at both ends\n%23s", ""
	for (c = 1; c <= counter_count; c++)
		printf " %12s", substr(counters[c], 4)
	print ""
	for (l = 1; l <= load_count; l++) {
		if (!(datagrams = figure("rdsx", loads[l], "datagrams")))
			continue
		printf "%-23s", label[loads[l]]
		for (c = 1; c <= counter_count; c++) {
			value = figure("rdsx", loads[l], counters[c])
			printf " %12s", value == "" ? "-" : sprintf("%.3f", value / datagrams)
		}
		print ""
	}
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
		print_table("Round trip in microseconds, 50th percentile", "p50_us", "rtt|rpc|mixed")
		print_table("Round trip in microseconds, 99th percentile", "p99_us", "rtt|rpc|mixed")
		print_table("MB/s of the bulk stream", "bulk_megabytes_per_s", "mixed")
	} else {
		print_table("Instructions for each datagram or round trip", "ns_per_datagram", ".")
		print_idle()
		if ("rdsx" in has_subject)
			print_counters()
	}
}
