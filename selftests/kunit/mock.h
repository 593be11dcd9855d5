/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the cases share: a transport without a wire, whose peer each case plays,
 * and kernel sockets on it. All that a case takes is released when it ends.
 */
#ifndef _RDSX_MOCK_H
#define _RDSX_MOCK_H

#include <kunit/test.h>
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/net.h>
#include <linux/semaphore.h>
#include <linux/sizes.h>
#include <net/rdsx/transport.h>

/* The port of mock_sock(), and the one that the peer sends from. */
#define MOCK_PORT	4000
#define MOCK_PEER_PORT	5000
#define MOCK_LEN_MAX	SZ_64K
/* The size of an RDMA operation from mock_queue_op(). */
#define MOCK_OP_BYTES	8

/* The peer's incarnation: none for a plain peer. */
#define MOCK_PLAIN	0
#define MOCK_RDSX	0x1111
#define MOCK_RESTARTED	0x2222

/* The kind of a request. */
#define MOCK_ORDINARY	false
#define MOCK_JOIN	true

#define MOCK_REQS_MAX	16

enum mock_key { MOCK_NO_KEY, MOCK_KEY_A, MOCK_KEY_B, MOCK_KEY_C };

/**
 * struct mock_req - a request of the peer, and what became of its link: see request.c
 * @link: valid from acceptance until mock_let_close(), even after it has failed
 * @answered: the core has accepted or rejected the request
 * @accepted: it has opened the link
 * @stopped: it has called ->stop(), so ->close() waits for @may_close
 * @may_close: see mock_let_close()
 * @services: calls of ->service()
 * @sent: a bit for each type of control frame that the link has sent
 * @take: the number of its TAKE
 */
struct mock_req {
	struct rdsx_link	*link;
	struct completion	answered;
	bool			accepted;
	bool			stopped;
	struct completion	may_close;
	atomic_t		services;
	unsigned long		sent;
	u64			take;
};

/**
 * struct mock - the state of one case
 * @trans: the transport
 * @registered: the core has @trans
 * @tuple: addresses that no other case has used, since connections outlive cases
 * @incarnation: what the peer announces to the next link
 * @features: those of the next link, if its peer is rdsx
 * @answers: the peer accepts our connects; otherwise they stay in their handshake
 * @heard: a request finds @link just heard, however late it comes; otherwise silent for a second
 * @link: the link that is up, or NULL
 * @running: the case holds this except while it waits, and ->close() takes it. So @link
 *	outlasts a call that fails it. A mutex will not do, as another thread ends the case.
 * @ups: how many links have come up
 * @open_ms: how long ->open() goes on after its link is up
 * @reason: why the last of them ended
 * @rejected: why the last request that never came up has ended
 * @services: calls of ->service() on a link that is up
 * @kicks: calls of ->transmit()
 * @saw_map_due: what the last ->service() found
 * @sock: bound to MOCK_PORT
 * @bytes: random; a payload is the start of them, so its length tells it apart
 * @scratch: for copies of payloads
 * @reqs: those of request.c, which must last as long as @trans
 * @nr_reqs: how many of them are used
 * @connects: our own attempts to connect, which only request.c counts
 */
struct mock {
	struct rdsx_transport	trans;
	bool			registered;
	struct rdsx_tuple	tuple;
	u64			incarnation;
	u32			features;
	bool			answers;
	bool			heard;
	struct rdsx_link	*link;
	struct semaphore	running;
	atomic_t		ups;
	unsigned int		open_ms;
	enum rdsx_reason	reason;
	enum rdsx_reason	rejected;
	atomic_t		services;
	atomic_t		kicks;
	bool			saw_map_due;
	struct socket		*sock;
	u8			*bytes;
	u8			*scratch;
	struct mock_req		reqs[MOCK_REQS_MAX];
	unsigned int		nr_reqs;
	atomic_t		connects;
};

static inline struct mock *mock_of(struct kunit *test)
{
	return test->priv;
}

static inline struct socket *mock_sock(struct kunit *test)
{
	return mock_of(test)->sock;
}

static inline struct mock *mock_from(struct rdsx_transport *trans)
{
	return container_of(trans, struct mock, trans);
}

/* Ends the case unless @condition comes true. It may have side effects. */
#define MOCK_AWAIT(test, condition) do {					\
	unsigned long __end = jiffies + 10 * HZ;				\
	struct kunit *__test = (test);						\
	bool __met;								\
										\
	while (!(__met = (condition)) && time_before(jiffies, __end))		\
		mock_sleep(__test, 2);						\
	KUNIT_ASSERT_TRUE_MSG(__test, __met, "timed out");			\
} while (0)

/* keys.c */
u64 mock_fingerprint(struct kunit *test, enum mock_key key);
void mock_set_keys(struct kunit *test, enum mock_key first, enum mock_key second);

/* mock.c */
int mock_init(struct kunit *test);
void mock_sleep(struct kunit *test, unsigned int ms);
void mock_register(struct kunit *test);
void mock_unregister(struct kunit *test);
struct rdsx_link *mock_link(struct kunit *test);
void mock_connect(struct kunit *test, u64 incarnation);
void mock_await_link(struct kunit *test, int ups);
enum rdsx_reason mock_await_close(struct kunit *test);

/* peer.c */
struct rdsx_dgram *mock_keep(struct kunit *test, struct rdsx_dgram *dgram);
void mock_let_go(struct kunit *test, struct rdsx_dgram *dgram);
struct rdsx_dgram *mock_try_take(struct kunit *test);
struct rdsx_dgram *mock_take(struct kunit *test, u32 len);
struct rdsx_dgram *mock_try_begin_ops(struct kunit *test);
void mock_end_ops(struct kunit *test, struct rdsx_dgram *dgram);
enum rdsx_control mock_next_control(struct kunit *test, u64 *seq);
void mock_congest(struct kunit *test, u16 port);
void mock_tell(struct kunit *test, enum rdsx_control control, u64 seq);
void mock_rnr(struct kunit *test, u64 seq);
bool mock_ack_required(struct kunit *test);
bool mock_probe_due(struct kunit *test);
bool mock_all_acked(struct kunit *test);
bool mock_control(struct kunit *test, enum rdsx_frame_kind kind, u8 control, u8 hints);
void mock_ack(struct kunit *test, u64 seq);
struct rdsx_dgram *mock_arrival(struct kunit *test, const struct rdsx_dgram_hdr *hdr, u32 offset,
				struct list_head *dgrams);
u64 mock_rx(struct kunit *test, struct list_head *dgrams);
u64 mock_deliver(struct kunit *test, u16 port, u64 seq, u32 len, u8 flags);

/* Whether the queue still has a reference, besides that of mock_take(). */
static inline bool queued(const struct rdsx_dgram *dgram)
{
	return refcount_read(&dgram->ref) > 1;
}

/* request.c */
int mock_init_requests(struct kunit *test);
struct rdsx_join mock_own_join(struct kunit *test);
struct mock_req *mock_request(struct kunit *test, bool join, u64 incarnation);
struct mock_req *mock_accepted(struct kunit *test, bool join);
struct mock_req *mock_switch(struct kunit *test);
void mock_use(struct kunit *test, struct mock_req *req);
void mock_settle(struct kunit *test, struct mock_req *req);
bool mock_has_sent(struct kunit *test, struct mock_req *req, enum rdsx_control control);
enum rdsx_reason mock_await_stop(struct kunit *test, struct mock_req *req);
void mock_let_close(struct mock_req *req);

/* setting.c */
void mock_set(struct kunit *test, const char *name, unsigned long value);

/* socket.c */
struct socket *mock_bind(struct kunit *test, u16 port);
void mock_close(struct kunit *test, struct socket *sock);
void mock_limit(struct kunit *test, struct socket *sock, int option, int bytes);
int mock_sendmsg(struct kunit *test, struct socket *sock, u16 port, u32 len, void *control,
		 size_t control_len);
int mock_send(struct kunit *test, struct socket *sock, u16 port, u32 len);
void mock_queue(struct kunit *test, u32 len);
void mock_queue_op(struct kunit *test, u16 port, u32 len, u64 flags);
void mock_cancel(struct kunit *test, struct socket *sock, u16 port);
int mock_recv(struct kunit *test, struct socket *sock);

#endif
