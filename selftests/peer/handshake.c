// SPDX-License-Identifier: GPL-2.0
/* The beginning and the end of a link. */
#include <stdio.h>

#include "peer.h"

#define NUDGE_MS	200
#define NUDGES		4

/* Prepares a faultless request and faultless terms. */
void link_init(struct link *link, uint8_t tos)
{
	*link = (struct link) {
		.request = {
			.from = setup.local.sin_addr.s_addr,
			.to = setup.host.sin_addr.s_addr,
			.major = 4, .minor = 1, .minors = htobe16(3),
			.tos = tos,
			.tag = { htobe16(TAG), 1, 1 },
		},
		.terms = {
			.magic = htobe32(TERMS_MAGIC),
			.features = htobe32(ALL_FEATURES),
			.frame_size = htobe32(FRAME_BYTES),
			.credits = htobe16(WINDOW),
			.max_window = htobe16(WINDOW),
			.incarnation = htobe64(now_ms()),
		},
		.local = setup.local,
		.host = setup.host,
		.next_seq = 1,
		.fd = -1,
	};
}

/* Handles what the host has sent. Returns false at the deadline. */
bool link_poll(struct link *link, int64_t deadline)
{
	return setup.tcp ? stream_poll(link, deadline) : qp_poll(link, deadline);
}

static void check_terms(const struct terms *terms)
{
	expect_equal("magic", be32toh(terms->magic), TERMS_MAGIC);
	expect_equal("features", be32toh(terms->features), HOST_FEATURES);
	expect_equal("frame size", be32toh(terms->frame_size), FRAME_BYTES);
	expect_range("credits", be16toh(terms->credits), 3, be16toh(terms->max_window));
	EXPECT(terms->incarnation && !terms->flags);
	EXPECT(!memcmp(terms->reserved, (__u8[6]) {}, sizeof(terms->reserved)));
}

/* The host's reply must accept. */
void take_reply(struct link *link)
{
	const struct greeting *reply = &link->answer.reply.greeting;

	EXPECT(link->state == UP);
	EXPECT(reply->from == link->request.to && reply->to == link->request.from);
	EXPECT(reply->major == link->request.major && reply->minor == 1);
	EXPECT(!reply->ack && !reply->credit);

	link->rdsx_peer = reply->tag.magic;
	if (!link->rdsx_peer)
		return;
	EXPECT(be16toh(reply->tag.magic) == TAG);
	EXPECT(reply->tag.highest == 1 && reply->tag.lowest == 1);
	check_terms(&link->answer.reply.terms);
	link->credits = be16toh(link->answer.reply.terms.credits);
}

/* Up to the host's reply. */
void link_connect(struct link *link)
{
	qp_connect(link);
	take_reply(link);
}

/*
 * Follows the first frame. siw sends its reply before it watches the socket for
 * frames, and one that comes in between lies unseen until another does.
 */
void nudge(struct link *link)
{
	int64_t deadline = now_ms() + NUDGE_MS;
	int nudges = 0;

	while (setup.iwarp && link->state == UP && !link->seen.frames && nudges < NUDGES) {
		if (qp_poll(link, deadline))
			continue;
		printf("# no answer to the first frame yet; sending another\n");
		send_frame(link, (struct header) {}, NULL, 0);
		deadline = now_ms() + (NUDGE_MS << ++nudges);
	}
}

/* From the host's reply on. Its map comes first on every link. */
void link_greet(struct link *link)
{
	if (link->rdsx_peer)
		send_control(link, HELLO, &link->terms, sizeof(link->terms));
	nudge(link);
	await(link, &link->seen.maps, 1, "congestion maps");
}

/* The whole handshake. */
void link_open(struct link *link)
{
	if (setup.tcp)
		return stream_open(link);
	link_connect(link);
	link_greet(link);
}

void link_close(struct link *link)
{
	qp_close(link);
	stream_close(link);
}

/* Sends nothing meanwhile. */
void expect_hang_up(struct link *link)
{
	int64_t deadline = now_ms() + PATIENCE_MS;

	while (link->state == UP)
		if (!link_poll(link, deadline))
			fail("the host keeps the connection");
}
