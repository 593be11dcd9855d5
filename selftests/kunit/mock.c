// SPDX-License-Identifier: GPL-2.0
/* The mock transport, and the life of its links. */
#include <linux/module.h>
#include <linux/random.h>
#include <net/ipv6.h>

#include "mock.h"

static int mock_check_addr(struct rdsx_transport *trans, struct net *net,
			   const struct in6_addr *addr, u32 scope)
{
	return ipv6_addr_equal(addr, &mock_from(trans)->tuple.laddr) ? 0 : -EADDRNOTAVAIL;
}

static void mock_link_open(struct rdsx_link *link)
{
	struct mock *mock = mock_from(link->trans);

	/* The connections of earlier cases may still connect. */
	if (!ipv6_addr_equal(&link->tuple.laddr, &mock->tuple.laddr))
		return;
	if (!link->passive && !READ_ONCE(mock->answers))
		return;
	link->rdsx_peer = mock->incarnation != MOCK_PLAIN;
	link->features = link->rdsx_peer ? mock->features : 0;
	rdsx_link_up(link, mock->incarnation);
	WRITE_ONCE(mock->link, link);
	atomic_inc_return_release(&mock->ups);
	if (mock->open_ms)
		msleep(mock->open_ms);
}

static void mock_link_service(struct rdsx_link *link)
{
	struct mock *mock = mock_from(link->trans);

	if (!link->up)
		return;
	WRITE_ONCE(mock->saw_map_due, rdsx_tx_cong_map_due(link));
	atomic_inc_return_release(&mock->services);
}

static bool mock_link_superseded_by(struct rdsx_link *link, struct rdsx_link *req)
{
	return true;
}

static void mock_link_close(struct rdsx_link *link)
{
	struct mock *mock = mock_from(link->trans);

	if (!link->up) {
		if (link->passive)
			WRITE_ONCE(mock->rejected, link->reason);
		return;
	}
	down(&mock->running);
	mock->reason = link->reason;
	mock->link = NULL;
	up(&mock->running);
}

static void mock_link_transmit(struct rdsx_link *link)
{
	atomic_inc(&mock_from(link->trans)->kicks);
}

static const struct rdsx_transport mock_transport = {
	.name		= "mock",
	.type		= RDS_TRANS_TCP,
	.owner		= THIS_MODULE,
	.has_tos	= true,
	.link_size	= sizeof(struct rdsx_link),
	.check_addr	= mock_check_addr,
	.open		= mock_link_open,
	.service	= mock_link_service,
	.superseded_by		= mock_link_superseded_by,
	.close		= mock_link_close,
	.transmit	= mock_link_transmit,
};

static void mock_release(void *data)
{
	struct mock *mock = data;

	up(&mock->running);
	if (mock->registered)
		rdsx_transport_unregister(&mock->trans);
	mock->registered = false;
	down(&mock->running);
}

/* The link may be freed meanwhile. */
void mock_sleep(struct kunit *test, unsigned int ms)
{
	up(&mock_of(test)->running);
	fsleep(ms * USEC_PER_MSEC);
	down(&mock_of(test)->running);
}

void mock_register(struct kunit *test)
{
	KUNIT_ASSERT_EQ(test, rdsx_transport_register(&mock_of(test)->trans), 0);
	mock_of(test)->registered = true;
}

void mock_unregister(struct kunit *test)
{
	mock_release(mock_of(test));
}

static void *mock_alloc(struct kunit *test, size_t size)
{
	void *memory = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, memory);
	return memory;
}

/* A case starts with a socket, no link, and no timer that asks for ACKs. */
int mock_init(struct kunit *test)
{
	struct mock *mock = mock_alloc(test, sizeof(*mock));
	__be32 prefix = htonl(0x20010db8), subnet = htonl(get_random_u32());

	test->priv = mock;
	sema_init(&mock->running, 1);
	down(&mock->running);
	mock->trans = mock_transport;
	mock->features = RDSX_CORE_FEATURES;
	ipv6_addr_set(&mock->tuple.laddr, prefix, subnet, 0, htonl(1));
	ipv6_addr_set(&mock->tuple.faddr, prefix, subnet, 0, htonl(2));
	mock->bytes = mock_alloc(test, MOCK_LEN_MAX);
	mock->scratch = mock_alloc(test, MOCK_LEN_MAX);
	get_random_bytes(mock->bytes, MOCK_LEN_MAX);

	mock_set(test, "ack_delay_ms", 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, mock_release, mock), 0);
	mock_register(test);
	mock->sock = mock_bind(test, MOCK_PORT);
	return 0;
}

struct rdsx_link *mock_link(struct kunit *test)
{
	struct rdsx_link *link = READ_ONCE(mock_of(test)->link);

	KUNIT_ASSERT_NOT_NULL(test, link);
	return link;
}

/* Waits until @ups links have come up in this case. */
void mock_await_link(struct kunit *test, int ups)
{
	MOCK_AWAIT(test, atomic_read_acquire(&mock_of(test)->ups) == ups);
}

/* The peer connects, and its link replaces any other. */
void mock_connect(struct kunit *test, u64 incarnation)
{
	struct mock *mock = mock_of(test);
	int ups = atomic_read(&mock->ups);
	struct rdsx_link *link;

	mock->incarnation = incarnation;
	link = rdsx_link_incoming(&mock->trans, &init_net, &mock->tuple);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, link);
	rdsx_link_queue_req(link);
	mock_await_link(test, ups + 1);
}

enum rdsx_reason mock_await_close(struct kunit *test)
{
	MOCK_AWAIT(test, !READ_ONCE(mock_of(test)->link));
	return mock_of(test)->reason;
}

MODULE_DESCRIPTION("KUnit tests of the rdsx core");
MODULE_LICENSE("GPL");
