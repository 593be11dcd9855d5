// SPDX-License-Identifier: GPL-2.0
/*
 * The table of Documentation/udp.md, which is built into the program. A row's
 * first cell lists subjects, with commas between them. Case and backquotes do not count.
 */
#include <ctype.h>

#include "udp.h"

#define ROWS_MAX 128
#define EXCEPTION "On Linux 6.1"

asm(".pushsection .rodata; manual: .incbin \"" MANUAL "\"; .byte 0; .popsection");

static struct row rows[ROWS_MAX];
static int nr_rows;

static char *next_field(char **text, const char *separator)
{
	char *field = strsep(text, separator), *end;

	EXPECT(field);
	field += strspn(field, " ");
	for (end = strchr(field, 0); end > field && end[-1] == ' ';)
		*--end = 0;
	return field;
}

static void add_rows(char *line)
{
	char *subjects = next_field(&line, "|"), *udp = next_field(&line, "|");
	char *rds = next_field(&line, "|"), *exception = strstr(rds, EXCEPTION);
	bool excepted = exception && !can_refuse_generic_options();

	if (exception)
		*exception = 0;
	if (excepted)
		rds = exception + strlen(EXCEPTION);
	while (subjects) {
		EXPECT(nr_rows < ROWS_MAX);
		rows[nr_rows++] = (struct row){
			next_field(&subjects, ","), udp, rds, excepted, false
		};
	}
}

static void read_table(void)
{
	char *text = calloc(strlen(manual) + 1, 1), *to = text, *line;

	EXPECT(text);
	for (const char *from = manual; *from; from++)
		if (*from != '`')
			*to++ = *from;
	text = strstr(text, "\n|---");
	EXPECT(text);
	while ((line = strsep(&text, "\n")))
		if (!strncmp(line, "| ", 2))
			add_rows(line + 1);
	EXPECT(nr_rows);
}

const struct row *find_row(const char *subject)
{
	if (!nr_rows)
		read_table();
	for (int i = 0; i < nr_rows; i++) {
		if (!strcasecmp(rows[i].subject, subject)) {
			rows[i].found = true;
			return &rows[i];
		}
	}
	return NULL;
}

static bool is_in_word(char c)
{
	return isalnum(c) || c == '_' || c == '-';
}

bool cell_says(const char *cell, const char *word)
{
	for (const char *at = cell; *word && (at = strcasestr(at, word)); at++)
		if ((at == cell || !is_in_word(at[-1])) && !is_in_word(at[strlen(word)]))
			return true;
	return false;
}

void expect_all_rows_found(void)
{
	for (int i = 0; i < nr_rows; i++) {
		note("no script for \"%s\"", rows[i].subject);
		EXPECT(rows[i].found);
	}
}
