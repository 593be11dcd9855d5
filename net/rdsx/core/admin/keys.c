// SPDX-License-Identifier: GPL-2.0
/* The netlink commands and records for keys. */
#include "admin.h"

void rdsx_collect_refusals(struct rdsx_net *rn, struct rdsx_info_buf *buf)
{
	unsigned int i;

	mutex_lock(&rn->keys.lock);
	for (i = 0; i < rn->keys.nr_refusals; i++) {
		struct rdsx_refusal *record = rdsx_info_buf_next(buf);

		if (record)
			*record = rn->keys.refusals[i];
	}
	mutex_unlock(&rn->keys.lock);
}

bool rdsx_put_refusal(struct sk_buff *skb, const void *data)
{
	const struct rdsx_refusal *refusal = data;

	return !(nla_put_in6_addr(skb, RDSX_A_REFUSAL_LADDR, &refusal->laddr) ||
		 nla_put_in6_addr(skb, RDSX_A_REFUSAL_FADDR, &refusal->faddr) ||
		 nla_put_u32(skb, RDSX_A_REFUSAL_TRANSPORT, refusal->type) ||
		 nla_put_u32(skb, RDSX_A_REFUSAL_REASON, refusal->reason) ||
		 nla_put_string(skb, RDSX_A_REFUSAL_REASON_TEXT,
				rdsx_reason_text(refusal->reason)) ||
		 nla_put_u64_64bit(skb, RDSX_A_REFUSAL_COUNT, refusal->count, RDSX_A_REFUSAL_PAD) ||
		 nla_put_u64_64bit(skb, RDSX_A_REFUSAL_AGE_MS,
				   jiffies64_to_msecs(get_jiffies_64() - refusal->when),
				   RDSX_A_REFUSAL_PAD));
}

bool rdsx_put_keys(struct sk_buff *skb, struct rdsx_net *rn)
{
	struct rdsx_keys *keys = &rn->keys;
	unsigned int i;
	int err;

	mutex_lock(&keys->lock);
	err = rdsx_put_flag(skb, RDSX_A_KEYS_WAITING, keys->required && !keys->count);
	for (i = 0; i < keys->count && !err; i++)
		err = nla_put_u64_64bit(skb, RDSX_A_KEYS_FINGERPRINT, keys->key[i].fingerprint,
					RDSX_A_KEYS_PAD);
	mutex_unlock(&keys->lock);
	return !(err ||
		 rdsx_put_flag(skb, RDSX_A_KEYS_OPTIONAL, READ_ONCE(rn->settings.key_optional)) ||
		 rdsx_put_flag(skb, RDSX_A_KEYS_ENCRYPT, READ_ONCE(rn->settings.encrypt)));
}

int rdsx_nl_keys_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct rdsx_net *rn = rdsx_net(genl_info_net(info));
	const u8 *secrets[RDSX_KEYS_MAX];
	unsigned int count = 0;
	struct nlattr *attr;
	int left, err;

	/* The policy admits no other attribute, so each one is a key of the right size. */
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left)
		if (count++ < RDSX_KEYS_MAX)
			secrets[count - 1] = nla_data(attr);
	err = count > RDSX_KEYS_MAX ? -EINVAL : rdsx_keys_replace(rn, secrets, count);
	/* The skb is freed as it is, and the ACK of an error would quote it. */
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left)
		memzero_explicit(nla_data(attr), nla_len(attr));

	if (count > RDSX_KEYS_MAX)
		GENL_SET_ERR_MSG(info, "too many keys");
	else if (err == -EINVAL)
		GENL_SET_ERR_MSG(info, "a key is repeated, or is all zeroes");
	else if (err == -EOPNOTSUPP)
		GENL_SET_ERR_MSG(info, "the kernel lacks ChaCha20-Poly1305, X25519 or HMAC-SHA256");
	else if (!err)
		rdsx_conn_wake_all(rn);
	return err;
}
