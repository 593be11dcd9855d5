// SPDX-License-Identifier: GPL-2.0
/* The keys of a namespace, and whom they admit. No other file sees a key. */
#include <crypto/curve25519.h>
#include <linux/module.h>
#include <linux/unaligned.h>

#include "key.h"

static bool wait_for_key;
module_param(wait_for_key, bool, 0444);
MODULE_PARM_DESC(wait_for_key, "Admit no peer to the initial namespace until keys have been set");

void rdsx_keys_init(struct rdsx_net *rn)
{
	mutex_init(&rn->keys.lock);
	rn->keys.required = wait_for_key && net_eq(rn->net, &init_net);
}

void rdsx_keys_exit(struct rdsx_net *rn)
{
	memzero_explicit(rn->keys.key, sizeof(rn->keys.key));
}

/* Return: whether a link that has no key is forbidden. */
bool rdsx_key_required(const struct net *net)
{
	const struct rdsx_net *rn = rdsx_net(net);

	return READ_ONCE(rn->keys.required) && !READ_ONCE(rn->settings.key_optional);
}
EXPORT_SYMBOL_GPL(rdsx_key_required);

/* Follows each change of the keys or of their settings. The caller then wakes the connections. */
void rdsx_keys_changed(struct rdsx_net *rn)
{
	/* Pairs with the acquire in rdsx_keys_seq(). */
	atomic_inc_return_release(&rn->keys.seq);
}

static int rdsx_key_import(struct rdsx_key *key, const u8 *secret)
{
	static const char label[] = "rdsx fingerprint";
	u8 hash[RDSX_NOISE_BYTES];
	int err;

	if (!memchr_inv(secret, 0, RDSX_KEY_BYTES))
		return -EINVAL;
	err = rdsx_hmac(secret, label, sizeof(label) - 1, hash);
	if (err)
		return err == -ENOENT ? -EOPNOTSUPP : err;
	memcpy(key->secret, secret, RDSX_KEY_BYTES);
	key->fingerprint = get_unaligned_be64(hash) ?: 1;
	return 0;
}

/* Return: 0, -EINVAL for a key of zeroes or a repeated one, -EOPNOTSUPP, or -ENOMEM. */
int rdsx_keys_replace(struct rdsx_net *rn, const u8 * const *secrets, unsigned int count)
{
	struct rdsx_key keys[RDSX_KEYS_MAX] = {};
	unsigned int i, j;
	int err = 0;

	for (i = 0; i < count && !err; i++) {
		err = rdsx_key_import(&keys[i], secrets[i]);
		for (j = 0; j < i && !err; j++)
			err = keys[j].fingerprint == keys[i].fingerprint ? -EINVAL : 0;
	}
	if (!err) {
		mutex_lock(&rn->keys.lock);
		memcpy(rn->keys.key, keys, sizeof(keys));
		rn->keys.count = count;
		WRITE_ONCE(rn->keys.required, count);
		WRITE_ONCE(rn->keys.nr_refusals, 0);
		mutex_unlock(&rn->keys.lock);
		rdsx_keys_changed(rn);
	}
	memzero_explicit(keys, sizeof(keys));
	return err;
}

/*
 * Lists what a link may begin with, the best first: each key's fingerprint, and 0 for no key.
 * Return: how many, at most RDSX_KEYS_MAX + 1. It is 0 only while the module waits for a key.
 */
unsigned int rdsx_keys_choices(struct rdsx_net *rn, u64 *fingerprints)
{
	unsigned int count;

	mutex_lock(&rn->keys.lock);
	for (count = 0; count < rn->keys.count; count++)
		fingerprints[count] = rn->keys.key[count].fingerprint;
	if (!rdsx_key_required(rn->net))
		fingerprints[count++] = 0;
	mutex_unlock(&rn->keys.lock);
	return count;
}

/* Begins a handshake with the key that has @fingerprint. Return: 0, -ENOKEY, or another error. */
int rdsx_keys_begin(struct rdsx_net *rn, u64 fingerprint, struct rdsx_noise *noise,
		    const void *prologue, size_t len)
{
	u8 ephemeral[CURVE25519_KEY_SIZE];
	struct rdsx_key key = {};
	unsigned int i;
	int err;

	mutex_lock(&rn->keys.lock);
	for (i = 0; i < rn->keys.count; i++)
		if (rn->keys.key[i].fingerprint == fingerprint)
			key = rn->keys.key[i];
	mutex_unlock(&rn->keys.lock);
	if (!key.fingerprint)
		return -ENOKEY;

	err = get_random_bytes_wait(ephemeral, sizeof(ephemeral));
	curve25519_clamp_secret(ephemeral);
	err = err ?: rdsx_noise_init(noise, prologue, len, key.secret, ephemeral);
	memzero_explicit(ephemeral, sizeof(ephemeral));
	memzero_explicit(&key, sizeof(key));
	return err;
}

/* Return: the place of @fingerprint among the choices, or @count. */
static unsigned int rdsx_choice_index(const u64 *choices, unsigned int count, u64 fingerprint)
{
	unsigned int i;

	for (i = 0; i < count && choices[i] != fingerprint; i++)
		;
	return i;
}

/* This also stores the best choice in @best. */
enum rdsx_session_rank rdsx_session_rank(struct rdsx_net *rn, const struct rdsx_session *session,
					 u64 *best)
{
	bool encrypt = session->fingerprint && READ_ONCE(rn->settings.encrypt);
	u64 choices[RDSX_KEYS_MAX + 1] = {};
	unsigned int count = rdsx_keys_choices(rn, choices);
	unsigned int i = rdsx_choice_index(choices, count, session->fingerprint);

	*best = choices[0];
	/* Where anybody is admitted, the holder of a removed key is too. */
	if (i == count)
		return count && !choices[count - 1] ? RDSX_SESSION_OUTDATED :
						      RDSX_SESSION_FORBIDDEN;
	if (encrypt && !session->encrypted)
		return RDSX_SESSION_OUTDATED;
	return i || encrypt != session->encrypted ? RDSX_SESSION_WORSE : RDSX_SESSION_BEST;
}

/* Return: whether we would prefer a new handshake with the key of @fingerprint to @session. */
bool rdsx_session_improves(struct rdsx_net *rn, const struct rdsx_session *session, u64 fingerprint)
{
	u64 choices[RDSX_KEYS_MAX + 1];
	unsigned int count = rdsx_keys_choices(rn, choices);

	/* A peer that offers the link's own key wants no encryption. */
	if (fingerprint == session->fingerprint)
		return session->encrypted && !READ_ONCE(rn->settings.encrypt);
	return rdsx_choice_index(choices, count, fingerprint) <
	       rdsx_choice_index(choices, count, session->fingerprint);
}
