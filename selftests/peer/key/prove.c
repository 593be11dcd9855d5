// SPDX-License-Identifier: GPL-2.0
/* The initiator's handshake on each transport, in steps between which a case can go wrong. */
#include "key.h"

_Static_assert(sizeof(struct prologue) == 38 && sizeof(struct claim) + SEAL_BYTES == MESSAGE_BYTES,
	       "padding");

void map_address(uint8_t *to, struct in_addr addr)
{
	memcpy(to, (__be32[]) { 0, 0, htobe32(0xffff), addr.s_addr }, 16);
}

/* Prepares a faultless handshake for an ordinary link that is encrypted. */
void proof_init(struct proof *proof, struct in_addr initiator, struct in_addr responder)
{
	uint8_t transport = setup.tcp ? TRANSPORT_TCP :
			    setup.iwarp ? TRANSPORT_IWARP : TRANSPORT_IB;

	*proof = (struct proof) {
		.prologue = { .name = "rdsx", .revision = 1, .transport = transport },
		.flags = ENCRYPT,
		.claim.transport = transport,
	};
	memcpy(proof->key, cluster_key, KEY_BYTES);
	map_address(proof->prologue.initiator, initiator);
	map_address(proof->prologue.responder, responder);
	map_address(proof->claim.from, initiator);
	map_address(proof->claim.to, responder);
}

struct header role_header(uint8_t role)
{
	return (struct header) {
		.len = role == ROLE_KEY ? 0xffffffff : 0, .flags = FLAG_CONTROL, .credit = role,
		.control = TAG >> 8, .hints = TAG & 0xff, .reserved = { 1, 1 },
	};
}

/* @message may be NULL. */
void send_role(struct link *link, uint8_t role, const uint8_t *message)
{
	uint8_t data[HEADER_BYTES + MESSAGE_BYTES];
	struct header header = role_header(role);

	memcpy(data, &header, HEADER_BYTES);
	if (message)
		memcpy(data + HEADER_BYTES, message, MESSAGE_BYTES);
	stream_write(link, data, message ? sizeof(data) : HEADER_BYTES);
}

/* Makes the PRIVATE_BYTES of a connection request. */
void pack(uint8_t *data, const uint8_t *message, uint32_t id, uint8_t mark)
{
	memcpy(mempcpy(data, message, MESSAGE_BYTES), (uint8_t[]) { id >> 16, id >> 8, id }, 3);
	data[PRIVATE_BYTES - 1] = data[MARK_OFFSET];
	data[MARK_OFFSET] = mark;
}

static unsigned int stream_verdict(struct link *link)
{
	struct header header;
	uint8_t more;

	if (!stream_read(link, &header, sizeof(header)))
		return HUNG_UP;
	if (header.flags != FLAG_CONTROL)
		return ACCEPTED;
	EXPECT((header.control << 8 | header.hints) == TAG);
	expect_range("the role", header.credit, ROLE_KEY, ROLE_WRONG_KEY);
	EXPECT(header.len == role_header(header.credit).len);
	if (header.credit == ROLE_KEY)
		EXPECT(stream_read(link, link->answer.reject.message, MESSAGE_BYTES));
	else
		EXPECT(!stream_read(link, &more, 1));
	return header.credit - ROLE_KEY + REFUSE_ANSWER;
}

/* What the host has made of the last message. An answer is left in the link. */
unsigned int await_verdict(struct link *link)
{
	uint32_t refusal = be32toh(link->answer.reject.refusal);

	if (setup.tcp)
		return stream_verdict(link);
	if (link->answer.reject.zero || be16toh(link->answer.reject.tag.magic) != TAG)
		return link->state == UP ? ACCEPTED : HUNG_UP;
	EXPECT(link->state == (setup.iwarp && refusal == REFUSE_ANSWER ? UP : REJECTED));
	return refusal;
}

/* Returns the verdict. */
unsigned int send_request(struct link *link, const uint8_t *request)
{
	uint8_t data[PRIVATE_BYTES];

	if (setup.tcp) {
		stream_dial(link, false);
		send_role(link, ROLE_KEY, request);
	} else {
		pack(data, request, 0, MARK_REQUEST);
		link->bare = true;
		qp_request(link, data, sizeof(data));
	}
	return await_verdict(link);
}

/* Checks the answer that is in the link, and makes the confirmation. */
void take_answer(struct link *link, struct proof *proof)
{
	memcpy(proof->answer, link->answer.reject.message, MESSAGE_BYTES);
	EXPECT(noise_read_answer(proof));
	EXPECT(!(proof->flags & ~ENCRYPT) && !(setup.tcp && proof->id));
	noise_split(proof, &link->tx, &link->rx);
	cipher_seal(&link->tx, NULL, proof->confirmation, &proof->claim, sizeof(proof->claim));
}

/* All that comes before the confirmation is sent. */
void get_answer(struct link *link, struct proof *proof)
{
	noise_write_request(proof);
	expect_equal("the verdict", send_request(link, proof->request), REFUSE_ANSWER);
	take_answer(link, proof);
}

void send_confirmation(struct link *link, const uint8_t *confirmation, uint32_t id)
{
	uint8_t data[PRIVATE_BYTES];

	if (setup.tcp)
		return stream_write(link, confirmation, MESSAGE_BYTES);
	qp_close(link);
	pack(data, confirmation, id, MARK_CONFIRMATION);
	link->bare = false;
	qp_request(link, data, sizeof(data));
}

/* The hellos of a stream. */
void keyed_greet(struct link *link)
{
	stream_greet(link);
	await(link, &link->seen.maps, 1, "congestion maps");
	link->rdsx_peer = true;
}

/* The rest of a faultless handshake. */
void confirm(struct link *link, struct proof *proof)
{
	union answer sealed;

	send_confirmation(link, proof->confirmation, proof->id);
	link->encrypted = proof->flags & ENCRYPT;
	if (setup.tcp)
		return keyed_greet(link);
	expect_equal("the verdict", await_verdict(link), ACCEPTED);
	sealed = link->answer;
	EXPECT(cipher_open(&link->rx, NULL, &link->answer, &sealed, sizeof(sealed.reply)));
	take_reply(link);
	link_greet(link);
}

/* The whole handshake, with those flags in the request. */
void keyed_open(struct link *link, uint8_t flags)
{
	struct proof proof;

	proof_init(&proof, link->local.sin_addr, link->host.sin_addr);
	proof.flags = flags;
	proof.claim.tos = link->request.tos;
	get_answer(link, &proof);
	confirm(link, &proof);
}
