// SPDX-License-Identifier: GPL-2.0
/*
 * What a datagram holds: an 8-byte stamp that encodes its number, then a slice
 * of one random pattern, all cut to its size. Both ends derive the size and the
 * slice from the number. So sending copies nothing, checking is a memcmp(), and
 * there is no header to set a least size.
 */
#include <endian.h>
#include <string.h>

#include "stress.h"

#define STAMP_SIZE	sizeof(u64)
#define SLICE_STARTS	8192

/* Inverses modulo 2^64. A damaged stamp decodes to a number beyond SEQ_LIMIT. */
#define ENCODER		0x9e3779b97f4a7c15ULL
#define DECODER		0xf1de83e19937733dULL
#define SEQ_LIMIT	(1ULL << 40)

/* How far from the expected number to look for a datagram with no whole stamp. */
#define SEARCH_RADIUS	32

_Static_assert(ENCODER * DECODER == 1, "stamps must decode");

static u64 pattern[SLICE_STARTS + RDS_DATAGRAM_MAX / sizeof(u64)];

/* A hash of two words, with the finalizer of SplitMix64. */
u64 mix(u64 a, u64 b)
{
	u64 x = a + (b + 1) * ENCODER;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

void payload_init(void)
{
	u32 largest = max_u64(max_u64(opts.request.max, opts.reply.max), opts.rdma_size.max);
	size_t i, words = SLICE_STARTS + largest / sizeof(u64);

	for (i = 0; i < words; i++)
		pattern[i] = htole64(mix(opts.seed, i));
}

u32 payload_size(const struct stream *stream, u64 seq)
{
	const struct range *size = &stream->size;
	u64 choice = opts.sweep ? seq : mix(stream->key, seq) >> 32;

	return size->min + choice % (size->max - size->min + 1);
}

/* Point @iov at the datagram, part of which is kept in @stamp. Return its size. */
u32 payload_build(const struct stream *stream, u64 seq, u64 *stamp, struct iovec iov[2])
{
	u32 size = payload_size(stream, seq);

	*stamp = htole64(seq * ENCODER ^ stream->stamp_key);
	iov[0].iov_base = stamp;
	iov[0].iov_len = min_u64(size, STAMP_SIZE);
	iov[1].iov_base = &pattern[mix(stream->key, seq) % SLICE_STARTS];
	iov[1].iov_len = size - iov[0].iov_len;
	return size;
}

bool payload_matches(const struct stream *stream, u64 seq, const char *data, size_t len)
{
	struct iovec iov[2];
	u64 stamp;

	return payload_build(stream, seq, &stamp, iov) == len &&
	       !memcmp(data, iov[0].iov_base, iov[0].iov_len) &&
	       !memcmp(data + iov[0].iov_len, iov[1].iov_base, iov[1].iov_len);
}

static u64 search(const struct stream *stream, u64 expected, const char *data, size_t len)
{
	u64 distance;

	for (distance = 1; distance <= SEARCH_RADIUS; distance++) {
		if (distance <= expected && payload_matches(stream, expected - distance, data, len))
			return expected - distance;
		if (payload_matches(stream, expected + distance, data, len))
			return expected + distance;
	}
	return NEVER;
}

/* Return the number of the datagram that equals @data in every byte, or NEVER. */
u64 payload_identify(const struct stream *stream, u64 expected, const char *data, size_t len)
{
	u64 stamp, seq;

	if (payload_matches(stream, expected, data, len))
		return expected;
	if (len < STAMP_SIZE)
		return search(stream, expected, data, len);
	memcpy(&stamp, data, STAMP_SIZE);
	seq = (le64toh(stamp) ^ stream->stamp_key) * DECODER;
	return seq < SEQ_LIMIT && payload_matches(stream, seq, data, len) ? seq : NEVER;
}

/* Return the length of what @data has in common with the start of datagram @seq. */
size_t payload_difference(const struct stream *stream, u64 seq, const char *data, size_t len)
{
	struct iovec iov[2];
	u64 stamp;
	size_t i;

	len = min_u64(len, payload_build(stream, seq, &stamp, iov));
	for (i = 0; i < len; i++) {
		const char *part = iov[i >= STAMP_SIZE].iov_base;

		if (data[i] != part[i < STAMP_SIZE ? i : i - STAMP_SIZE])
			break;
	}
	return i;
}
