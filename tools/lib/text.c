// SPDX-License-Identifier: GPL-2.0
/* Text files that people edit. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "escape.h"
#include "text.h"

/* Without a BOM, UTF-16 shows in the NUL that is half of each ASCII character. */
bool is_utf16(const char *text, size_t len)
{
	if (len >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2)))
		return true;
	return len >= 4 && !text[0] != !text[1] && !text[0] == !text[2] && !text[1] == !text[3];
}

/* Print "FILE:LINE: TEXT", which editors understand. A @line of 0 is left out. */
void tell(const char *file, unsigned int line, const char *fmt, ...)
{
	va_list args;

	/* The name goes in pieces, because for_terminal() cuts a long one. */
	for (size_t at = 0; at < strlen(file); at += ESCAPE_NAME_MAX)
		fputs(for_terminal(file + at), stderr);
	if (line)
		fprintf(stderr, ":%u", line);
	fputs(": ", stderr);
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
}
