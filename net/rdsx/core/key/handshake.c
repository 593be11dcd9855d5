// SPDX-License-Identifier: GPL-2.0
/*
 * The three messages by which a link proves a key: the request, the answer and the confirmation.
 * Each has RDSX_KEY_MESSAGE_BYTES, and a function that replies to one overwrites it.
 */
#include <linux/unaligned.h>

#include "key.h"

#define RDSX_KEY_REVISION	1
#define RDSX_KEY_ENCRYPT	0x01

struct rdsx_wire_prologue {
	u8	magic[4];
	u8	revision;
	u8	type;
	u8	initiator[sizeof(struct in6_addr)];
	u8	responder[sizeof(struct in6_addr)];
};

/* The payload of a request or an answer. */
struct rdsx_wire_key_payload {
	u8	flags;
	u8	id[3];
};

static_assert(sizeof(struct rdsx_wire_key_payload) + RDSX_NOISE_OVERHEAD == RDSX_KEY_MESSAGE_BYTES);

/* The order of the addresses makes a request fail if it is sent back to its sender. */
static int rdsx_key_begin(const struct rdsx_call *call, bool initiator, u64 fingerprint,
			  struct rdsx_noise *noise)
{
	struct rdsx_wire_prologue prologue = {
		.magic = { 'r', 'd', 's', 'x' },
		.revision = RDSX_KEY_REVISION,
		.type = call->type,
	};
	const struct rdsx_tuple *addrs = call->addrs;

	memcpy(prologue.initiator, initiator ? &addrs->laddr : &addrs->faddr, sizeof(addrs->laddr));
	memcpy(prologue.responder, initiator ? &addrs->faddr : &addrs->laddr, sizeof(addrs->laddr));
	return rdsx_keys_begin(rdsx_net(call->net), fingerprint, noise, &prologue,
			       sizeof(prologue));
}

static u8 rdsx_key_flags(const struct rdsx_call *call)
{
	return READ_ONCE(rdsx_net(call->net)->settings.encrypt) ? RDSX_KEY_ENCRYPT : 0;
}

/* Writes the request of our own @call. The caller must wipe @noise. */
int rdsx_key_request(const struct rdsx_call *call, u64 fingerprint, struct rdsx_noise *noise,
		     u8 *message)
{
	struct rdsx_wire_key_payload payload = { .flags = rdsx_key_flags(call) };

	return rdsx_key_begin(call, true, fingerprint, noise) ?:
	       rdsx_noise_write(noise, true, &payload, sizeof(payload), message);
}

static int rdsx_key_answer_with(const struct rdsx_call *call, u64 fingerprint, u8 *message, u32 id,
				struct rdsx_session *session)
{
	struct rdsx_wire_key_payload payload = {};
	struct rdsx_noise noise;
	int err;

	err = rdsx_key_begin(call, false, fingerprint, &noise) ?:
	      rdsx_noise_read(&noise, false, message, &payload, sizeof(payload));
	payload.flags = (payload.flags & RDSX_KEY_ENCRYPT) | rdsx_key_flags(call);
	put_unaligned_be24(id, payload.id);
	err = err ?: rdsx_noise_write(&noise, false, &payload, sizeof(payload), message) ?:
	      rdsx_noise_split(&noise, &session->rx, &session->tx);
	memzero_explicit(&noise, sizeof(noise));
	session->fingerprint = fingerprint;
	session->encrypted = payload.flags;
	if (err)
		memzero_explicit(session, sizeof(*session));
	return err;
}

/**
 * rdsx_key_answer - answer a peer's request
 * @call: the peer's call
 * @message: the request, and then the answer
 * @id: 24 bits, which the peer gets to know
 * @session: the result. The request may be a replay, so only rdsx_key_check() makes this a proof.
 *
 * Return: RDSX_REASON_NONE; RDSX_REASON_NO_MEMORY; or, with the refusal recorded, the reason for
 * which the peer's link fails.
 */
enum rdsx_reason rdsx_key_answer(const struct rdsx_call *call, u8 *message, u32 id,
				 struct rdsx_session *session)
{
	u64 choices[RDSX_KEYS_MAX + 1];
	unsigned int i, count = rdsx_keys_choices(rdsx_net(call->net), choices);

	for (i = 0; i < count && choices[i]; i++) {
		int err = rdsx_key_answer_with(call, choices[i], message, id, session);

		if (err != -EBADMSG && err != -ENOKEY)
			return err ? RDSX_REASON_NO_MEMORY : RDSX_REASON_NONE;
	}
	rdsx_key_refuse(call, i ? RDSX_REASON_WRONG_KEY : RDSX_REASON_KEY_NEEDED);
	return i ? RDSX_REASON_WRONG_KEY : RDSX_REASON_NO_KEY;
}
EXPORT_SYMBOL_GPL(rdsx_key_answer);

/*
 * Reads the answer to our request, completes @session, and writes @confirmation.
 * Return: 0, -EBADMSG if the answer is not authentic, -ENOKEY if it lacks the encryption that we
 * now ask for, or another error.
 */
int rdsx_key_confirm(const struct rdsx_call *call, struct rdsx_noise *noise,
		     const struct rdsx_confirmation *confirmation, u8 *message, u32 *id,
		     struct rdsx_session *session)
{
	struct rdsx_wire_key_payload payload;
	int err;

	err = rdsx_noise_read(noise, true, message, &payload, sizeof(payload)) ?:
	      rdsx_noise_split(noise, &session->tx, &session->rx);
	memzero_explicit(noise, sizeof(*noise));
	if (err)
		return err;
	if (rdsx_key_flags(call) & ~payload.flags)
		return -ENOKEY;
	session->encrypted = payload.flags & RDSX_KEY_ENCRYPT;
	*id = get_unaligned_be24(payload.id);
	rdsx_confirmation_build(message, confirmation);
	rdsx_encrypt(&session->tx, message, RDSX_CONFIRMATION_BYTES);
	return 0;
}

/*
 * Reads the confirmation that follows our answer.
 * Return: 0; -EBADMSG, with @session as it was, if the message is not authentic; or -EPROTO.
 */
int rdsx_key_check(struct rdsx_session *session, const u8 *message,
		   struct rdsx_confirmation *confirmation)
{
	u8 copy[RDSX_KEY_MESSAGE_BYTES];

	memcpy(copy, message, sizeof(copy));
	if (!rdsx_decrypt(&session->rx, copy, RDSX_CONFIRMATION_BYTES))
		return -EBADMSG;
	return rdsx_confirmation_parse(confirmation, copy);
}
EXPORT_SYMBOL_GPL(rdsx_key_check);
