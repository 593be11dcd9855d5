// SPDX-License-Identifier: GPL-2.0
/*
 * The key of a link that we open.
 *
 * A connection begins with the best of the namespace's choices, and takes the next after each
 * refusal. A refusal is not authentic, but it can only lead to what we would accept anyway.
 */
#include "conn.h"

void rdsx_link_get_join(const struct rdsx_link *link, struct rdsx_join *join)
{
	const struct rdsx_conn_key *key = &link->conn->key;

	*join = (struct rdsx_join) {
		.from = link->tuple.laddr,
		.to = link->tuple.faddr,
		.tos = key->tos,
		.type = key->type,
		.lane = key->lane,
		.urgent = link->urgent,
	};
}

/* Return: the number of changes to the keys. After one, the connection starts afresh. */
int rdsx_conn_keys_seq(struct rdsx_conn *conn)
{
	int seq = rdsx_keys_seq(conn->rn);

	if (unlikely(conn->keys_seq != seq)) {
		conn->keys_seq = seq;
		conn->key_choice = 0;
		conn->offers_taken = 0;
	}
	return seq;
}

void rdsx_link_choose_key(struct rdsx_link *link)
{
	struct rdsx_conn *conn = link->conn;
	u64 choices[RDSX_KEYS_MAX + 1];
	unsigned int count;

	link->choice_seq = rdsx_conn_keys_seq(conn);
	count = rdsx_keys_choices(conn->rn, choices);
	memzero_explicit(&link->session, sizeof(link->session));
	if (!count) {
		rdsx_link_fail(link, RDSX_REASON_KEY_NEEDED);
		return;
	}
	if (conn->key_choice >= count)
		conn->key_choice = 0;
	link->session.fingerprint = choices[conn->key_choice];
	link->next_key = conn->key_choice + 1;
	link->has_next_key = link->next_key < count;
}

/* Return: whether the peer may have refused the link's choice of a key. */
static bool rdsx_link_key_refused(const struct rdsx_link *link)
{
	/* A peer that has answered has the key, and a change has made the choices anew. */
	if (!link->next_key || link->rdsx_peer || link->choice_seq != link->conn->keys_seq)
		return false;
	/* An iWARP driver can lose a rejection's reason. */
	return rdsx_reason_is_key(link->reason) ||
	       (link->reason == RDSX_REASON_REJECTED && !READ_ONCE(link->cause.reject));
}

void rdsx_link_key_ended(struct rdsx_link *link)
{
	if (link->up)
		link->conn->key_choice = 0;
	else if (rdsx_link_key_refused(link))
		link->conn->key_choice = link->next_key;
}

static bool rdsx_link_key_step(struct rdsx_link *link, int err)
{
	if (err == -EBADMSG)
		rdsx_link_fail(link, RDSX_REASON_WRONG_KEY);
	else if (err)
		rdsx_link_fail(link, err == -ENOKEY ? RDSX_REASON_KEY_CHANGED :
						      RDSX_REASON_NO_MEMORY);
	return !err;
}

/* Writes the request, of RDSX_KEY_MESSAGE_BYTES, for a link that has a key. */
bool rdsx_link_key_request(struct rdsx_link *link, u8 *message)
{
	struct rdsx_call call = { link->net, link->trans->type, &link->addrs };

	return rdsx_link_key_step(link, rdsx_key_request(&call, link->session.fingerprint,
							 &link->noise, message));
}
EXPORT_SYMBOL_GPL(rdsx_link_key_request);

/* Replaces the peer's answer with our confirmation. On success, the peer has proved the key. */
bool rdsx_link_key_confirm(struct rdsx_link *link, u8 *message, u32 *id)
{
	struct rdsx_call call = { link->net, link->trans->type, &link->addrs };
	struct rdsx_confirmation confirmation = { .joined = link->joined };
	int err;

	rdsx_link_get_join(link, &confirmation.join);
	err = rdsx_key_confirm(&call, &link->noise, &confirmation, message, id, &link->session);
	link->rdsx_peer = !err;
	return rdsx_link_key_step(link, err);
}
EXPORT_SYMBOL_GPL(rdsx_link_key_confirm);
