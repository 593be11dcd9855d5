// SPDX-License-Identifier: GPL-2.0
/*
 * The mock transport for a connection that has several links at once. Each comes from a request
 * of the peer. A JOIN on the connection's own addresses needs no hosts file.
 *
 * A deferred ->close() hangs until the case lets it go, as it would on a dead adapter. That also
 * keeps the link, so a case may look at one that has ended. The core defers nothing before the
 * connection's first JOIN.
 */
#include <net/ipv6.h>

#include "mock.h"

struct mock_req_link {
	struct rdsx_link	link;
	struct mock_req		*req;		/* NULL for our own attempts, which get no answer */
	u64			incarnation;
};

static struct mock_req_link *mock_req_link(struct rdsx_link *link)
{
	return container_of(link, struct mock_req_link, link);
}

static void mock_req_open(struct rdsx_link *link)
{
	struct mock_req_link *ml = mock_req_link(link);
	struct mock *mock = mock_from(link->trans);

	if (!ml->req) {
		/* The connections of earlier cases may still connect. */
		if (ipv6_addr_equal(&link->tuple.laddr, &mock->tuple.laddr))
			atomic_inc(&mock->connects);
		return;
	}
	link->features = link->rdsx_peer ? mock->features : 0;
	rdsx_link_up(link, ml->incarnation);
	ml->req->accepted = true;
	complete(&ml->req->answered);
}

static void mock_req_service(struct rdsx_link *link)
{
	struct mock_req *req = mock_req_link(link)->req;

	if (req)
		atomic_inc_return_release(&req->services);
}

/* The case may be sending or delivering on @link until it waits. */
static void mock_req_await_case(struct rdsx_link *link)
{
	struct mock *mock = mock_from(link->trans);

	down(&mock->running);
	if (mock->link == link)
		mock->link = NULL;
	up(&mock->running);
}

static struct workqueue_struct *mock_req_stop(struct rdsx_link *link)
{
	struct mock_req *req = mock_req_link(link)->req;

	if (!req)
		return NULL;
	mock_req_await_case(link);
	WRITE_ONCE(req->stopped, true);
	return system_long_wq;
}

static void mock_req_close(struct rdsx_link *link)
{
	struct mock_req *req = mock_req_link(link)->req;

	if (!req)
		return;
	if (req->stopped)
		wait_for_completion(&req->may_close);
	mock_req_await_case(link);
	if (!req->accepted)
		complete(&req->answered);
}

/* The link of @req is freed once it has ended. */
void mock_let_close(struct mock_req *req)
{
	complete(&req->may_close);
}

static void mock_let_all_close(void *data)
{
	struct mock *mock = data;
	unsigned int i;

	for (i = 0; i < mock->nr_reqs; i++)
		mock_let_close(&mock->reqs[i]);
}

/* A suite uses this in place of mock_init(). */
int mock_init_requests(struct kunit *test)
{
	struct mock *mock;

	mock_init(test);
	mock = mock_of(test);
	mock_unregister(test);
	mock->trans.link_size = sizeof(struct mock_req_link);
	mock->trans.open = mock_req_open;
	mock->trans.service = mock_req_service;
	mock->trans.stop = mock_req_stop;
	mock->trans.close = mock_req_close;
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, mock_let_all_close, mock), 0);
	mock_register(test);
	return 0;
}

/* Return: a JOIN that claims only the addresses that it comes on. */
struct rdsx_join mock_own_join(struct kunit *test)
{
	struct mock *mock = mock_of(test);

	return (struct rdsx_join) {
		.from = mock->tuple.faddr, .to = mock->tuple.laddr, .type = mock->trans.type,
	};
}

/* The peer asks for a link. Return: the request, once the core has accepted or rejected it. */
struct mock_req *mock_request(struct kunit *test, bool join, u64 incarnation)
{
	struct rdsx_join claim = mock_own_join(test);
	struct mock *mock = mock_of(test);
	struct rdsx_link *link;
	struct mock_req *req;

	KUNIT_ASSERT_LT(test, mock->nr_reqs, MOCK_REQS_MAX);
	link = join ? rdsx_link_incoming_join(&mock->trans, &init_net, &mock->tuple, &claim) :
		      rdsx_link_incoming(&mock->trans, &init_net, &mock->tuple);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, link);

	if (mock->link)
		WRITE_ONCE(mock->link->last_rx, jiffies - (mock->heard ? -60 * HZ : HZ));
	req = &mock->reqs[mock->nr_reqs++];
	req->link = link;
	init_completion(&req->answered);
	init_completion(&req->may_close);
	mock_req_link(link)->req = req;
	mock_req_link(link)->incarnation = incarnation;
	link->rdsx_peer = incarnation != MOCK_PLAIN;
	rdsx_link_queue_req(link);
	MOCK_AWAIT(test, try_wait_for_completion(&req->answered));
	return req;
}

/* The functions of peer.c work on this link from now on. */
void mock_use(struct kunit *test, struct mock_req *req)
{
	KUNIT_ASSERT_TRUE(test, req->accepted);
	KUNIT_ASSERT_FALSE(test, READ_ONCE(req->stopped));
	mock_of(test)->link = req->link;
}

/*
 * Uses @req, after a whole run of the work item that began after this call. So what the core has
 * not done by then, it does not mean to do. A run may be under way, and another follows it.
 */
void mock_settle(struct kunit *test, struct mock_req *req)
{
	int run, services;

	for (run = 0; run < 3; run++) {
		mock_use(test, req);
		services = atomic_read(&req->services);
		rdsx_link_wake(req->link);
		MOCK_AWAIT(test, atomic_read_acquire(&req->services) != services);
	}
}

/* A request of an rdsx peer that must be accepted. Its link is used from now on. */
struct mock_req *mock_accepted(struct kunit *test, bool join)
{
	struct mock_req *req = mock_request(test, join, MOCK_RDSX);

	mock_settle(test, req);
	return req;
}

/* Sends the control frames that are due. Return: whether @control has ever been among them. */
bool mock_has_sent(struct kunit *test, struct mock_req *req, enum rdsx_control control)
{
	enum rdsx_control type;
	u64 seq;

	mock_settle(test, req);
	while ((type = mock_next_control(test, &seq))) {
		req->sent |= BIT(type);
		if (type == RDSX_CONTROL_TAKE)
			req->take = seq;
	}
	return req->sent & BIT(control);
}

/* A JOIN replaces the joined link, if there is one, and both ends take it. */
struct mock_req *mock_switch(struct kunit *test)
{
	struct mock_req *req = mock_accepted(test, MOCK_JOIN);

	KUNIT_ASSERT_TRUE(test, mock_has_sent(test, req, RDSX_CONTROL_TAKE));
	mock_tell(test, RDSX_CONTROL_TAKE, req->take);
	mock_settle(test, req);
	return req;
}

/* Return: why the link has ended. */
enum rdsx_reason mock_await_stop(struct kunit *test, struct mock_req *req)
{
	MOCK_AWAIT(test, READ_ONCE(req->stopped));
	return req->link->reason;
}
