// SPDX-License-Identifier: GPL-2.0
/* The record of the callers that were refused for their key. */
#include "key.h"

/* Return: the entry of @faddr, or NULL. */
static struct rdsx_refusal *rdsx_refusal_find(struct rdsx_keys *keys, const struct in6_addr *faddr)
{
	unsigned int i;

	lockdep_assert_held(&keys->lock);
	for (i = 0; i < keys->nr_refusals; i++)
		if (ipv6_addr_equal(&keys->refusals[i].faddr, faddr))
			return &keys->refusals[i];
	return NULL;
}

static void rdsx_refusal_remove(struct rdsx_keys *keys, struct rdsx_refusal *refusal)
{
	WRITE_ONCE(keys->nr_refusals, keys->nr_refusals - 1);
	memmove(refusal, refusal + 1,
		(keys->refusals + keys->nr_refusals - refusal) * sizeof(*refusal));
}

/* Counts and records a call that we refuse. The first of an address is logged. */
void rdsx_key_refuse(const struct rdsx_call *call, enum rdsx_reason reason)
{
	struct rdsx_net *rn = rdsx_net(call->net);
	struct rdsx_keys *keys = &rn->keys;
	struct rdsx_refusal *old;
	u64 count;

	rdsx_count(rn, CONN_REFUSED_KEY);
	mutex_lock(&keys->lock);
	old = rdsx_refusal_find(keys, &call->addrs->faddr);
	count = old ? old->count + 1 : 1;
	if (old || keys->nr_refusals == ARRAY_SIZE(keys->refusals))
		rdsx_refusal_remove(keys, old ?: keys->refusals);
	keys->refusals[keys->nr_refusals] = (struct rdsx_refusal) {
		.laddr = call->addrs->laddr,
		.faddr = call->addrs->faddr,
		.type = call->type,
		.reason = reason,
		.count = count,
		.when = get_jiffies_64(),
	};
	WRITE_ONCE(keys->nr_refusals, keys->nr_refusals + 1);
	mutex_unlock(&keys->lock);

	if (count == 1)
		pr_info_ratelimited("refused a call from %pI6c to %pI6c: %s\n", &call->addrs->faddr,
				    &call->addrs->laddr, rdsx_reason_text(reason));
}
EXPORT_SYMBOL_GPL(rdsx_key_refuse);

/* Return: whether a call that proves no key may go on. Otherwise its refusal is recorded. */
bool rdsx_key_admit_without(const struct rdsx_call *call)
{
	if (!rdsx_key_required(call->net))
		return true;
	rdsx_key_refuse(call, RDSX_REASON_NO_KEY);
	return false;
}
EXPORT_SYMBOL_GPL(rdsx_key_admit_without);

/* A link to @faddr has come up, so its refusals were those of a change of keys, or are mended. */
void rdsx_refusal_forget(struct rdsx_net *rn, const struct in6_addr *faddr)
{
	struct rdsx_refusal *refusal;

	if (!READ_ONCE(rn->keys.nr_refusals))
		return;
	mutex_lock(&rn->keys.lock);
	refusal = rdsx_refusal_find(&rn->keys, faddr);
	if (refusal)
		rdsx_refusal_remove(&rn->keys, refusal);
	mutex_unlock(&rn->keys.lock);
}
