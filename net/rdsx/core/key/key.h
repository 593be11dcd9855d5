/* SPDX-License-Identifier: GPL-2.0 */
/* A namespace's keys, and the handshake that proves one. */
#ifndef _RDSX_KEY_H
#define _RDSX_KEY_H

#include <net/rdsx/key.h>

#include "../base/base.h"
#include "noise.h"

/* How a link's session compares with what the keys and their settings ask for now. */
enum rdsx_session_rank {
	RDSX_SESSION_BEST,
	RDSX_SESSION_WORSE,	/* a new handshake may do better */
	RDSX_SESSION_OUTDATED,	/* no new handshake would end like this */
	RDSX_SESSION_FORBIDDEN,	/* the peer would not be admitted */
};

static inline int rdsx_keys_seq(const struct rdsx_net *rn)
{
	/* Pairs with the release in rdsx_keys_changed(). */
	return atomic_read_acquire(&rn->keys.seq);
}

/* keys.c */
void rdsx_keys_init(struct rdsx_net *rn);
void rdsx_keys_exit(struct rdsx_net *rn);
void rdsx_keys_changed(struct rdsx_net *rn);
int rdsx_keys_replace(struct rdsx_net *rn, const u8 * const *secrets, unsigned int count);
unsigned int rdsx_keys_choices(struct rdsx_net *rn, u64 *fingerprints);
int rdsx_keys_begin(struct rdsx_net *rn, u64 fingerprint, struct rdsx_noise *noise,
		    const void *prologue, size_t len);
enum rdsx_session_rank rdsx_session_rank(struct rdsx_net *rn, const struct rdsx_session *session,
					 u64 *best);
bool rdsx_session_improves(struct rdsx_net *rn, const struct rdsx_session *session,
			   u64 fingerprint);

/* refusal.c */
void rdsx_refusal_forget(struct rdsx_net *rn, const struct in6_addr *faddr);

/* handshake.c */
int rdsx_key_request(const struct rdsx_call *call, u64 fingerprint, struct rdsx_noise *noise,
		     u8 *message);
int rdsx_key_confirm(const struct rdsx_call *call, struct rdsx_noise *noise,
		     const struct rdsx_confirmation *confirmation, u8 *message, u32 *id,
		     struct rdsx_session *session);

#endif
