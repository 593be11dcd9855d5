# SPDX-License-Identifier: GPL-2.0
# Prints the tables of tools/bench/run -L after table.awk, of which it uses the labels.
# Takes "title" and "shared".

NR > 1 {
	measured[$1] = 1
	if (!($3 in is_lock))
		locks[is_lock[$3] = ++lock_count] = $3
	taken[$1, $3] += $5 / $2
	held[$1, $3] += $6 / $2
	held_shared[$1] += $7 / $2
	if ($6 / $2 > most[$1, $3]) {
		most[$1, $3] = $6 / $2
		holder[$1, $3] = $4
	}
}

function complain_of_missing(    names, count, i) {
	count = split(shared, names, ",")
	for (i = 1; i <= count; i++)
		if (!(names[i] in is_lock))
			print "No lock named " names[i] " was taken; see SHARED_LOCKS in loads.sh."
}

function print_shared(    names, count, l, i) {
	count = split(shared, names, ",")
	printf "\nInstructions under shared locks for each datagram or transfer, at both ends (%s)\n%23s",
	       title, ""
	for (i = 1; i <= count; i++)
		printf " %12s", names[i]
	printf " %12s\n", "any of them"
	for (l = 1; l <= load_count; l++) {
		if (!(loads[l] in measured))
			continue
		printf "%-23s", label[loads[l]]
		for (i = 1; i <= count; i++)
			printf " %12.0f", held[loads[l], names[i]]
		printf " %12.0f\n", held_shared[loads[l]]
	}
}

function print_all(    l, i, key, heading) {
	printf "\nAll locks that are held for an instruction or more, with those inside them\n"
	printf "%-23s %-20s %7s %12s  %s\n", "", "lock", "taken", "instructions", "most of them in"
	for (l = 1; l <= load_count; l++) {
		heading = label[loads[l]]
		for (i = 1; i <= lock_count; i++) {
			key = loads[l] SUBSEP locks[i]
			if (held[key] < 1)
				continue
			printf "%-23s %-20s %7.2f %12.0f  %s (%.0f)\n", heading, locks[i], taken[key],
			       held[key], holder[key], most[key]
			heading = ""
		}
	}
}

END {
	print_shared()
	complain_of_missing()
	print_all()
}
