# SPDX-License-Identifier: GPL-2.0
# Prints a table of tools/bench/scale from its TSV. Takes "part" and "title".

BEGIN {
	heading["idle"] = "Kernel memory of an idle connection; node 1 connected"
	heading["crowd"] = "All connections at once; counters are sums of both nodes"
	heading["cost"] = "For each datagram, and memory; both ends in one guest"
	heading["operations"] = "Instructions for each operation, beside so many bystanders"
	heading["dead"] = "From a reset to the next echo, beside 1,000 dead peers"
	heading["addresses"] = "Instructions for a call after a flap, and for its whole round"
	heading["accept"] = "TCP peers that connect at once"
	SLOWDOWN_MAX = 2
	IDLE_KIB_MAX = 128
	GROWTH_MAX = 1.2
}

NR > 1 {
	if (!($1 in has_case))
		cases[++case_count] = $1
	if (!($2 in has_figure))
		figures[++figure_count] = $2
	has_case[$1] = has_figure[$2] = 1
	cell[$1, $2] = $3
}

function print_table(    c, f) {
	printf "\n%s (%s)\n%20s", heading[part], title, ""
	for (c = 1; c <= case_count; c++)
		printf " %17s", cases[c]
	for (f = 1; f <= figure_count; f++) {
		printf "\n%-20s", figures[f]
		for (c = 1; c <= case_count; c++)
			printf " %17s", (cases[c], figures[f]) in cell ? cell[cases[c], figures[f]] : "-"
	}
	printf "\n"
}

function verdict(text, value, most) {
	printf "%s: %g, target at most %g: %s\n", text, value, most, value <= most ? "met" : "MISSED"
}

function judge_idle(name,    one, two) {
	if (!((name, "node2_kib_each") in cell))
		return
	one = cell[name, "node1_kib_each"] + 0
	two = cell[name, "node2_kib_each"] + 0
	verdict("KiB at the larger end, " name, one > two ? one : two, IDLE_KIB_MAX)
}

function judge_growth(few, many, figure) {
	if ((many, figure) in cell && cell[few, figure] > 0)
		verdict(figure ", " many " over " few,
			sprintf("%.3f", cell[many, figure] / cell[few, figure]) + 0, GROWTH_MAX)
}

function judge_cost(few, many) {
	judge_growth(few, many, "instructions")
	judge_growth(few, many, "bytes_each")
}

function judge_dead(name,    alone) {
	alone = name
	if (sub(/absent|silent/, "alone", alone) && cell[alone, "median_us"] > 0)
		verdict(name " over alone",
			sprintf("%.3f", cell[name, "median_us"] / cell[alone, "median_us"]) + 0,
			SLOWDOWN_MAX)
}

function print_operations(few, many,    f, name, ratio, worst) {
	printf "\n%s (%s)\n%30s %10s %10s %7s\n", heading[part], title, "", few, many, "ratio"
	for (f = 1; f <= figure_count; f++) {
		name = figures[f]
		if (!((few, name) in cell && (many, name) in cell))
			continue
		ratio = sprintf("%.3f", cell[many, name] / cell[few, name]) + 0
		worst = ratio > worst ? ratio : worst
		printf "%-30s %10d %10d %7.2f%s\n", name, cell[few, name], cell[many, name], ratio,
			(ratio > GROWTH_MAX ? " MISSED" : "")
	}
	if (worst)
		verdict("The largest ratio", worst, GROWTH_MAX)
}

END {
	if (!case_count)
		exit
	if (part == "operations") {
		print_operations(cases[1], cases[2])
		exit
	}
	print_table()
	judge_idle("rdsx, fresh")
	judge_idle("rdsx, was busy")
	judge_cost("100 sockets", "10000 sockets")
	judge_cost("128 connections", "1280 connections")
	for (i = 1; i <= case_count; i++)
		judge_dead(cases[i])
	for (i = 1; i <= figure_count; i++)
		judge_growth("1000 addresses", "10000 addresses", figures[i])
	judge_growth("640 lower", "2560 lower", "us_each")
	judge_growth("640 higher", "2560 higher", "us_each")
}
