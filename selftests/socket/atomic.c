// SPDX-License-Identifier: GPL-2.0
/*
 * Atomics. The CPU does them all. On a device that has the plain ones, the masked ones work
 * or are refused at once.
 */
#include "message.h"

struct counter {
	struct pair pair;
	__u64 *word, *old;
	struct rds_atomic_args args;
	bool uek;	/* send them in UEK's layout */
};

static struct counter open_counter(struct pair pair)
{
	__u64 *words = (__u64 *)new_memory(PAGE) + 4, *old = (__u64 *)new_memory(PAGE) + 1;

	return (struct counter){ pair, &words[2], old, {
		.cookie = share(&pair, words, 100, 0),
		.local_addr = USER_ADDRESS(old),
		.remote_addr = 2 * sizeof(*words),
		.flags = RDS_RDMA_NOTIFY_ME,
		.user_token = TOKEN,
	}, false };
}

static ssize_t try_atomic(struct counter *counter, int type, size_t size)
{
	const struct rds_atomic_args *args = &counter->args;
	__u64 uek[] = {
		args->cookie, args->local_addr, args->remote_addr,
		type == RDS_CMSG_ATOMIC_FADD ? args->fadd.add : args->cswp.swap,
		type == RDS_CMSG_ATOMIC_FADD ? 0 : args->cswp.compare,
		args->flags, args->user_token,
	};

	return try_send_control(counter->pair.tx.fd, counter->pair.rx.name, payload(0, 10), 10, 0,
				counter->uek ? ONE_CONTROL(type, uek, sizeof(uek)) :
					       ONE_CONTROL(type, args, size));
}

static void expect_atomic(struct counter *counter, int type, __u64 before, __u64 after)
{
	bool masked = type >= RDS_CMSG_MASKED_ATOMIC_FADD;
	struct pair *pair = &counter->pair;
	bool has_device = get_int(pair->tx.fd, SOL_RDS, SO_RDS_TRANSPORT) < RDS_TRANS_TCP;
	ssize_t sent;

	*counter->word = before;
	/* A device behind bounce buffers sees that store only once the cookie is sent again. */
	EXPECT_EQ(try_pass_cookie(pair, counter->args.cookie), 1);
	expect_cookie(pair);
	sent = try_atomic(counter, type, sizeof(counter->args));
	if (has_device && (!config.has_atomics || (masked && sent < 0))) {
		EXPECT_ERRNO(sent, EOPNOTSUPP);
		expect_delivery(pair, 100);
		EXPECT(*counter->word == before);
		return;
	}
	EXPECT_EQ(sent, 10);
	expect_datagram(pair->rx.fd, pair->tx.name, 0, 10);
	EXPECT(*counter->word == after);
	EXPECT_EQ(next_status(pair->tx.fd, TOKEN), RDS_RDMA_SUCCESS);
	EXPECT(*counter->old == before);
}

static void expect_plain(struct counter counter)
{
	counter.args.fadd.add = 0x100000002;
	expect_atomic(&counter, RDS_CMSG_ATOMIC_FADD, 0xffffffff, 0x200000001);
	counter.args.cswp.compare = 0x500000005;
	counter.args.cswp.swap = 0x700000007;
	expect_atomic(&counter, RDS_CMSG_ATOMIC_CSWP, 5, 5);
	expect_atomic(&counter, RDS_CMSG_ATOMIC_CSWP, 0x500000005, 0x700000007);
}

RDSX_CASE(plain)
{
	expect_plain(open_counter(open_pair()));
}

RDSX_CASE(plain_on_one_address)
{
	expect_plain(open_counter(open_pair_on(config.addr, config.addr)));
}

RDSX_CASE(plain_on_loopback)
{
	expect_plain(open_counter(open_loopback_pair()));
}

RDSX_CASE(plain_in_uek_layout)
{
	struct counter counter = open_counter(open_pair());

	counter.uek = true;
	expect_plain(counter);
	EXPECT_ERRNO(try_atomic(&counter, RDS_CMSG_MASKED_ATOMIC_FADD, 0), EINVAL);
	EXPECT_ERRNO(try_atomic(&counter, RDS_CMSG_MASKED_ATOMIC_CSWP, 0), EINVAL);
}

static void expect_masked(struct pair pair)
{
	struct counter counter = open_counter(pair);

	counter.args.m_fadd.add = 0x101;
	counter.args.m_fadd.nocarry_mask = 0x80;
	expect_atomic(&counter, RDS_CMSG_MASKED_ATOMIC_FADD, 0x1ff, 0x200);
	counter.args.m_cswp.compare = 0x12;
	counter.args.m_cswp.compare_mask = 0xff;
	counter.args.m_cswp.swap = 0x7777;
	counter.args.m_cswp.swap_mask = 0xff00;
	expect_atomic(&counter, RDS_CMSG_MASKED_ATOMIC_CSWP, 0x563412, 0x567712);
}

RDSX_CASE(masked)
{
	expect_masked(open_pair());
}

RDSX_CASE(masked_on_loopback)
{
	expect_masked(open_loopback_pair());
}

CASE(invalid)
{
	struct counter counter = open_counter(open_connected_pair());

	EXPECT_ERRNO(try_atomic(&counter, RDS_CMSG_ATOMIC_FADD, 71), EINVAL);
	counter.args.local_addr += 4;
	EXPECT_ERRNO(try_atomic(&counter, RDS_CMSG_ATOMIC_FADD, 72), EFAULT);
	counter.args.local_addr -= 4;
	counter.pair = open_loopback_pair();
	if (testing_intree())
		EXPECT_ERRNO(try_atomic(&counter, RDS_CMSG_ATOMIC_FADD, 72), EOPNOTSUPP);
}

RDSX_CASE(misaligned_remote_word)
{
	struct counter counter = open_counter(open_pair());

	counter.args.remote_addr += 4;
	EXPECT_ERRNO(try_atomic(&counter, RDS_CMSG_ATOMIC_FADD, sizeof(counter.args)), EINVAL);
}
