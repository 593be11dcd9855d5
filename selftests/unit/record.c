// SPDX-License-Identifier: GPL-2.0
/* net/rdsx/tcp/record.c, against streams written from the specification. */
#include <kselftest_harness.h>
#include <errno.h>
#include <linux/kernel.h>

#include "records.h"

static const char text[] = "abcdefghijklmnopqrstuvwxyz";
/* Where in @text and in the stream each record begins. One has as many bytes as a length. */
static const size_t cuts[] = { 0, 1, 3, 26 }, starts[] = { 0, 35, 71, 128 };
static u8 stream[2 * RECORD_MAX];

static size_t write_text(void)
{
	struct rdsx_cipher cipher = first_cipher;
	size_t i, len = 0;

	for (i = 1; i < ARRAY_SIZE(cuts); i++)
		len += write_record(&cipher, stream + len, text + cuts[i - 1],
				    cuts[i] - cuts[i - 1]);
	return len;
}

/* Return: whether @reader has given the first @records, and no more. */
static bool has_given(const struct reader *reader, size_t records)
{
	return reader->len == cuts[records] && !memcmp(reader->plain, text, reader->len);
}

static size_t records_within(size_t len)
{
	return (len >= starts[1]) + (len >= starts[2]) + (len >= starts[3]);
}

TEST(building)
{
	struct rdsx_cipher cipher = first_cipher;
	u8 built[128];
	size_t i;

	ASSERT_EQ(sizeof(built), write_text());
	for (i = 0; i < 3; i++) {
		memcpy(built + starts[i] + HEAD_BYTES, text + cuts[i], cuts[i + 1] - cuts[i]);
		rdsx_tcp_record_build(&cipher, built + starts[i], cuts[i + 1] - cuts[i]);
	}
	EXPECT_EQ(0, memcmp(built, stream, sizeof(built)));
}

TEST(any_two_cuts)
{
	size_t len = write_text(), a, b;

	for (a = 0; a <= len; a++) {
		for (b = a; b <= len; b++) {
			struct reader *reader = new_reader();

			ASSERT_EQ(0, feed(reader, stream, a));
			ASSERT_EQ(0, feed(reader, stream + a, b - a));
			ASSERT_TRUE(has_given(reader, records_within(b)));
			ASSERT_EQ(0, feed(reader, stream + b, len - b));
			ASSERT_TRUE(has_given(reader, 3));
		}
	}
}

TEST(the_longest_record_byte_by_byte)
{
	struct rdsx_cipher cipher = first_cipher;
	struct reader *reader = new_reader();
	u8 plain[BODY_MAX];
	size_t i, len;

	for (i = 0; i < sizeof(plain); i++)
		plain[i] = i % 251;
	len = write_record(&cipher, stream, plain, sizeof(plain));
	for (i = 0; i < len; i++)
		ASSERT_TRUE(!reader->len && !feed(reader, stream + i, 1));
	EXPECT_TRUE(reader->len == sizeof(plain) && !memcmp(reader->plain, plain, sizeof(plain)));
}

/* The stream stops with the changed message, so a changed length cannot make the reader wait. */
TEST(any_changed_bit)
{
	size_t len = write_text(), bit;

	for (bit = 0; bit < 8 * len; bit++) {
		size_t at = bit / 8, record = records_within(at);
		size_t body = starts[record] + HEAD_BYTES;
		struct reader *reader = new_reader();

		stream[at] ^= 1 << bit % 8;
		ASSERT_EQ(-EBADMSG, feed(reader, stream, at < body ? body : starts[record + 1]));
		ASSERT_TRUE(has_given(reader, record));
		stream[at] ^= 1 << bit % 8;
	}
}

/* Return: what comes of a head's worth of bytes from @offset, after the first record. */
static int go_on_at(size_t offset)
{
	struct reader *reader = new_reader();

	write_text();
	return feed(reader, stream, starts[1]) ?: feed(reader, stream + offset, HEAD_BYTES);
}

TEST(repeated_and_missing_messages)
{
	EXPECT_EQ(0, go_on_at(starts[1]));
	EXPECT_EQ(-EBADMSG, go_on_at(starts[0]));
	EXPECT_EQ(-EBADMSG, go_on_at(starts[1] + HEAD_BYTES));
	EXPECT_EQ(-EBADMSG, go_on_at(starts[2]));
}

TEST(every_authentic_length)
{
	u32 len;

	for (len = 0; len <= 0xffff; len++) {
		struct rdsx_cipher cipher = first_cipher;

		ASSERT_EQ(len && len <= BODY_MAX ? 0 : -EPROTO,
			  feed(new_reader(), stream, write_head(&cipher, stream, len)));
	}
}

TEST_HARNESS_MAIN
