# SPDX-License-Identifier: GPL-2.0
# Prints the table of tools/bench/fair from its TSV. Takes "title".

BEGIN {
	RATIO_MAX = 1.5
	FORMAT = "%-6s %4s %-13s %9s %9s %6s %9s %9s %7s %6s\n"
	printf "\nA round trip of 64 B in ms, on the bulk's connection and on its own (%s)\n", title
	printf FORMAT, "", "", "", "mean", "mean", "", "p99", "p99", "bulk", ""
	printf FORMAT, "fabric", "fair", "bulk", "shared", "own", "ratio", "shared", "own", "Mbit/s", "resets"
}

function ms(name) {
	return sprintf("%.2f", $column[name] / 1000)
}

NR == 1 {
	for (i = 1; i <= NF; i++)
		column[$i] = i
	next
}

{
	size = $column["size"]
	ratio = $column["mean_us_shared"] / $column["mean_us_own"]
	printf FORMAT, $column["fabric"], $column["fair_queueing"],
	       size ? $column["sockets"] " x " size / 1024 " KiB" : "none",
	       ms("mean_us_shared"), ms("mean_us_own"), sprintf("%.2f", ratio),
	       ms("p99_us_shared"), ms("p99_us_own"), $column["bulk_mbit_per_s"], $column["resets"]
	if (size && $column["fair_queueing"] && ratio > worst)
		worst = ratio
}

END {
	if (worst)
		printf "\nThe worst ratio with fair_queueing: %.2f, target at most %g: %s\n", worst,
		       RATIO_MAX, worst <= RATIO_MAX ? "met" : "MISSED"
}
