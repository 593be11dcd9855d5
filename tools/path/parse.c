// SPDX-License-Identifier: GPL-2.0
/* Parsing the hosts file. */
#include <arpa/inet.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/escape.h"
#include "lib/text.h"
#include "parse.h"

#define SEPARATORS	" \t,"
#define DIGITS		"0123456789"
#define LETTERS		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define IPV4_LINK_LOCAL	0xa9fe	/* 169.254.0.0/16 */

struct parser {
	struct hosts *hosts;
	void *listed;		/* a tree of struct listing */
	unsigned int line;
	size_t mistakes;
	mistake_reporter *report;
	void *context;
};

struct listing {
	union addr addr;
	unsigned int line;
};

static __printf(2, 3) void mistake(struct parser *parser, const char *fmt, ...)
{
	char cause[sizeof(struct escaped) + 128];
	va_list args;

	va_start(args, fmt);
	vsnprintf(cause, sizeof(cause), fmt, args);
	va_end(args);
	parser->mistakes++;
	parser->report(parser->line, cause, parser->context);
}

/* Unlike getaddrinfo(), this takes neither "10.1" nor octal, which would name another host. */
static bool parse_addr(const char *text, size_t len, union addr *addr)
{
	int family = memchr(text, ':', len) ? AF_INET6 : AF_INET;
	char copy[INET6_ADDRSTRLEN] = "";
	struct in6_addr bytes;

	if (len >= sizeof(copy))
		return false;
	memcpy(copy, text, len);
	if (inet_pton(family, copy, &bytes) != 1)
		return false;
	*addr = addr_from_bytes(family, &bytes);
	return true;
}

/* Return NULL if a host can be listed with @addr. */
static const char *why_unusable(const union addr *addr)
{
	bool v4 = addr->sa.sa_family == AF_INET;
	u32 number = ntohl(addr->v4.sin_addr.s_addr);

	if (v4 ? number >> 24 == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(&addr->v6.sin6_addr))
		return "is a loopback address, which no other host can reach";
	if (v4 ? number >> 16 == IPV4_LINK_LOCAL : addr_is_link_local(addr))
		return "is a link-local address, which names a host only on one link";
	if (v4 ? IN_MULTICAST(number) : IN6_IS_ADDR_MULTICAST(&addr->v6.sin6_addr))
		return "is a multicast address";
	if (!addr_is_unicast(addr) || (v4 && !(number >> 24)))
		return "is not a unicast address";
	return NULL;
}

static bool has_only(const char *word, const char *characters)
{
	return !word[strspn(word, characters)];
}

static bool has_leading_zero(const char *word)
{
	for (const char *at = word; *at; at++)
		if ((at == word || at[-1] == '.') && *at == '0' && strspn(at, DIGITS) > 1)
			return true;
	return false;
}

static const char *why_no_address(const char *word)
{
	const char *colon = strrchr(word, ':');
	size_t len = strcspn(word, "/%");
	union addr addr;

	if (word[len] == '/' && parse_addr(word, len, &addr))
		return "has a prefix length; give only the address";
	if (word[len] == '%' && parse_addr(word, len, &addr))
		return why_unusable(&addr) ?: "has an interface; give only the address";
	len = strcspn(word, "]");
	if (*word == '[' && word[len] && parse_addr(word + 1, len - 1, &addr))
		return word[len + 1] == ':' ? "has a port; give only the address" :
					      "has brackets; give only the address";
	if (colon && colon[1] && has_only(colon + 1, DIGITS) &&
	    parse_addr(word, colon - word, &addr) && colon[-1] != ':')
		return "has a port; give only the address";
	if (strspn(word, LETTERS) && has_only(word, LETTERS DIGITS "-._"))
		return "is a host name, not an address; list the host's addresses";
	if (strchr(word, '.') && has_only(word, DIGITS ".") && has_leading_zero(word))
		return "is not an address: a number has a leading zero";
	return "is not an address";
}

static int compare_listings(const void *left, const void *right)
{
	const struct listing *a = left, *b = right;

	return addr_compare_hosts(&a->addr, &b->addr);
}

/* Return the line that has listed @addr before, or 0. */
static unsigned int list_once(struct parser *parser, const union addr *addr)
{
	struct listing *new = xcalloc(1, sizeof(*new)), **found;

	*new = (struct listing){ *addr, parser->line };
	found = tsearch(new, &parser->listed, compare_listings);
	if (!found)
		die_errno("tsearch");
	if (*found == new)
		return 0;
	free(new);
	return (*found)->line;
}

static bool parse_word(struct parser *parser, const char *word, union addr *addr)
{
	const char *why;
	unsigned int first;

	why = parse_addr(word, strlen(word), addr) ? why_unusable(addr) : why_no_address(word);
	if (why) {
		mistake(parser, "\"%s\" %s", for_terminal(word), why);
		return false;
	}
	first = list_once(parser, addr);
	if (first)
		mistake(parser, "%s is listed twice, on line %u and on line %u", addr_str(addr),
			first, parser->line);
	return !first;
}

static void add_host(struct parser *parser, const struct listed_host *host)
{
	struct hosts *hosts = parser->hosts;

	if (hosts->count == RDSX_HOSTS_MAX)
		mistake(parser, "too many hosts; the most is %u", RDSX_HOSTS_MAX);
	hosts->all = xgrow(hosts->all, hosts->count, sizeof(*host));
	hosts->all[hosts->count++] = *host;
}

static void parse_line(struct parser *parser, char *line)
{
	struct listed_host host = { .line = parser->line };
	char *word, *cr = strchrnul(line, '\r');
	size_t count = 0;
	union addr addr;

	/* Lines that end in a bare CR would be read as one host, or as one comment. */
	if (!has_only(cr, "\r" SEPARATORS)) {
		mistake(parser, "a carriage return is inside the line; end lines with LF or CRLF");
		return;
	}
	/* Files that were joined with cat can have a BOM on any line. */
	if (!strncmp(line, UTF8_BOM, strlen(UTF8_BOM)))
		line += strlen(UTF8_BOM);
	line[strcspn(line, "#\r")] = '\0';

	while ((word = strsep(&line, SEPARATORS)))
		if (*word && parse_word(parser, word, &addr) && count++ < RDSX_HOST_ADDRS_MAX)
			host.addrs[host.count++] = addr;
	if (count > RDSX_HOST_ADDRS_MAX)
		mistake(parser, "too many addresses: %zu; the most for one host is %u", count,
			RDSX_HOST_ADDRS_MAX);
	if (count)
		add_host(parser, &host);
}

/* Return the number of mistakes. @hosts is good only if that is 0. The caller frees its array. */
size_t hosts_parse(struct hosts *hosts, const char *text, size_t len, mistake_reporter *report,
		   void *context)
{
	struct parser parser = { .hosts = hosts, .line = 1, .report = report, .context = context };

	*hosts = (struct hosts){};
	if (is_utf16(text, len)) {
		mistake(&parser, "the file is in UTF-16; save it as UTF-8 or ASCII");
		return parser.mistakes;
	}
	for (size_t at = 0; at < len; parser.line++) {
		const char *start = text + at, *end = memchr(start, '\n', len - at) ?: text + len;
		char *line;

		if (memchr(start, '\0', end - start)) {
			mistake(&parser, "the line has a NUL byte, so this is not a text file");
			break;
		}
		line = memcpy(xcalloc(end - start + 1, 1), start, end - start);
		parse_line(&parser, line);
		free(line);
		at += end - start + 1;
	}
	tdestroy(parser.listed, free);
	return parser.mistakes;
}
