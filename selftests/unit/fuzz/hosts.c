// SPDX-License-Identifier: GPL-2.0
/* The input is a hosts file. A mistake names a line of it, and what is accepted has one meaning. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "path/parse.h"

struct reports {
	unsigned int lines;	/* of the input */
	unsigned int last;
	size_t count;
};

static void check_mistake(unsigned int line, const char *cause, void *context)
{
	struct reports *reports = context;

	assert(line && line >= reports->last && line <= reports->lines);
	assert(*cause);
	for (; *cause; cause++)
		assert(*cause >= ' ' && *cause <= '~');
	reports->last = line;
	reports->count++;
}

static bool parse(struct hosts *hosts, const char *text, size_t len)
{
	struct reports reports = { .lines = 1 };
	size_t mistakes;

	for (size_t i = 0; i < len; i++)
		reports.lines += text[i] == '\n';
	mistakes = hosts_parse(hosts, text, len, check_mistake, &reports);
	assert(mistakes == reports.count);
	return !mistakes;
}

/* Write the hosts on their own lines again, with every kind of slack that a file may have. */
static char *respell(const struct hosts *hosts, size_t *len)
{
	char *text;
	FILE *out = open_memstream(&text, len);
	unsigned int line = 1;

	fputs("\xef\xbb\xbf", out);
	for (size_t i = 0; i < hosts->count; i++) {
		const struct listed_host *host = &hosts->all[i];

		assert(host->count && host->count <= RDSX_HOST_ADDRS_MAX);
		for (; line < host->line; line++)
			fputs("# 192.0.2.1\r\n", out);
		for (unsigned int j = 0; j < host->count; j++) {
			assert(addr_is_unicast(&host->addrs[j]));
			assert(!addr_is_link_local(&host->addrs[j]));
			fprintf(out, "\t%s, ", addr_str(&host->addrs[j]));
		}
	}
	fclose(out);
	return text;
}

static void check_same(const struct listed_host *a, const struct listed_host *b)
{
	assert(a->line == b->line && a->count == b->count);
	for (unsigned int i = 0; i < a->count; i++)
		assert(addr_same_host(&a->addrs[i], &b->addrs[i]));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct hosts hosts, again;
	char *text;

	if (parse(&hosts, (const char *)data, size)) {
		assert(!memchr(data, 0, size));
		text = respell(&hosts, &size);
		assert(parse(&again, text, size) && again.count == hosts.count);
		for (size_t i = 0; i < hosts.count; i++)
			check_same(&hosts.all[i], &again.all[i]);
		free(again.all);
		free(text);
	}
	free(hosts.all);
	return 0;
}
