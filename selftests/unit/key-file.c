// SPDX-License-Identifier: GPL-2.0
/* tools/key/parse.c. */
#include <stdio.h>
#include <string.h>

#include "key/parse.h"

/* It comes last, because it defines some macros of the tools again. */
#include <kselftest_harness.h>

#define HALF	"00112233445566778899aabbccddeeff"
#define A	"00112233445566778899aabbccddeeff0123456789abcdef0f1e2d3c4b5a6978"
#define UPPER_A	"00112233445566778899AABBCCDDEEFF0123456789ABCDEF0F1E2D3C4B5A6978"
#define B	"00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"
#define ZEROES	"000000000000000000000000000000000000000000000000000000000000000"
#define BOM	"\357\273\277"

/* The text is a literal, which may have NUL bytes. */
#define gives(text, wanted)	parses_as(text, sizeof(text) - 1, wanted, false)
#define refused(text, wanted)	parses_as(text, sizeof(text) - 1, wanted, true)

/* The keys are each ended by a semicolon. Of a refusal, only the beginning is compared. */
static bool parses_as(const char *text, size_t len, const char *wanted, bool refusal)
{
	char words[256], *end = words;
	struct secrets secrets;
	const char *mistake;
	unsigned int line;

	mistake = secrets_parse(&secrets, text, len, &line);
	sprintf(words, "%u: %s", line, mistake ?: "");
	for (unsigned int i = 0; i < secrets.count && !mistake; i++) {
		for (unsigned int j = 0; j < RDSX_KEY_BYTES; j++)
			end += sprintf(end, "%02x", secrets.keys[i][j]);
		end = stpcpy(end, ";");
	}
	if (refusal ? !strncmp(words, wanted, strlen(wanted)) : !strcmp(words, wanted))
		return true;
	printf("# got: %s\n", words);
	return false;
}

TEST(keys_keep_their_order)
{
	EXPECT_TRUE(gives(A "\n", A ";"));
	EXPECT_TRUE(gives(A "\n" B "\n", A ";" B ";"));
	EXPECT_TRUE(gives(B "\n" A "\n", B ";" A ";"));
}

TEST(an_untidy_file_is_the_same_as_a_clean_one)
{
	EXPECT_TRUE(gives(UPPER_A "\n" B, A ";" B ";"));
	EXPECT_TRUE(gives(" \t" A "\t\n\t\n\n \t" B " ", A ";" B ";"));
	EXPECT_TRUE(gives(A "\r\n\r\n" B " \r", A ";" B ";"));
	EXPECT_TRUE(gives(BOM A "\n" BOM B "\n", A ";" B ";"));
	EXPECT_TRUE(gives(BOM "#\xff\r\n" A "#new\n# " A "\n" B " # old\r\n", A ";" B ";"));
}

TEST(a_file_without_a_key_is_refused)
{
	EXPECT_TRUE(refused("", "0: the file has no key"));
	EXPECT_TRUE(refused(BOM, "0: the file has no key"));
	EXPECT_TRUE(refused("\n \t\r\n# " A, "0: the file has no key"));
}

TEST(what_is_no_key_is_named_by_its_line)
{
	EXPECT_TRUE(refused("\n# x\r\n" ZEROES, "3: the key is too short"));
	EXPECT_TRUE(refused(A "\n" B "0\n", "2: the key is too long"));
	EXPECT_TRUE(refused(HALF "\n" HALF, "1: the key is too short"));
	EXPECT_TRUE(refused(HALF "#" HALF, "1: the key is too short"));
	EXPECT_TRUE(refused(A " " B, "1: the line has several words"));
	EXPECT_TRUE(refused(HALF "\t" HALF, "1: the line has several words"));
	EXPECT_TRUE(refused("0x" A, "1: the line has a character"));
	EXPECT_TRUE(refused(ZEROES "g", "1: the line has a character"));
	EXPECT_TRUE(refused(ZEROES "\xb2", "1: the line has a character"));
}

TEST(what_the_kernel_would_refuse_is_named_by_its_line)
{
	EXPECT_TRUE(refused(A "\n" ZEROES "0", "2: the key is all zeroes"));
	EXPECT_TRUE(gives(ZEROES "1\n1" ZEROES, ZEROES "1;1" ZEROES ";"));
	EXPECT_TRUE(refused(A "\n\n" UPPER_A, "3: the key is listed twice"));
	EXPECT_TRUE(refused(A "\n" B "\n" ZEROES "1", "3: too many keys"));
}

TEST(other_encodings_are_named)
{
	EXPECT_TRUE(refused("\377\3761\0009\0", "0: the file is in UTF-16"));
	EXPECT_TRUE(refused(A "\n#\0", "2: the line has a NUL"));
	EXPECT_TRUE(refused(A "\r" B "\r", "1: a carriage return"));
	EXPECT_TRUE(refused(A " # new\r" B "\r", "1: a carriage return"));
}

TEST_HARNESS_MAIN
