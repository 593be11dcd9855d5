// SPDX-License-Identifier: GPL-2.0
/* What a transport does on a link that is up, each step in the context that it needs. */
#include "mock.h"

KUNIT_DEFINE_ACTION_WRAPPER(mock_put, rdsx_dgram_put, struct rdsx_dgram *);

/* Takes over a reference to @dgram until the case ends. */
struct rdsx_dgram *mock_keep(struct kunit *test, struct rdsx_dgram *dgram)
{
	KUNIT_ASSERT_NOT_NULL(test, dgram);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, mock_put, dgram), 0);
	return dgram;
}

static struct rdsx_dgram *mock_take_first(struct rdsx_link *link)
{
	struct rdsx_dgram *dgram;

	local_bh_disable();
	rdsx_tx_lock(link);
	dgram = list_first_entry_or_null(rdsx_tx_unsent(link), struct rdsx_dgram, node);
	if (dgram)
		rdsx_tx_take(link, rdsx_dgram_get(dgram));
	rdsx_tx_unlock(link);
	local_bh_enable();
	return dgram;
}

/* Sends the next datagram, which must be the one of @len bytes. */
struct rdsx_dgram *mock_take(struct kunit *test, u32 len)
{
	struct rdsx_dgram *dgram = mock_keep(test, mock_take_first(mock_link(test)));
	struct mock *mock = mock_of(test);

	KUNIT_ASSERT_EQ(test, dgram->hdr.len, len);
	memset(mock->scratch, 0, len);
	rdsx_dgram_read(dgram, 0, mock->scratch, len);
	KUNIT_EXPECT_EQ(test, memcmp(mock->scratch, mock->bytes, len), 0);
	return dgram;
}

static bool mock_ask(struct rdsx_link *link, bool (*question)(struct rdsx_link *))
{
	bool answer;

	local_bh_disable();
	rdsx_tx_lock(link);
	answer = question(link);
	rdsx_tx_unlock(link);
	local_bh_enable();
	return answer;
}

bool mock_ack_required(struct kunit *test)
{
	return mock_ask(mock_link(test), rdsx_tx_ack_required);
}

bool mock_probe_due(struct kunit *test)
{
	return mock_ask(mock_link(test), rdsx_tx_probe_due);
}

bool mock_all_acked(struct kunit *test)
{
	return rdsx_tx_hints(mock_link(test)) & RDSX_HINT_ALL_ACKED;
}

/* A frame without data arrives. Return: whether it has begun or ended a pause. */
bool mock_control(struct kunit *test, enum rdsx_frame_kind kind, u8 control, u8 hints)
{
	struct rdsx_frame frame = { .kind = kind, .control = control, .hints = hints };
	struct rdsx_link *link = mock_link(test);
	bool changed;

	local_bh_disable();
	changed = rdsx_rx_control(link, &frame);
	local_bh_enable();
	return changed;
}

void mock_ack(struct kunit *test, u64 seq)
{
	struct rdsx_link *link = mock_link(test);

	local_bh_disable();
	rdsx_rx_ack(link, seq);
	local_bh_enable();
}

/* A datagram arrives for @port. Return: the memory that it holds. */
u32 mock_deliver(struct kunit *test, u16 port, u64 seq, u32 len, u8 flags)
{
	struct rdsx_dgram_hdr hdr = {
		.seq = seq, .len = len, .sport = MOCK_PEER_PORT, .dport = port, .flags = flags,
	};
	struct rdsx_dgram *dgram = mock_keep(test, rdsx_dgram_alloc(&hdr, GFP_KERNEL));
	struct rdsx_link *link = mock_link(test);
	LIST_HEAD(dgrams);

	KUNIT_ASSERT_EQ(test, rdsx_dgram_append(dgram, mock_of(test)->bytes, len), len);
	list_add(&rdsx_dgram_get(dgram)->node, &dgrams);
	local_bh_disable();
	rdsx_rx_dgrams(link, &dgrams);
	local_bh_enable();
	return dgram->truesize;
}
