// SPDX-License-Identifier: GPL-2.0
/* A streaming JSON writer. */
#include <stdio.h>

#include "escape.h"
#include "json.h"

#define DEPTH_MAX	8

bool json_output;

static char closers[DEPTH_MAX];
static unsigned int depth;
static bool needs_comma;

/* The output is ASCII, so that it is safe on a terminal. Names need not be valid UTF-8. */
static void put_string(const char *text)
{
	putchar('"');
	while (*text) {
		u32 c = utf8_next(&text);

		if (c == '"' || c == '\\')
			printf("\\%c", c);
		else if (c > 0xffff)
			printf("\\u%04x\\u%04x", 0xd800 + ((c - 0x10000) >> 10),
			       0xdc00 + (c & 0x3ff));
		else if (c < ' ' || c > '~')
			printf("\\u%04x", c);
		else
			putchar(c);
	}
	putchar('"');
}

static void put_key(const char *key)
{
	if (needs_comma)
		putchar(',');
	needs_comma = true;
	if (key) {
		put_string(key);
		putchar(':');
	}
}

static void begin(const char *key, char opener, char closer)
{
	put_key(key);
	putchar(opener);
	closers[depth++] = closer;
	needs_comma = false;
}

void json_begin_object(const char *key)
{
	begin(key, '{', '}');
}

void json_begin_array(const char *key)
{
	begin(key, '[', ']');
}

/* Begin a top-level object whose first member is "type". */
void json_begin_record(const char *type)
{
	json_begin_object(NULL);
	json_string("type", type);
}

void json_end(void)
{
	putchar(closers[--depth]);
	needs_comma = depth;
	if (!depth)
		putchar('\n');
}

void json_null(const char *key)
{
	put_key(key);
	fputs("null", stdout);
}

void json_string(const char *key, const char *value)
{
	if (!value) {
		json_null(key);
		return;
	}
	put_key(key);
	put_string(value);
}

void json_uint(const char *key, u64 value)
{
	put_key(key);
	printf("%llu", value);
}

void json_int(const char *key, long long value)
{
	put_key(key);
	printf("%lld", value);
}

void json_double(const char *key, double value)
{
	put_key(key);
	printf("%.3f", value);
}

void json_bool(const char *key, bool value)
{
	put_key(key);
	fputs(value ? "true" : "false", stdout);
}
