/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a transport's listener lets a caller prove a key. None of this touches a connection, and
 * all of it may sleep, except for rdsx_key_required(). transport.h has the initiator's part.
 */
#ifndef _NET_RDSX_KEY_H
#define _NET_RDSX_KEY_H

#include <linux/rdsx_netlink.h>
#include <net/rdsx/addr.h>
#include <net/rdsx/noise.h>

/**
 * struct rdsx_session - the result of a key's handshake, which its holder must wipe
 * @fingerprint: that of the key; 0 if the link has none, and then so is all else
 * @encrypted: the link's frames are transport messages too
 * @tx: for what we send
 * @rx: for what the peer sends
 */
struct rdsx_session {
	u64			fingerprint;
	bool			encrypted;
	struct rdsx_cipher	tx;
	struct rdsx_cipher	rx;
};

/* A peer's call: its namespace, its transport and the addresses on the wire. */
struct rdsx_call {
	struct net		*net;
	unsigned int		type;
	const struct rdsx_tuple	*addrs;
};

/* Return: whether @reason says that the two ends have no key in common. */
static inline bool rdsx_reason_is_key(enum rdsx_reason reason)
{
	return reason >= RDSX_REASON_KEY_NEEDED && reason <= RDSX_REASON_WRONG_KEY;
}

bool rdsx_key_required(const struct net *net);
bool rdsx_key_admit_without(const struct rdsx_call *call);
enum rdsx_reason rdsx_key_answer(const struct rdsx_call *call, u8 *message, u32 id,
				 struct rdsx_session *session);
int rdsx_key_check(struct rdsx_session *session, const u8 *message,
		   struct rdsx_confirmation *confirmation);
void rdsx_key_refuse(const struct rdsx_call *call, enum rdsx_reason reason);

#endif
