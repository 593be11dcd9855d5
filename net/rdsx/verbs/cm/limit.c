// SPDX-License-Identifier: GPL-2.0
/*
 * The connect limit, which queues outgoing connection attempts.
 *
 * Few address and route look-ups run at once, so that a cluster whose hosts all reconnect
 * together floods neither its subnet manager nor the neighbour table. A wider limit covers
 * whole attempts, since each holds a QP.
 *
 * An attempt towards a dead peer keeps its place until it times out. So each user has a queue
 * for each class of attempt, and a queue takes at most half of the places that the others
 * leave. Within a queue the peers take turns. The look-ups for one peer run one after another,
 * and few of its attempts at once, however many connections it has.
 */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <net/ipv6.h>

#include "cm.h"

#define RDSX_LOOKUPS_MAX	64
#define RDSX_CONNECTS_MAX	512
#define RDSX_PEER_CONNECTS_MAX	32
/* A token bucket bounds the rate of each queue's retries. One that succeeds returns its token. */
#define RDSX_RETRY_INTERVAL	DIV_ROUND_UP(HZ, 50)
#define RDSX_RETRY_BURST	32
/* After this many failures, a connection's retries queue apart from those of a brief outage. */
#define RDSX_RETRIES_MANY	16

/* The class of an attempt is a set of these bits. */
#define RDSX_CLASS_WAS_UP	BIT(0)
#define RDSX_CLASS_RETRY	BIT(1)
#define RDSX_CLASS_MANY_RETRIES	BIT(2)

/* The attempts of one user and class. The queue exists while it has peers. */
struct rdsx_connect_queue {
	struct hlist_node	hash_node;
	struct list_head	node;		/* on rdsx_limit_ready, or empty */
	struct list_head	ready;		/* peers that wait only for a place */
	kuid_t			uid;
	unsigned int		class;
	unsigned int		nr_peers;
	unsigned int		nr_lookups;
	unsigned int		nr_connects;
	u64			next_token;	/* in jiffies */
	bool			newest_next;
};

/* A queue's attempts towards one address. The peer exists while one of them waits or runs. */
struct rdsx_connect_peer {
	struct hlist_node		hash_node;
	struct list_head		node;		/* on queue->ready, or empty */
	struct list_head		waiting;	/* links */
	struct rdsx_connect_queue	*queue;
	struct in6_addr			addr;
	unsigned int			nr_connects;
	bool				resolving;
	bool				answered;	/* the last attempt to end succeeded */
};

/* Protects all queues and peers, and each link's struct rdsx_connect_limit. */
static DEFINE_MUTEX(rdsx_limit_lock);
static DEFINE_HASHTABLE(rdsx_limit_queues, 6);
static DEFINE_HASHTABLE(rdsx_limit_peers, 10);
static LIST_HEAD(rdsx_limit_ready);
static unsigned int rdsx_nr_lookups, rdsx_nr_connects;

static unsigned int rdsx_verbs_limit_class(const struct rdsx_link *link)
{
	return (link->was_up ? RDSX_CLASS_WAS_UP : 0) | (link->retries ? RDSX_CLASS_RETRY : 0) |
	       (link->retries >= RDSX_RETRIES_MANY ? RDSX_CLASS_MANY_RETRIES : 0);
}

static struct rdsx_connect_queue *rdsx_verbs_limit_get_queue(const struct rdsx_link *link)
{
	unsigned int class = rdsx_verbs_limit_class(link);
	struct rdsx_connect_queue *queue;

	hash_for_each_possible(rdsx_limit_queues, queue, hash_node, __kuid_val(link->uid))
		if (uid_eq(queue->uid, link->uid) && queue->class == class)
			return queue;

	queue = kzalloc(sizeof(*queue), GFP_KERNEL);
	if (!queue)
		return NULL;
	INIT_LIST_HEAD(&queue->node);
	INIT_LIST_HEAD(&queue->ready);
	queue->uid = link->uid;
	queue->class = class;
	hash_add(rdsx_limit_queues, &queue->hash_node, __kuid_val(link->uid));
	return queue;
}

static void rdsx_verbs_limit_update_queue(struct rdsx_connect_queue *queue)
{
	if (list_empty(&queue->ready))
		list_del_init(&queue->node);
	else if (list_empty(&queue->node))
		list_add_tail(&queue->node, &rdsx_limit_ready);

	if (!queue->nr_peers) {
		hash_del(&queue->hash_node);
		kfree(queue);
	}
}

static struct rdsx_connect_peer *rdsx_verbs_limit_get_peer(const struct rdsx_link *link)
{
	struct rdsx_connect_queue *queue = rdsx_verbs_limit_get_queue(link);
	const struct in6_addr *addr = &link->tuple.faddr;
	u32 hash = jhash(addr, sizeof(*addr), hash32_ptr(queue));
	struct rdsx_connect_peer *peer;

	if (!queue)
		return NULL;
	hash_for_each_possible(rdsx_limit_peers, peer, hash_node, hash)
		if (peer->queue == queue && ipv6_addr_equal(&peer->addr, addr))
			return peer;

	peer = kzalloc(sizeof(*peer), GFP_KERNEL);
	if (!peer) {
		rdsx_verbs_limit_update_queue(queue);
		return NULL;
	}
	INIT_LIST_HEAD(&peer->node);
	INIT_LIST_HEAD(&peer->waiting);
	peer->queue = queue;
	peer->addr = *addr;
	hash_add(rdsx_limit_peers, &peer->hash_node, hash);
	queue->nr_peers++;
	return peer;
}

/* This must follow each change to @peer. It frees the peer and its queue once they are unused. */
static void rdsx_verbs_limit_update_peer(struct rdsx_connect_peer *peer)
{
	struct rdsx_connect_queue *queue = peer->queue;

	if (list_empty(&peer->waiting) || peer->resolving ||
	    peer->nr_connects == RDSX_PEER_CONNECTS_MAX)
		list_del_init(&peer->node);
	else if (peer->answered)
		/* A live peer's connections must not each wait for a round of dead peers. */
		list_move(&peer->node, &queue->ready);
	else if (list_empty(&peer->node))
		list_add_tail(&peer->node, &queue->ready);

	if (list_empty(&peer->waiting) && !peer->nr_connects) {
		hash_del(&peer->hash_node);
		kfree(peer);
		queue->nr_peers--;
	}
	rdsx_verbs_limit_update_queue(queue);
}

/*
 * Nothing tells a dead peer from a live one before its first attempt. So first attempts start
 * from both ends of the queue in turn, and one that follows a crowd need not wait for all of it.
 */
static struct rdsx_verbs_link *rdsx_verbs_limit_next(struct rdsx_connect_queue *queue)
{
	struct list_head *node = queue->newest_next ? queue->ready.prev : queue->ready.next;
	struct rdsx_connect_peer *peer = list_entry(node, struct rdsx_connect_peer, node);

	return list_first_entry(&peer->waiting, struct rdsx_verbs_link, limit.node);
}

/* If the bucket is empty, @vl is woken when it has a token again, and then runs the queues. */
static bool rdsx_verbs_limit_take_token(struct rdsx_connect_queue *queue,
					struct rdsx_verbs_link *vl)
{
	u64 now = get_jiffies_64(), full = now - (RDSX_RETRY_BURST - 1) * RDSX_RETRY_INTERVAL;

	if (queue->next_token > now) {
		rdsx_link_wake_at(&vl->link, queue->next_token);
		return false;
	}
	queue->next_token = max(queue->next_token, full) + RDSX_RETRY_INTERVAL;
	return true;
}

/* Return: whether one of the queue's attempts has started. */
static bool rdsx_verbs_limit_grant(struct rdsx_connect_queue *queue)
{
	struct rdsx_verbs_link *vl = rdsx_verbs_limit_next(queue);
	struct rdsx_connect_peer *peer = vl->limit.peer;

	if (queue->nr_lookups >= RDSX_LOOKUPS_MAX - rdsx_nr_lookups ||
	    queue->nr_connects >= RDSX_CONNECTS_MAX - rdsx_nr_connects)
		return false;
	if (!(queue->class & RDSX_CLASS_RETRY))
		queue->newest_next = !queue->newest_next;
	else if (!rdsx_verbs_limit_take_token(queue, vl))
		return false;

	list_del(&vl->limit.node);
	vl->limit.resolving = true;
	vl->limit.connecting = true;
	peer->resolving = true;
	peer->nr_connects++;
	queue->nr_lookups++;
	queue->nr_connects++;
	rdsx_nr_connects++;
	rdsx_verbs_hook_lookups(++rdsx_nr_lookups);
	rdsx_verbs_limit_update_peer(peer);

	set_bit(RDSX_EVENT_MAY_CONNECT, &vl->events);
	rdsx_link_wake(&vl->link);
	return true;
}

/* The queues take turns, until none can start an attempt. */
static void rdsx_verbs_limit_run_queues(void)
{
	struct rdsx_connect_queue *queue;
	LIST_HEAD(blocked);

	lockdep_assert_held(&rdsx_limit_lock);
	while (!list_empty(&rdsx_limit_ready)) {
		queue = list_first_entry(&rdsx_limit_ready, struct rdsx_connect_queue, node);
		list_move_tail(&queue->node, &rdsx_limit_ready);
		if (!rdsx_verbs_limit_grant(queue))
			list_move_tail(&queue->node, &blocked);
	}
	list_splice(&blocked, &rdsx_limit_ready);
}

static void rdsx_verbs_limit_end_lookup(struct rdsx_connect_limit *limit)
{
	if (!limit->resolving)
		return;
	limit->resolving = false;
	limit->peer->resolving = false;
	limit->peer->queue->nr_lookups--;
	rdsx_nr_lookups--;
}

static void rdsx_verbs_limit_end_connect(struct rdsx_verbs_link *vl)
{
	struct rdsx_connect_peer *peer = vl->limit.peer;
	struct rdsx_connect_queue *queue = peer->queue;

	rdsx_verbs_limit_end_lookup(&vl->limit);
	vl->limit.connecting = false;
	peer->nr_connects--;
	queue->nr_connects--;
	rdsx_nr_connects--;

	peer->answered = vl->link.up || READ_ONCE(vl->link.reason) == RDSX_REASON_SUPERSEDED;
	if (peer->answered && queue->class & RDSX_CLASS_RETRY)
		queue->next_token -= RDSX_RETRY_INTERVAL;
}

/*
 * The link gets RDSX_EVENT_MAY_CONNECT when it may start, which can be at once.
 * Return: 0 or -ENOMEM.
 */
int rdsx_verbs_limit_acquire(struct rdsx_verbs_link *vl)
{
	struct rdsx_connect_peer *peer;

	mutex_lock(&rdsx_limit_lock);
	peer = rdsx_verbs_limit_get_peer(&vl->link);
	if (peer) {
		vl->limit.peer = peer;
		list_add_tail(&vl->limit.node, &peer->waiting);
		rdsx_verbs_limit_update_peer(peer);
		rdsx_verbs_limit_run_queues();
		if (!vl->limit.connecting)
			rdsx_verbs_count(vl, CONNECT_WAITED);
	}
	mutex_unlock(&rdsx_limit_lock);
	return peer ? 0 : -ENOMEM;
}

/* The work item calls this for a queued link, which may have been woken for a token. */
bool rdsx_verbs_limit_may_connect(struct rdsx_verbs_link *vl)
{
	if (!test_bit(RDSX_EVENT_MAY_CONNECT, &vl->events)) {
		mutex_lock(&rdsx_limit_lock);
		rdsx_verbs_limit_run_queues();
		mutex_unlock(&rdsx_limit_lock);
	}
	return test_bit(RDSX_EVENT_MAY_CONNECT, &vl->events);
}

/* Ends the link's look-up. The link still counts against RDSX_CONNECTS_MAX. */
void rdsx_verbs_limit_resolved(struct rdsx_verbs_link *vl)
{
	mutex_lock(&rdsx_limit_lock);
	rdsx_verbs_limit_end_lookup(&vl->limit);
	rdsx_verbs_limit_update_peer(vl->limit.peer);
	rdsx_verbs_limit_run_queues();
	mutex_unlock(&rdsx_limit_lock);
}

/* Takes the link out of both limits, or out of its queue. The link need not be in either. */
void rdsx_verbs_limit_release(struct rdsx_verbs_link *vl)
{
	struct rdsx_connect_peer *peer = vl->limit.peer;

	if (!peer)
		return;
	mutex_lock(&rdsx_limit_lock);
	if (vl->limit.connecting)
		rdsx_verbs_limit_end_connect(vl);
	else
		list_del(&vl->limit.node);
	vl->limit.peer = NULL;
	rdsx_verbs_limit_update_peer(peer);
	rdsx_verbs_limit_run_queues();
	mutex_unlock(&rdsx_limit_lock);
}
