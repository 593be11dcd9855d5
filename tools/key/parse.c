// SPDX-License-Identifier: GPL-2.0
/* Parsing the key file. It works in place, so that the caller has every copy to wipe. */
#include <ctype.h>
#include <string.h>

#include "lib/text.h"
#include "parse.h"

#define KEY_DIGITS	(2 * RDSX_KEY_BYTES)

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static const char *trim_end(const char *start, const char *end)
{
	while (end > start && is_blank(end[-1]))
		end--;
	return end;
}

static u8 digit_value(char digit)
{
	return digit <= '9' ? digit - '0' : tolower(digit) - 'a' + 10;
}

static const char *why_no_key(const char *start, const char *end)
{
	for (const char *at = start; at < end; at++) {
		if (is_blank(*at))
			return "the line has several words; give one key a line, in one piece";
		if (!isxdigit((unsigned char)*at))
			return "the line has a character that is not a hexadecimal digit";
	}
	if (end - start < KEY_DIGITS)
		return "the key is too short; it must have 64 hexadecimal digits";
	if (end - start > KEY_DIGITS)
		return "the key is too long; it must have 64 hexadecimal digits";
	return NULL;
}

static const char *add_key(struct secrets *secrets, const char *digits)
{
	u8 *key, any = 0;

	if (secrets->count == RDSX_KEYS_MAX)
		return "too many keys; the most is 2";
	key = secrets->keys[secrets->count];
	for (unsigned int i = 0; i < RDSX_KEY_BYTES; i++) {
		key[i] = digit_value(digits[2 * i]) << 4 | digit_value(digits[2 * i + 1]);
		any |= key[i];
	}
	if (!any)
		return "the key is all zeroes; make one with 'rdsx-key generate'";
	for (unsigned int i = 0; i < secrets->count; i++)
		if (!memcmp(secrets->keys[i], key, RDSX_KEY_BYTES))
			return "the key is listed twice";
	secrets->count++;
	return NULL;
}

static const char *parse_line(struct secrets *secrets, const char *start, const char *end)
{
	const size_t bom = strlen(UTF8_BOM);

	if (memchr(start, '\0', end - start))
		return "the line has a NUL byte, so this is not a text file";
	end = trim_end(start, end);
	/* After a comment, lines that end in a bare CR would be skipped in silence. */
	if (memchr(start, '\r', end - start))
		return "a carriage return is inside the line; end lines with LF or CRLF";
	/* Files that were joined with cat can have a BOM on any line. */
	if ((size_t)(end - start) >= bom && !memcmp(start, UTF8_BOM, bom))
		start += bom;
	end = trim_end(start, memchr(start, '#', end - start) ?: end);
	while (start < end && is_blank(*start))
		start++;
	if (start == end)
		return NULL;
	return why_no_key(start, end) ?: add_key(secrets, start);
}

/*
 * Return NULL, or the first mistake with its @line, which is 0 for one of the whole file.
 * A mistake is a constant, so that it cannot quote a key.
 */
const char *secrets_parse(struct secrets *secrets, const char *text, size_t len,
			  unsigned int *line)
{
	secrets->count = 0;
	*line = 0;
	if (is_utf16(text, len))
		return "the file is in UTF-16; save it as UTF-8 or ASCII";
	for (size_t at = 0; at < len;) {
		const char *start = text + at, *end = memchr(start, '\n', len - at) ?: text + len;
		const char *mistake = parse_line(secrets, start, end);

		++*line;
		if (mistake)
			return mistake;
		at += end - start + 1;
	}
	*line = 0;
	return secrets->count ? NULL : "the file has no key";
}
