// SPDX-License-Identifier: GPL-2.0
/* tools/lib/escape.c and the strings of tools/lib/json.c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/escape.h"
#include "lib/json.h"

/* It comes last, because it defines some macros of the tools again. */
#include <kselftest_harness.h>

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

TEST(a_terminal_gets_printable_ascii)
{
	EXPECT_TRUE(!strcmp(for_terminal("my server"), "my server"));
	EXPECT_TRUE(!strcmp(for_terminal("\033[2J\r\x7f\x9b"), "\\x1b[2J\\x0d\\x7f\\x9b"));
	EXPECT_TRUE(!strcmp(for_terminal("\\x0a\""), "\\x5cx0a\\x22"));
}

TEST(a_shell_gets_one_word)
{
	EXPECT_TRUE(!strcmp(for_shell("fe80::1%eth0.5"), "fe80::1%eth0.5"));
	EXPECT_TRUE(!strcmp(for_shell(""), "$''"));
	EXPECT_TRUE(!strcmp(for_shell("a;`b`'\\\n"), "$'a;`b`\\x27\\x5c\\x0a'"));
}

TEST(a_label_is_utf8_without_controls)
{
	EXPECT_TRUE(!strcmp(for_label("\"\\\n"), "\\\"\\\\\\n"));
	EXPECT_TRUE(!strcmp(for_label("\xc3\xa9\xf0\x9f\x98\x80"), "\xc3\xa9\xf0\x9f\x98\x80"));
	EXPECT_TRUE(!strcmp(for_label("\r\x7f\xc2\x9b\xff"), BAD BAD BAD BAD));
}

TEST(json_keeps_valid_utf8)
{
	EXPECT_TRUE(json_is("\"\\\n\x7f", "\\\"\\\\\\u000a\\u007f"));
	EXPECT_TRUE(json_is("\xc2\x80\xe2\x82\xac", "\\u0080\\u20ac"));
	EXPECT_TRUE(json_is("\xf0\x90\x80\x80\xf4\x8f\xbf\xbf", "\\ud800\\udc00\\udbff\\udfff"));
}

/* Cut short, too long a form, a surrogate, and beyond Unicode. */
TEST(json_replaces_each_invalid_byte)
{
	EXPECT_TRUE(json_is("\xe2\x82", "\\ufffd\\ufffd"));
	EXPECT_TRUE(json_is("\xc3\"", "\\ufffd\\\""));
	EXPECT_TRUE(json_is("\xc0\xa2", "\\ufffd\\ufffd"));
	EXPECT_TRUE(json_is("\xed\xa0\x80", "\\ufffd\\ufffd\\ufffd"));
	EXPECT_TRUE(json_is("\xf4\x90\x80\x80", "\\ufffd\\ufffd\\ufffd\\ufffd"));
}

TEST(a_long_name_is_cut)
{
	char name[4 * ESCAPE_NAME_MAX] = "";

	memset(name, 0xff, sizeof(name) - 1);
	EXPECT_TRUE(strlen(for_terminal(name)) == 4 * ESCAPE_NAME_MAX);
	EXPECT_TRUE(strlen(for_shell(name)) == 4 * ESCAPE_NAME_MAX + strlen("$''"));
	EXPECT_TRUE(strlen(for_label(name)) == strlen(BAD) * ESCAPE_NAME_MAX);
}

TEST_HARNESS_MAIN
