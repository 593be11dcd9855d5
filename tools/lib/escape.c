// SPDX-License-Identifier: GPL-2.0
/* Escaping untrusted names. */
#include <stdio.h>
#include <string.h>

#include "escape.h"

#define SHELL_PLAIN	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%+,-./:@_"

/* Take one character from @text. A byte that begins no valid one is UNICODE_REPLACEMENT. */
u32 utf8_next(const char **text)
{
	static const u32 least[] = { 0, 0x80, 0x800, 0x10000 };
	const u8 *bytes = (const u8 *)(*text)++;
	unsigned int i, more;
	u32 code = *bytes;

	if (code < 0x80)
		return code;
	if (code < 0xc0 || code >= 0xf8)
		return UNICODE_REPLACEMENT;
	more = code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
	code &= 0x3f >> more;
	for (i = 1; i <= more; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return UNICODE_REPLACEMENT;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return UNICODE_REPLACEMENT;
	*text += more;
	return code;
}

/* Return the end of the output. */
static char *put_ascii(char *out, const char *name, char quote)
{
	const char *end = name + strnlen(name, ESCAPE_NAME_MAX);

	for (; name < end; name++) {
		u8 c = *name;

		if (c < ' ' || c > '~' || c == '\\' || c == quote)
			out += sprintf(out, "\\x%02x", c);
		else
			*out++ = c;
	}
	return out;
}

/* Only ASCII is left: beyond it are more controls, and characters that reorder a line. */
struct escaped escape_terminal(const char *name)
{
	struct escaped out = {};

	put_ascii(out.text, name, '"');
	return out;
}

/* One word of a command, which is safe on a terminal too. */
struct escaped escape_shell(const char *name)
{
	struct escaped out = {};

	if (*name && !name[strspn(name, SHELL_PLAIN)])
		return escape_terminal(name);
	*put_ascii(stpcpy(out.text, "$'"), name, '\'') = '\'';
	return out;
}

/* The value of a Prometheus label. It must be UTF-8, and of the controls only \n has an escape. */
struct escaped escape_label(const char *name)
{
	const char *end = name + strnlen(name, ESCAPE_NAME_MAX);
	struct escaped out = {};
	char *next = out.text;

	while (name < end) {
		const char *start = name;
		u32 code = utf8_next(&name);

		if (code == '\n' || code == '"' || code == '\\')
			next += sprintf(next, "\\%c", code == '\n' ? 'n' : code);
		else if (code < ' ' || (code > '~' && code < 0xa0) || code == UNICODE_REPLACEMENT)
			next = stpcpy(next, "\xef\xbf\xbd");
		else
			next = mempcpy(next, start, name - start);
	}
	return out;
}
