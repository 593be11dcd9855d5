// SPDX-License-Identifier: GPL-2.0
/* Changes the keys for one case. The core exports no function for that, so this uses netlink. */
#include <crypto/hash.h>
#include <linux/unaligned.h>
#include <net/genetlink.h>

#include "mock.h"

struct mock_message {
	struct nlmsghdr		header;
	struct genlmsghdr	genl;
	u8			attrs[RDSX_KEYS_MAX * (NLA_HDRLEN + RDSX_KEY_BYTES)];
};

static struct mock_message mock_message(u16 family, u8 command, u16 flags)
{
	return (struct mock_message) {
		.header = { NLMSG_LENGTH(GENL_HDRLEN), family, NLM_F_REQUEST | flags },
		.genl.cmd = command,
	};
}

/* Return: where the @len bytes of the attribute go. */
static void *mock_add_attr(struct mock_message *message, u16 type, u16 len)
{
	struct nlattr *attr = (void *)message + message->header.nlmsg_len;

	*attr = (struct nlattr) { .nla_len = nla_attr_size(len), .nla_type = type };
	message->header.nlmsg_len += nla_total_size(len);
	return nla_data(attr);
}

/* Return: the reply, which is in the case's scratch space. */
static struct nlmsghdr *mock_call(struct kunit *test, struct mock_message *message)
{
	struct kvec in = { .iov_base = mock_of(test)->scratch, .iov_len = MOCK_LEN_MAX };
	struct kvec out = { .iov_base = message, .iov_len = message->header.nlmsg_len };
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	/* With no name, netlink would look for the capabilities of the socket's file. */
	struct msghdr sent = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) }, received = {};
	struct socket *sock;
	int ret;

	ret = sock_create_kern(&init_net, AF_NETLINK, SOCK_RAW, NETLINK_GENERIC, &sock);
	KUNIT_ASSERT_EQ(test, ret, 0);
	ret = kernel_sendmsg(sock, &sent, &out, 1, out.iov_len);
	if (ret > 0)
		ret = kernel_recvmsg(sock, &received, &in, 1, in.iov_len, MSG_DONTWAIT);
	sock_release(sock);
	KUNIT_ASSERT_GT(test, ret, 0);
	return in.iov_base;
}

static u16 mock_family(struct kunit *test)
{
	struct mock_message message = mock_message(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);
	struct nlmsghdr *reply;
	struct nlattr *id;

	memcpy(mock_add_attr(&message, CTRL_ATTR_FAMILY_NAME, sizeof(RDSX_GENL_NAME)),
	       RDSX_GENL_NAME, sizeof(RDSX_GENL_NAME));
	reply = mock_call(test, &message);
	KUNIT_ASSERT_EQ(test, reply->nlmsg_type, GENL_ID_CTRL);
	id = nlmsg_find_attr(reply, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);
	KUNIT_ASSERT_NOT_NULL(test, id);
	return nla_get_u16(id);
}

/* Each byte of a key is its number. */
static void mock_send_keys(struct kunit *test, enum mock_key first, enum mock_key second)
{
	struct mock_message message = mock_message(mock_family(test), RDSX_CMD_KEYS_SET, NLM_F_ACK);
	enum mock_key keys[] = { first, second };
	struct nlmsgerr *ack;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(keys) && keys[i]; i++)
		memset(mock_add_attr(&message, RDSX_A_KEYS_SECRET, RDSX_KEY_BYTES), keys[i],
		       RDSX_KEY_BYTES);
	ack = nlmsg_data(mock_call(test, &message));
	KUNIT_ASSERT_EQ(test, ack->error, 0);
}

static void mock_clear_keys(void *test)
{
	mock_send_keys(test, MOCK_NO_KEY, MOCK_NO_KEY);
}

void mock_set_keys(struct kunit *test, enum mock_key first, enum mock_key second)
{
	kunit_remove_action(test, mock_clear_keys, test);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, mock_clear_keys, test), 0);
	mock_send_keys(test, first, second);
}

/* A case needs this for keys that the core does not have. */
u64 mock_fingerprint(struct kunit *test, enum mock_key key)
{
	static const char label[] = "rdsx fingerprint";
	u8 secret[RDSX_KEY_BYTES], hash[RDSX_NOISE_BYTES];
	struct crypto_shash *tfm;
	int err;

	if (!key)
		return 0;
	memset(secret, key, sizeof(secret));
	tfm = crypto_alloc_shash("hmac(sha256)", 0, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, tfm);
	err = crypto_shash_setkey(tfm, secret, sizeof(secret)) ?:
	      crypto_shash_tfm_digest(tfm, label, sizeof(label) - 1, hash);
	crypto_free_shash(tfm);
	KUNIT_ASSERT_EQ(test, err, 0);
	return get_unaligned_be64(hash);
}
