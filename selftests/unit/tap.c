// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>

#include "tap.h"

static unsigned int results, failures;
static bool failing;

void tap_expect(bool holds, const char *text, const char *file, int line)
{
	if (holds)
		return;
	printf("# %s:%d: expected %s\n", file, line, text);
	failing = true;
}

void tap_result(const char *format, ...)
{
	va_list args;

	printf("%sok %u - ", failing ? "not " : "", ++results);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
	failures += failing;
	failing = false;
}

void tap_run(void (*test)(void), const char *name)
{
	test();
	tap_result("%s", name);
}

/* Return: the exit status. */
int tap_finish(void)
{
	printf("1..%u\n", results);
	return failures != 0;
}
