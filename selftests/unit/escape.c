// SPDX-License-Identifier: GPL-2.0
/* tools/lib/escape.c and the strings of tools/lib/json.c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/escape.h"
#include "lib/json.h"
#include "tap.h"

#define BAD	"\xef\xbf\xbd"

static bool json_is(const char *name, const char *wanted)
{
	FILE *saved = stdout;
	size_t size;
	char *text;
	bool same;

	stdout = open_memstream(&text, &size);
	json_begin_array(NULL);
	json_string(NULL, name);
	json_end();
	fclose(stdout);
	stdout = saved;
	same = size == strlen(wanted) + strlen("[\"\"]\n") &&
	       !strncmp(text + 2, wanted, strlen(wanted));
	free(text);
	return same;
}

static void a_terminal_gets_printable_ascii(void)
{
	EXPECT(!strcmp(for_terminal("my server"), "my server"));
	EXPECT(!strcmp(for_terminal("\033[2J\r\x7f\x9b"), "\\x1b[2J\\x0d\\x7f\\x9b"));
	EXPECT(!strcmp(for_terminal("\\x0a\""), "\\x5cx0a\\x22"));
}

static void a_shell_gets_one_word(void)
{
	EXPECT(!strcmp(for_shell("fe80::1%eth0.5"), "fe80::1%eth0.5"));
	EXPECT(!strcmp(for_shell(""), "$''"));
	EXPECT(!strcmp(for_shell("a;`b`'\\\n"), "$'a;`b`\\x27\\x5c\\x0a'"));
}

static void a_label_is_utf8_without_controls(void)
{
	EXPECT(!strcmp(for_label("\"\\\n"), "\\\"\\\\\\n"));
	EXPECT(!strcmp(for_label("\xc3\xa9\xf0\x9f\x98\x80"), "\xc3\xa9\xf0\x9f\x98\x80"));
	EXPECT(!strcmp(for_label("\r\x7f\xc2\x9b\xff"), BAD BAD BAD BAD));
}

static void json_keeps_valid_utf8(void)
{
	EXPECT(json_is("\"\\\n\x7f", "\\\"\\\\\\u000a\\u007f"));
	EXPECT(json_is("\xc2\x80\xe2\x82\xac", "\\u0080\\u20ac"));
	EXPECT(json_is("\xf0\x90\x80\x80\xf4\x8f\xbf\xbf", "\\ud800\\udc00\\udbff\\udfff"));
}

/* Cut short, too long a form, a surrogate, and beyond Unicode. */
static void json_replaces_each_invalid_byte(void)
{
	EXPECT(json_is("\xe2\x82", "\\ufffd\\ufffd"));
	EXPECT(json_is("\xc3\"", "\\ufffd\\\""));
	EXPECT(json_is("\xc0\xa2", "\\ufffd\\ufffd"));
	EXPECT(json_is("\xed\xa0\x80", "\\ufffd\\ufffd\\ufffd"));
	EXPECT(json_is("\xf4\x90\x80\x80", "\\ufffd\\ufffd\\ufffd\\ufffd"));
}

static void a_long_name_is_cut(void)
{
	char name[4 * ESCAPE_NAME_MAX] = "";

	memset(name, 0xff, sizeof(name) - 1);
	EXPECT(strlen(for_terminal(name)) == 4 * ESCAPE_NAME_MAX);
	EXPECT(strlen(for_shell(name)) == 4 * ESCAPE_NAME_MAX + strlen("$''"));
	EXPECT(strlen(for_label(name)) == strlen(BAD) * ESCAPE_NAME_MAX);
}

int main(void)
{
	RUN(a_terminal_gets_printable_ascii);
	RUN(a_shell_gets_one_word);
	RUN(a_label_is_utf8_without_controls);
	RUN(json_keeps_valid_utf8);
	RUN(json_replaces_each_invalid_byte);
	RUN(a_long_name_is_cut);
	return tap_finish();
}
