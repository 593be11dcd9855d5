// SPDX-License-Identifier: GPL-2.0
/* tools/path/parse.c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "path/parse.h"

/* It comes last, because it defines some macros of the tools again. */
#include <kselftest_harness.h>

#define CLEAN	"192.0.2.1 2001:db8::a;192.0.2.2 2001:db8::b;"

/* The text is a literal, which may have NUL bytes. */
#define gives(text, wanted)	parses_as(text, sizeof(text) - 1, wanted, false)
#define refused(text, wanted)	parses_as(text, sizeof(text) - 1, wanted, true)

static void note_mistake(unsigned int line, const char *cause, void *out)
{
	fprintf(out, "%u: %s;", line, cause);
}

/* Describe the mistakes, or else the hosts, each ended by a semicolon. The caller frees that. */
static char *describe(const char *text, size_t len, size_t *mistakes)
{
	struct hosts hosts;
	size_t size;
	char *words;
	FILE *out = open_memstream(&words, &size);

	*mistakes = hosts_parse(&hosts, text, len, note_mistake, out);
	for (size_t i = 0; i < hosts.count && !*mistakes; i++)
		for (unsigned int j = 0; j < hosts.all[i].count; j++)
			fprintf(out, "%s%c", addr_str(&hosts.all[i].addrs[j]),
				j + 1 < hosts.all[i].count ? ' ' : ';');
	fclose(out);
	free(hosts.all);
	return words;
}

/* Of a refusal, only the beginning is compared. */
static bool parses_as(const char *text, size_t len, const char *wanted, bool refusal)
{
	size_t mistakes;
	char *words = describe(text, len, &mistakes);
	bool same = refusal ? mistakes && !strncmp(words, wanted, strlen(wanted)) :
			      !mistakes && !strcmp(words, wanted);

	if (!same)
		printf("# got: %.300s\n", words);
	free(words);
	return same;
}

TEST(an_untidy_file_is_the_same_as_a_clean_one)
{
	EXPECT_TRUE(gives("192.0.2.1 2001:db8::a\n192.0.2.2 2001:db8::b\n", CLEAN));
	EXPECT_TRUE(gives("192.0.2.1 2001:db8::a\n192.0.2.2 2001:db8::b", CLEAN));
	EXPECT_TRUE(gives("\t192.0.2.1\t2001:db8::a\n 192.0.2.2 \t 2001:db8::b\t\n", CLEAN));
	EXPECT_TRUE(gives("192.0.2.1,2001:db8::a,\n,,\n192.0.2.2, 2001:db8::b\n", CLEAN));
	EXPECT_TRUE(gives("192.0.2.1 2001:db8::a\r\n\r\n192.0.2.2 2001:db8::b\r", CLEAN));
	EXPECT_TRUE(gives("\357\273\277192.0.2.1 2001:db8::a\n192.0.2.2 2001:db8::b\n", CLEAN));
	EXPECT_TRUE(gives("192.0.2.1 2001:db8::a\n\357\273\277192.0.2.2 2001:db8::b\n", CLEAN));
	EXPECT_TRUE(gives("#\xff\n\n192.0.2.1 2001:db8::a#x\n192.0.2.2 2001:db8::b # ::1", CLEAN));
	EXPECT_TRUE(gives("::FFFF:192.0.2.1 2001:DB8::A\n192.0.2.2 2001:0Db8:0::B\n", CLEAN));
}

TEST(a_file_without_an_address_has_no_host)
{
	EXPECT_TRUE(gives("", ""));
	EXPECT_TRUE(gives("\xef\xbb\xbf", ""));
	EXPECT_TRUE(gives("\n \t\r\n# 192.0.2.1", ""));
}

TEST(what_is_no_address_is_named)
{
	EXPECT_TRUE(refused("\n# x\r\n192.0.2.256", "3: \"192.0.2.256\" is not an address;"));
	EXPECT_TRUE(refused("192.0.2", "1: \"192.0.2\" is not an address;"));
	EXPECT_TRUE(refused("2001:db8:::1", "1: \"2001:db8:::1\" is not an address;"));
	EXPECT_TRUE(refused("192.0.2.1;192.0.2.2", "1: \"192.0.2.1;192.0.2.2\" is not an"));
	EXPECT_TRUE(refused("192.0.2.010", "1: \"192.0.2.010\" is not an address: a number has a"));
	EXPECT_TRUE(refused("192.0.2.1 db-1.example", "1: \"db-1.example\" is a host name"));
	EXPECT_TRUE(refused("192.0.2.1/24", "1: \"192.0.2.1/24\" has a prefix"));
	EXPECT_TRUE(refused("2001:db8::1/64", "1: \"2001:db8::1/64\" has a prefix"));
	EXPECT_TRUE(refused("192.0.2.1:4000", "1: \"192.0.2.1:4000\" has a port"));
	EXPECT_TRUE(refused("[2001:db8::1]:40", "1: \"[2001:db8::1]:40\" has a port"));
	EXPECT_TRUE(refused("[2001:db8::1]", "1: \"[2001:db8::1]\" has brackets"));
	EXPECT_TRUE(refused("2001:db8::1%eth0", "1: \"2001:db8::1%eth0\" has an interface"));
	EXPECT_TRUE(refused("\033[2J\xc2\xa0", "1: \"\\x1b[2J\\xc2\\xa0\" is not an address;"));
}

TEST(an_address_must_name_one_host_everywhere)
{
	EXPECT_TRUE(refused("127.1.2.3", "1: \"127.1.2.3\" is a loopback"));
	EXPECT_TRUE(refused("::1", "1: \"::1\" is a loopback"));
	EXPECT_TRUE(refused("::ffff:127.0.0.1", "1: \"::ffff:127.0.0.1\" is a loopback"));
	EXPECT_TRUE(refused("169.254.0.1", "1: \"169.254.0.1\" is a link-local"));
	EXPECT_TRUE(refused("FE80::1", "1: \"FE80::1\" is a link-local"));
	EXPECT_TRUE(refused("fe80::1%eth0", "1: \"fe80::1%eth0\" is a link-local"));
	EXPECT_TRUE(refused("239.0.0.1", "1: \"239.0.0.1\" is a multicast"));
	EXPECT_TRUE(refused("ff02::1", "1: \"ff02::1\" is a multicast"));
	EXPECT_TRUE(refused("0.1.2.3", "1: \"0.1.2.3\" is not a unicast"));
	EXPECT_TRUE(refused("::", "1: \"::\" is not a unicast"));
	EXPECT_TRUE(refused("255.255.255.255", "1: \"255.255.255.255\" is not a unicast"));
}

TEST(an_address_is_listed_once_in_any_spelling)
{
	EXPECT_TRUE(refused("2001:db8::a\n\n2001:DB8:0::A",
			    "3: 2001:db8::a is listed twice, on line 1 and on line 3;"));
	EXPECT_TRUE(refused("\n192.0.2.1 ::ffff:192.0.2.1",
			    "2: 192.0.2.1 is listed twice, on line 2 and on line 2;"));
}

TEST(other_encodings_are_named)
{
	EXPECT_TRUE(refused("\377\3761\0009\0", "1: the file is in UTF-16"));
	EXPECT_TRUE(refused("\xfe\xff\0001\0009", "1: the file is in UTF-16"));
	EXPECT_TRUE(refused("1\0009\0002\0", "1: the file is in UTF-16"));
	EXPECT_TRUE(refused("\0001\0009\0002", "1: the file is in UTF-16"));
	EXPECT_TRUE(refused("192.0.2.1\n192.0.2.2 #\0", "2: the line has a NUL"));
	EXPECT_TRUE(refused("\0\0\0\0", "1: the line has a NUL"));
	EXPECT_TRUE(refused("192.0.2.1\r192.0.2.2\r", "1: a carriage return"));
	EXPECT_TRUE(refused("# hosts\r192.0.2.1\r", "1: a carriage return"));
}

TEST(every_mistake_is_reported)
{
	EXPECT_TRUE(refused("? 192.0.2.1 !\n192.0.2.2\n-",
			    "1: \"?\" is not an address;1: \"!\" is not an address;3: \"-\" is"));
}

/* Return whether so many hosts are refused with @wanted, or are all taken if that is NULL. */
static bool crowd_gives(unsigned int nr_hosts, unsigned int nr_addrs, const char *wanted)
{
	char *text, *clean;
	size_t len;
	FILE *out = open_memstream(&text, &len);
	bool same;

	for (unsigned int i = 0; i < nr_hosts; i++)
		for (unsigned int j = 0; j < nr_addrs; j++)
			fprintf(out, "10.%u.%u.%u%c", j, i >> 8, i & 255,
				j + 1 < nr_addrs ? ' ' : '\n');
	fclose(out);
	clean = strdup(text);
	for (char *end = clean; (end = strchr(end, '\n'));)
		*end = ';';
	same = parses_as(text, len, wanted ?: clean, wanted);
	free(clean);
	free(text);
	return same;
}

TEST(the_limits_are_exact)
{
	EXPECT_TRUE(crowd_gives(4096, 8, NULL));
	EXPECT_TRUE(crowd_gives(4097, 1, "4097: too many hosts"));
	EXPECT_TRUE(crowd_gives(1, 9, "1: too many addresses: 9;"));
}

TEST_HARNESS_MAIN
