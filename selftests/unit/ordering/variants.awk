# SPDX-License-Identifier: GPL-2.0
# Reads the output of bodies.awk and then litmus tests. Writes each test and its variants to
# the folder "out", and prints a line for each check, with tabs between the fields:
#
#   NAME  Never or Sometimes  DESCRIPTION	for herd7 to decide
#   -     pass or fail        DESCRIPTION	decided here

function write_test(name, expected, description,	file, i)
{
	file = out "/" name ".litmus"
	print "C " name >file
	for (i = 2; i <= count; i++)
		print (i in changed ? changed[i] : lines[i]) >file
	close(file)
	print name "\t" expected "\t" description
	delete changed
}

function variant(at, statement, how)
{
	changed[at] = statement
	write_test(test "." ++variants, "Sometimes", test ":" at ": " place " " how)
}

# Makes a variant if the statement calls "strong". "weak" replaces the name and its "(".
function weaken(at, strong, weak,	statement)
{
	statement = lines[at]
	if (!match(statement, "[\t ]" strong "[(]"))
		return
	statement = substr(statement, 1, RSTART) weak substr(statement, RSTART + RLENGTH)
	sub(/[(].*/, "", weak)
	variant(at, statement, "with " weak "() for " strong "()")
}

function remove_lock(at,	unlock, i)
{
	unlock = lines[at]
	sub(/spin_lock/, "spin_unlock", unlock)
	for (i = at; i <= count && lines[i] != unlock; i++)
		;
	changed[i] = ""
	variant(at, "", "without the lock")
}

function vary(at,	statement)
{
	statement = lines[at]
	gsub(/[\t;]/, "", statement)
	if (statement ~ /^smp_[rw]?mb/)
		variant(at, "", "without " statement)
	if (statement ~ /^spin_lock/ && place)
		remove_lock(at)
	if (statement ~ /^atomic_or[(]1, /)
		variant(at, "atomic_set(" substr(statement, 14, length(statement) - 14) ", 1);",
			"with atomic_set() for atomic_or()")
	if (sub(/test_and_clear_bit[(]/, "atomic_xchg_relaxed(", statement) && sub(/[)]$/, ", 0);", statement))
		variant(at, statement, "with test_and_clear_bit() unordered")
	weaken(at, "smp_mb", "smp_rmb(")
	weaken(at, "smp_mb", "smp_wmb(")
	weaken(at, "smp_store_release", "WRITE_ONCE(*")
	weaken(at, "smp_load_acquire", "READ_ONCE(*")
	weaken(at, "atomic_set_release", "atomic_set(")
	weaken(at, "atomic_read_acquire", "atomic_read(")
	weaken(at, "test_bit_acquire", "test_bit(")
	weaken(at, "atomic_xchg", "atomic_xchg_relaxed(")
	weaken(at, "cmpxchg", "cmpxchg_relaxed(")
	weaken(at, "atomic_add_return", "atomic_add_return_relaxed(")
	weaken(at, "atomic_dec_return", "atomic_dec_return_relaxed(")
	weaken(at, "atomic_dec_return_release", "atomic_dec_return_relaxed(")
}

# Return: whether "body" has the parts of "text" in order, none as the end of a longer name.
function has(body, text,	parts, n, i, at, before)
{
	n = split(text, parts, / [.][.][.] /)
	for (i = 1; i <= n; i += before !~ /[A-Za-z0-9_]/) {
		at = index(body, parts[i])
		if (!at)
			return 0
		before = substr(body, at - 1, 1)
		body = substr(body, at - 1 + length(parts[i]))
		sub(/./, " ", body)
	}
	return 1
}

function complain(at, text)
{
	print "-\tfail\t" test ":" at ": " text
	faults++
}

function finish_test(	at, name, text, before)
{
	variants = faults = marks = 0
	place = ""
	write_test(test, "Never", test)
	for (at = 2; at <= count; at++) {
		if (match(lines[at], /^\t+\/\/ (Linux|[a-z0-9_]+[(][)]): /)) {
			name = substr(lines[at], 1, RLENGTH - 2)
			text = substr(lines[at], RLENGTH + 1)
			sub(/^\t+\/\/ /, "", name)
			if (!place)
				place = name
			if (name == "Linux")
				continue
			marks++
			if (!(name in bodies))
				complain(at, "the source has no " name)
			else if (!has(bodies[name], text))
				complain(at, name " lacks '" text "'")
			continue
		}
		before = variants
		vary(at)
		if (variants > before && !place)
			complain(at, "the barrier has no mark")
		place = ""
	}
	if (!variants || !marks)
		complain(1, "the test has no barrier, or names no function")
	if (!faults)
		print "-\tpass\t" test ": the source is as its " marks " marks say"
}

NR == FNR {
	bodies[$1 "()"] = substr($0, length($1) + 1)
	next
}

FNR == 1 {
	if (test)
		finish_test()
	test = FILENAME
	gsub(/.*\/|[.]litmus$/, "", test)
}

{
	lines[count = FNR] = $0
}

END {
	finish_test()
}
