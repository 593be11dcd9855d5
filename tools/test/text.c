// SPDX-License-Identifier: GPL-2.0
/* Text from programs, the kernel and the peer, made safe for a terminal and for Markdown. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test.h"

static const char gap[] = "\n[...]\n";

void text_add(struct text *text, const char *bytes, size_t len)
{
	size_t i;

	text->chars = xrealloc(text->chars, text->len + len * strlen("\\xNN") + 1);
	for (i = 0; i < len; i++) {
		u8 c = bytes[i];

		if (c == '\n' || c == '\t' || (c >= ' ' && c <= '~' && c != '`'))
			text->chars[text->len++] = c;
		else
			text->len += sprintf(text->chars + text->len, "\\x%02x", c);
	}
	text->chars[text->len] = '\0';
}

void text_printf(struct text *text, const char *fmt, ...)
{
	va_list args;
	char *bytes;
	int len;

	va_start(args, fmt);
	len = vasprintf(&bytes, fmt, args);
	va_end(args);
	if (len < 0)
		die_errno("vasprintf");
	text_add(text, bytes, len);
	free(bytes);
}

/* Take out the middle, since the start has the first error and the end has the verdict. */
void text_cut(struct text *text, size_t limit)
{
	size_t half = (limit - strlen(gap)) / 2;

	if (text->len <= limit)
		return;
	memmove(mempcpy(text->chars + half, gap, strlen(gap)), text->chars + text->len - half,
		half + 1);
	text->len = 2 * half + strlen(gap);
}

const char *text_str(const struct text *text)
{
	return text->chars ?: "";
}

void text_free(struct text *text)
{
	free(text->chars);
	*text = (struct text){};
}
