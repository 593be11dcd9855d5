# SPDX-License-Identifier: GPL-2.0
# Reads the TSV of tools/bench/run, for the scripts that print or draw it.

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
	label["read8k"] = "8 KiB READs"
	label["write8k"] = "8 KiB WRITEs"
	label["region8k"] = "8 KiB, a region each"
	label["read1m"] = "1 MiB READs"
	label["write1m"] = "1 MiB WRITEs"
	label["region1m"] = "1 MiB, a region each"
	load_count = split("rtt 64 mmsg 1k 8k 64k 1m rpc mixed " \
			   "read8k write8k region8k read1m write1m region1m", loads, " ")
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
	return load == "mmsg" && subject !~ /^(rdsx|handshake|encrypted|wireguard)$/ ? "64" : load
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
