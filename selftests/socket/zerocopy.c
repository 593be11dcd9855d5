// SPDX-License-Identifier: GPL-2.0
/* MSG_ZEROCOPY. The kernel's RDS has it only on TCP. */
#include "message.h"

static void expect_completion(struct received *got, __u32 cookie)
{
	struct rds_zcopy_cookies done;

	take_control(got, 0, SOL_RDS, RDS_CMSG_ZCOPY_COMPLETION, &done, sizeof(done));
	EXPECT_EQ(done.num, 1);
	EXPECT_EQ(done.cookies[0], cookie);
}

static void await_completion(int fd, __u32 cookie)
{
	struct received got;

	EXPECT(poll_for(fd, POLLIN, PATIENCE_MS) & POLLIN);
	EXPECT_EQ(try_receive(fd, &got, sizeof(got.control.bytes), MSG_DONTWAIT), 0);
	expect_completion(&got, cookie);
}

CASE(needs_option)
{
	struct pair pair = open_pair();

	EXPECT_ERRNO(try_lend(&pair, "x", 1, 1), EINVAL);
}

RDSX_CASE(needs_cookie)
{
	struct pair pair = allow_zerocopy(open_pair());

	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 1, MSG_ZEROCOPY), EINVAL);
}

/* The memory is overwritten after the completion, and before the receiver reads. */
static void expect_lending(struct pair pair)
{
	static const size_t lengths[] = { 0, 100, 16 * KIB, 70001, MAX_DATAGRAM };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		char *data = new_memory(lengths[i] + PAGE) + 77;

		note("%zu bytes", lengths[i]);
		memcpy(data, payload(i, lengths[i]), lengths[i]);
		EXPECT_EQ(try_lend(&pair, data, lengths[i], i), lengths[i]);
		await_completion(pair.tx.fd, i);
		memset(data, 0, lengths[i]);
		expect_datagram(pair.rx.fd, pair.tx.name, i, lengths[i]);
	}
	expect_empty(pair.tx.fd);
}

RDSX_CASE(completes)
{
	expect_lending(allow_zerocopy(open_pair()));
}

RDSX_CASE(completes_on_one_address)
{
	expect_lending(allow_zerocopy(open_pair_on(config.addr, config.addr)));
}

RDSX_CASE(completes_past_memlock)
{
	struct pair pair = allow_zerocopy(open_pair());

	limit_locked_memory(PAGE);
	expect_lending(pair);
}

RDSX_CASE(completion_rides_on_data)
{
	struct pair pair = allow_zerocopy(open_pair());
	struct received got;

	EXPECT_EQ(try_lend(&pair, new_memory(64 * KIB), 64 * KIB, 7), 64 * KIB);
	EXPECT(poll_for(pair.tx.fd, POLLIN, PATIENCE_MS) & POLLIN);
	set_timeout(pair.tx.fd, SO_RCVTIMEO, SHORT_TIMEOUT_MS);
	EXPECT_ERRNO(try_receive(pair.tx.fd, &got, sizeof(got.control.bytes), 0), ETIMEDOUT);
	queue_datagram(&(struct pair){ pair.rx, pair.tx }, 1, 100);
	EXPECT_EQ(receive(pair.tx.fd, &got), 100);
	expect_completion(&got, 7);
}

RDSX_CASE(completes_when_cancelled_and_not_before)
{
	struct pair pair = allow_zerocopy(open_pair());

	pair.rx.name = with_port(config.dead, 7000);
	EXPECT_EQ(try_lend(&pair, new_memory(64 * KIB), 64 * KIB, 7), 64 * KIB);
	EXPECT_EQ(poll_for(pair.tx.fd, POLLIN, SHORT_TIMEOUT_MS), 0);
	EXPECT_OK(setsockopt(pair.tx.fd, SOL_RDS, RDS_CANCEL_SENT_TO, NULL, 0));
	await_completion(pair.tx.fd, 7);
}

RDSX_CASE(failed_send_does_not_complete)
{
	struct pair pair = allow_zerocopy(open_pair());

	EXPECT_ERRNO(try_lend(&pair, inaccessible_page(), 64 * KIB, 7), EFAULT);
	EXPECT_EQ(try_lend(&pair, "x", 1, 8), 1);
	await_completion(pair.tx.fd, 8);
}
