// SPDX-License-Identifier: GPL-2.0
/* Command-line values. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"

#define TIME_MAX	(365 * 24 * 3600 * NSEC_PER_SEC)

struct unit {
	const char *suffix;
	u64 scale;
};

static const struct unit size_units[] = {
	{ "", 1 }, { "k", 1 << 10 }, { "m", 1 << 20 }, { "g", 1 << 30 }, {}
};

static const struct unit time_units[] = {
	{ "", NSEC_PER_SEC }, { "s", NSEC_PER_SEC }, { "ms", NSEC_PER_MSEC },
	{ "us", NSEC_PER_USEC }, {}
};

/* Return 0 for an unknown suffix. */
static u64 unit_scale(const struct unit *unit, const char *suffix)
{
	while (unit->suffix && strcasecmp(unit->suffix, suffix))
		unit++;
	return unit->scale;
}

/* getopt_long(), which names a bad option itself, with our exit code. */
int arg_next(int argc, char **argv, const char *shorts, const struct option *longs)
{
	int opt;

	argv[0] = program_invocation_short_name;
	opt = getopt_long(argc, argv, shorts, longs, NULL);
	if (opt == '?') {
		fprintf(stderr, "Try '%s --help'.\n", argv[0]);
		exit(STATUS_USAGE);
	}
	return opt;
}

u64 arg_uint(const char *flag, const char *text, u64 min, u64 max)
{
	char *end;
	u64 value;

	errno = 0;
	value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno || value < min || value > max)
		die_usage("%s: '%s' is not a number from %llu to %llu", flag, text, min, max);
	return value;
}

u64 arg_size(const char *flag, const char *text, u64 min, u64 max)
{
	char *end;
	u64 value = strtoull(text, &end, 10);
	u64 scale = unit_scale(size_units, end);

	if (!isdigit((unsigned char)*text) || !scale || value > max / scale || value * scale < min)
		die_usage("%s: '%s' is not a size from %llu to %llu bytes", flag, text, min, max);
	return value * scale;
}

/* Return the index of @text in @names, where a NULL is no choice. */
size_t arg_choice(const char *flag, const char *text, const char * const *names, size_t count)
{
	char list[128] = "";
	size_t i;

	for (i = 0; i < count; i++) {
		size_t used = strlen(list);

		if (!names[i])
			continue;
		if (!strcmp(names[i], text))
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s",
			 !used ? "" : i == count - 1 ? " or " : ", ", names[i]);
	}
	die_usage("%s: '%s' is not %s", flag, text, list);
}

/* Return nanoseconds. */
u64 arg_time(const char *flag, const char *text, bool may_be_zero)
{
	char *end;
	double value = strtod(text, &end);
	u64 scale = unit_scale(time_units, end);

	value *= scale;
	if (end == text || !scale || !(value >= 0 && value <= TIME_MAX))
		die_usage("%s: '%s' is not a time such as 2, 0.5, 10ms or 100us", flag, text);
	if (value < 1 && !may_be_zero)
		die_usage("%s: '%s' must be more than zero", flag, text);
	return value;
}
