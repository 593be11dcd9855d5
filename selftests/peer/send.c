// SPDX-License-Identifier: GPL-2.0
/* Sending frames, within the credits. */
#include "peer.h"

/* RFC 1071. It is 0 for a header whose checksum is right. */
uint16_t checksum(const struct header *header)
{
	const uint8_t *bytes = (const uint8_t *)header;
	uint32_t sum = 0;

	for (unsigned int i = 0; i < HEADER_BYTES; i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return ~sum;
}

/* The last credit is for a frame that grants some. TCP has no credits. */
bool may_send(const struct link *link)
{
	return setup.tcp || !link->rdsx_peer || link->credits > !link->posted;
}

static void poll_open(struct link *link, int64_t deadline, const char *what)
{
	if (!qp_poll(link, deadline))
		fail("waited in vain for %s", what);
	if (link->state != UP)
		fail("the host hung up while we waited for %s", what);
}

/* Waits for a credit and takes it, and fills in the ACK and the grant. */
void stamp(struct link *link, struct header *header)
{
	int64_t deadline = now_ms() + PATIENCE_MS;

	while (!may_send(link))
		poll_open(link, deadline, "a credit");
	if (link->rdsx_peer && !setup.tcp) {
		link->credits--;
		header->credit = link->posted;
	}
	header->ack = htobe64(link->withhold_acks ? 0 : link->seen.seq);
	link->posted = 0;
	link->ack_due = false;
}

void send_sealed(struct link *link, struct header header, const void *payload, size_t len)
{
	header.checksum = htobe16(checksum(&header));
	if (link->encrypted)
		return send_encrypted(link, &header, payload, len);
	if (!setup.tcp)
		return qp_post(link, &header, sizeof(header), payload, len);
	stream_write(link, &header, sizeof(header));
	stream_write(link, payload, len);
}

void send_frame(struct link *link, struct header header, const void *payload, size_t len)
{
	stamp(link, &header);
	send_sealed(link, header, payload, len);
}

/* One step of waiting, with the ACK or grant that is due. Returns false at the deadline. */
bool serve(struct link *link, int64_t deadline)
{
	bool due = (link->ack_due && !link->withhold_acks) || link->posted >= WINDOW / 2;
	bool active;

	if (due && may_send(link)) {
		send_frame(link, (struct header) {}, NULL, 0);
		return true;
	}
	active = link_poll(link, deadline);
	if (link->state != UP)
		fail("the host hung up");
	return active;
}

/* @count is a member of the link. */
void await(struct link *link, const unsigned int *count, unsigned int least, const char *what)
{
	int64_t deadline = now_ms() + PATIENCE_MS;

	while (*count < least)
		if (!serve(link, deadline))
			fail("%s: only %u of %u", what, *count, least);
}

struct header datagram_header(struct link *link, uint16_t sport, uint16_t dport, uint32_t len)
{
	return (struct header) {
		.seq = htobe64(link->next_seq++), .len = htobe32(len),
		.sport = htobe16(sport), .dport = htobe16(dport),
	};
}

void send_control(struct link *link, uint8_t type, const void *payload, size_t len)
{
	struct header header = { .len = htobe32(len), .flags = FLAG_CONTROL, .control = type };

	send_frame(link, header, payload, len);
}

/* To the reader, in fragments of @fragment bytes. */
void send_numbered(struct link *link, uint32_t number, uint32_t len, uint32_t fragment)
{
	struct header header = datagram_header(link, NUMBERED_PORT + number, READER_PORT, len);
	uint32_t done = 0;

	do {
		uint32_t part = len - done < fragment ? len - done : fragment;

		send_frame(link, header, pattern(number) + done, part);
		done += part;
	} while (done < len);
}

/* Writes a bundle's entry, with the payload of datagram @index. Returns its size. */
size_t put_entry(void *to, uint32_t index, uint16_t sport, uint16_t dport, uint16_t len)
{
	struct entry entry = { htobe32(index), htobe16(sport), htobe16(dport), htobe16(len), 0, 0 };
	size_t size = sizeof(entry) + (len + 3) / 4 * 4;

	memset(to, 0, size);
	memcpy(mempcpy(to, &entry, sizeof(entry)), pattern(index), len);
	return size;
}

void send_bundle(struct link *link, const void *entries, size_t len, unsigned int count)
{
	struct header header = {
		.seq = htobe64(link->next_seq), .len = htobe32(len), .flags = FLAG_BUNDLE,
	};

	link->next_seq += count;
	send_frame(link, header, entries, len);
}

void ping(struct link *link)
{
	unsigned int before = link->seen.pongs;

	send_frame(link, datagram_header(link, PING_PORT, 0, 0), NULL, 0);
	await(link, &link->seen.pongs, before + 1, "pongs");
}

/* Returns once the host has handled all that we sent, and has our ACK. */
void synchronize(struct link *link)
{
	struct header header = datagram_header(link, PING_PORT, UNBOUND_PORT, 0);
	int64_t deadline = now_ms() + PATIENCE_MS;

	header.flags = FLAG_ACK_REQUIRED;
	send_frame(link, header, NULL, 0);
	while (link->seen.ack < be64toh(header.seq))
		if (!serve(link, deadline))
			fail("the host does not acknowledge");
}
