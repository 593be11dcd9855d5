// SPDX-License-Identifier: GPL-2.0
/* What a transport does on a link that is up, each step in the context that it needs. */
#include <net/rdsx/rdma.h>

#include "mock.h"

KUNIT_DEFINE_ACTION_WRAPPER(mock_put, rdsx_dgram_put, struct rdsx_dgram *);

/* Takes over a reference to @dgram until the case ends. */
struct rdsx_dgram *mock_keep(struct kunit *test, struct rdsx_dgram *dgram)
{
	KUNIT_ASSERT_NOT_NULL(test, dgram);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, mock_put, dgram), 0);
	return dgram;
}

/* Drops the reference of mock_keep() now. */
void mock_let_go(struct kunit *test, struct rdsx_dgram *dgram)
{
	kunit_release_action(test, mock_put, dgram);
}

/* Sends the next datagram or segment. Return: that, or NULL if the core has none to send. */
struct rdsx_dgram *mock_try_take(struct kunit *test)
{
	struct rdsx_link *link = mock_link(test);
	struct rdsx_dgram *dgram;

	local_bh_disable();
	rdsx_tx_lock(link);
	dgram = rdsx_tx_peek(link);
	if (dgram)
		dgram = rdsx_tx_take(link, dgram);
	if (dgram)
		rdsx_dgram_get(dgram);
	rdsx_tx_unlock(link);
	local_bh_enable();
	return dgram ? mock_keep(test, dgram) : NULL;
}

/* Sends the next datagram, which must be the one of @len bytes. */
struct rdsx_dgram *mock_take(struct kunit *test, u32 len)
{
	struct rdsx_dgram *dgram = mock_try_take(test);
	struct mock *mock = mock_of(test);

	KUNIT_ASSERT_NOT_NULL_MSG(test, dgram, "expected %u bytes", len);
	KUNIT_ASSERT_EQ(test, dgram->hdr.len, len);
	memset(mock->scratch, 0, len);
	rdsx_dgram_read(dgram, 0, mock->scratch, len);
	KUNIT_EXPECT_EQ(test, memcmp(mock->scratch, mock->bytes, len), 0);
	return dgram;
}

/* Return: a reference to the next datagram whose RDMA operations are due, or NULL. */
struct rdsx_dgram *mock_try_begin_ops(struct kunit *test)
{
	struct rdsx_link *link = mock_link(test);
	struct rdsx_dgram *dgram;

	local_bh_disable();
	dgram = rdsx_tx_next_rdma(link);
	local_bh_enable();
	return dgram;
}

/* The operations of @dgram complete. This drops the reference. */
void mock_end_ops(struct kunit *test, struct rdsx_dgram *dgram)
{
	struct rdsx_link *link = mock_link(test);

	local_bh_disable();
	rdsx_tx_rdma_done(link, dgram);
	local_bh_enable();
	rdsx_dgram_put(dgram);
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

enum rdsx_control mock_next_control(struct kunit *test, u64 *seq)
{
	struct rdsx_link *link = mock_link(test);
	enum rdsx_control type;

	local_bh_disable();
	type = rdsx_tx_next_control(link, seq);
	local_bh_enable();
	return type;
}

static bool mock_frame(struct kunit *test, const struct rdsx_frame *frame)
{
	struct rdsx_link *link = mock_link(test);
	bool changed;

	local_bh_disable();
	changed = rdsx_rx_control(link, frame);
	local_bh_enable();
	return changed;
}

/* A frame without data arrives. Return: whether it has changed what the link may send. */
bool mock_control(struct kunit *test, enum rdsx_frame_kind kind, u8 control, u8 hints)
{
	struct rdsx_frame frame = { .kind = kind, .control = control, .hints = hints };

	return mock_frame(test, &frame);
}

/* A control frame arrives whose header has @seq. */
void mock_tell(struct kunit *test, enum rdsx_control control, u64 seq)
{
	struct rdsx_frame frame = {
		.kind = RDSX_FRAME_CONTROL, .control = control, .hdr.seq = seq,
	};

	mock_frame(test, &frame);
}

void mock_rnr(struct kunit *test, u64 seq)
{
	mock_tell(test, RDSX_CONTROL_RNR, seq);
}

/* A map arrives that has only @port, or nothing if that is 0. */
void mock_congest(struct kunit *test, u16 port)
{
	struct rdsx_link *link = mock_link(test);
	__be16 word = cpu_to_be16(port);
	int err;

	local_bh_disable();
	err = rdsx_rx_cong_ports(link, &word, !!port);
	local_bh_enable();
	KUNIT_ASSERT_EQ(test, err, 0);
}

void mock_ack(struct kunit *test, u64 seq)
{
	struct rdsx_link *link = mock_link(test);

	local_bh_disable();
	rdsx_rx_ack(link, seq);
	local_bh_enable();
}

/* Adds a datagram to @dgrams, whose payload starts at @offset of the usual bytes. */
struct rdsx_dgram *mock_arrival(struct kunit *test, const struct rdsx_dgram_hdr *hdr, u32 offset,
				struct list_head *dgrams)
{
	struct rdsx_dgram *dgram = mock_keep(test, rdsx_dgram_alloc(hdr, GFP_KERNEL));

	KUNIT_ASSERT_EQ(test, rdsx_dgram_append(dgram, mock_of(test)->bytes + offset, hdr->len),
			hdr->len);
	list_add_tail(&rdsx_dgram_get(dgram)->node, dgrams);
	return dgram;
}

/* Return: the ACK for @dgrams, or 0. */
u64 mock_rx(struct kunit *test, struct list_head *dgrams)
{
	struct rdsx_link *link = mock_link(test);
	u64 ack;

	local_bh_disable();
	ack = rdsx_rx_dgrams(link, dgrams);
	local_bh_enable();
	return ack;
}

/* A datagram arrives for @port. Return: its ACK, or 0 if it is refused. */
u64 mock_deliver(struct kunit *test, u16 port, u64 seq, u32 len, u8 flags)
{
	struct rdsx_dgram_hdr hdr = {
		.seq = seq, .len = len, .sport = MOCK_PEER_PORT, .dport = port, .flags = flags,
	};
	LIST_HEAD(dgrams);

	mock_arrival(test, &hdr, 0, &dgrams);
	return mock_rx(test, &dgrams);
}
