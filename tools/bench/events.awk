# SPDX-License-Identifier: GPL-2.0
# Prints the tables of tools/bench/run -a after table.awk. Takes "title".

function print_events(heading, list,    names, count, s, l, c, datagrams, value) {
	count = split(list, names, " ")
	printf "\n%s for each datagram or transfer (%s)\n%30s", heading, title, ""
	for (c = 1; c <= count; c++)
		printf " %12s", names[c]
	print ""
	for (l = 1; l <= load_count; l++)
		for (s = 1; s <= subject_count; s++) {
			if (!((subjects[s], loads[l]) in ran))
				continue
			printf "%-23s %-6s", label[loads[l]], subjects[s]
			datagrams = figure(subjects[s], loads[l], "datagrams")
			for (c = 1; c <= count; c++) {
				value = figure(subjects[s], loads[l], names[c])
				printf " %12s", datagrams ? sprintf("%.3f", value / datagrams) : "FAILED"
			}
			print ""
		}
}

END {
	print_events("Scheduling", "wakeups load_wakeups switches softirqs work_items interrupts cq_arms")
	print_events("Allocations", "slab module_slab page_allocs module_pages pages mr_allocs mr_deregs")
}
