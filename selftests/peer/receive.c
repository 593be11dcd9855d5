// SPDX-License-Identifier: GPL-2.0
/* Reading the host's frames. Whatever breaks the protocol fails the case. */
#include "peer.h"

/* The host sends this port an empty datagram to draw an ACK from a foreign peer. */
#define RESERVED_PORT	1

static void check_payload(struct link *link, const uint8_t *data, uint32_t offset, uint32_t len)
{
	EXPECT(offset + len <= PATTERN_MAX);
	EXPECT(!memcmp(data, pattern(link->seen.numbered) + offset, len));
}

static void take_datagram(struct link *link, uint64_t seq, uint16_t sport, uint16_t dport,
			  uint32_t len)
{
	struct seen *seen = &link->seen;

	EXPECT(seq > seen->seq);
	seen->seq = seq;
	if (!sport) {
		EXPECT(dport == PING_PORT && !len);
		seen->pongs++;
	} else if (link->rdsx_peer || dport != RESERVED_PORT) {
		EXPECT(sport == READER_PORT);
		expect_equal("a datagram's number", dport - NUMBERED_PORT, seen->numbered);
		seen->numbered++;
		seen->numbered_bytes += len;
	}
}

static void take_bundle(struct link *link, uint64_t seq, const uint8_t *data, uint32_t size)
{
	unsigned int count = 0;

	while (size) {
		const struct entry *entry = (const void *)data;
		uint32_t len, space;

		EXPECT(size >= sizeof(*entry) && ++count <= BUNDLE_ENTRIES);
		len = be16toh(entry->len);
		space = sizeof(*entry) + (len + 3) / 4 * 4;
		EXPECT(space <= size);
		check_payload(link, data + sizeof(*entry), 0, len);
		/* Or the host's memory leaks through the padding. */
		EXPECT(!memcmp(data + sizeof(*entry) + len, "\0\0\0", -len % 4));
		take_datagram(link, seq + be32toh(entry->seq_offset), be16toh(entry->sport),
			      be16toh(entry->dport), len);
		data += space;
		size -= space;
	}
	link->seen.bundles++;
}

static void take_fragment(struct link *link, const struct header *header, uint32_t size)
{
	const struct header *first = &link->partial;
	uint32_t len = be32toh(header->len), left = len - link->partial_bytes;

	if (!link->partial_bytes)
		link->partial = *header;
	EXPECT(header->seq == first->seq && header->len == first->len);
	EXPECT(header->sport == first->sport && header->dport == first->dport);
	EXPECT(size == left || (size < left && size >= FRAGMENT_BYTES));
	if (first->flags != FLAG_MAP)
		check_payload(link, (const uint8_t *)(header + 1), link->partial_bytes, size);

	link->partial_bytes = size == left ? 0 : link->partial_bytes + size;
	if (size < left)
		return;
	if (first->flags == FLAG_MAP) {
		EXPECT(len == MAP_BYTES && !first->seq && !first->sport && !first->dport);
		link->seen.maps++;
		return;
	}
	take_datagram(link, be64toh(first->seq), be16toh(first->sport), be16toh(first->dport), len);
	link->ack_due |= first->flags & FLAG_ACK_REQUIRED;
}

static void take_control(struct link *link, uint8_t type, const __be16 *words, uint32_t size)
{
	expect_range("control type", type, PROBE, RECLAIM);
	EXPECT(type != PAUSE && type != RESUME);
	if (type == RECLAIM) {
		EXPECT(be32toh(link->terms.features) & ELASTIC);
	} else if (type == PORTS) {
		link->seen.maps++;
		link->seen.congested = false;
		for (uint32_t i = 0; i < size / sizeof(*words); i++)
			link->seen.congested |= be16toh(words[i]) == READER_PORT;
	}
}

/* No case has a region on the host, so every transfer is refused. */
void take_result(struct link *link, const struct header *header)
{
	expect_equal("a result's opcode", be16toh(header->sport), RESULT);
	expect_equal("a result's status", be16toh(header->dport), REMOTE_ERROR);
	expect_equal("a refusal's length", be32toh(header->len), 0);
	link->seen.refusals++;
}

static void take_header(struct link *link, const struct header *header, uint32_t size)
{
	struct seen *seen = &link->seen;

	EXPECT(size >= HEADER_BYTES);
	EXPECT(!checksum(header) || (link->encrypted && !header->checksum));
	EXPECT(be64toh(header->ack) >= seen->ack && be64toh(header->ack) < link->next_seq);
	if (!link->rdsx_peer) {
		EXPECT(size <= PLAIN_FRAME && !(header->flags & (FLAG_BUNDLE | FLAG_CONTROL)));
		EXPECT(!header->credit && !header->control && !header->hints);
	}
	link->credits += header->credit;
	EXPECT(link->credits <= be16toh(link->answer.reply.terms.max_window));

	seen->ack = be64toh(header->ack);
	seen->frames++;
	if (size > seen->longest)
		seen->longest = size;
	if (link->credits > seen->most_credits)
		seen->most_credits = link->credits;
}

void receive_frame(struct link *link, const void *frame, uint32_t size)
{
	const struct header *header = frame;

	take_header(link, header, size);
	size -= HEADER_BYTES;
	if (header->flags & (FLAG_CONTROL | FLAG_BUNDLE)) {
		EXPECT(be32toh(header->len) == size);
		link->ack_due |= header->flags & FLAG_ACK_REQUIRED;
	}
	if (header->flags & FLAG_CONTROL)
		take_control(link, header->control, (const __be16 *)(header + 1), size);
	else if (header->flags & FLAG_TRANSFER)
		take_result(link, header);
	else if (header->flags & FLAG_BUNDLE)
		take_bundle(link, be64toh(header->seq), (const uint8_t *)(header + 1), size);
	else if (size || header->sport || header->dport)
		take_fragment(link, header, size);
	else
		EXPECT(!header->seq && !header->len && !header->flags);
}
