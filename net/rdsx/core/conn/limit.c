// SPDX-License-Identifier: GPL-2.0
/*
 * The connect limit, which queues outgoing connection attempts.
 *
 * A host that started thousands of handshakes with one peer would see them all time out
 * together, so few run at once for each peer. A transport's pool can also limit all of its
 * attempts, and the address and route look-ups with which they begin.
 *
 * An attempt towards a dead peer keeps its place until it times out. So each user has a queue
 * for each class of attempt, and a queue takes at most half of the places that the others
 * leave. Within a queue the peers take turns, and the look-ups for one run one after another.
 */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <net/ipv6.h>

#include "conn.h"

#define RDSX_PEER_CONNECTS_MAX	32
/*
 * A token bucket bounds the rate of a queue's retries, for as long as they overlap and so keep
 * the queue in being. One that succeeds returns its token.
 */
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
	struct list_head	node;		/* on pool->ready, or empty */
	struct list_head	ready;		/* peers that wait only for a place */
	struct rdsx_connect_pool *pool;
	const struct net	*net;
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
	struct in6_addr			from;		/* 0 unless the links are joined */
	unsigned int			nr_connects;
	bool				resolving;
	bool				answered;	/* the last attempt to end succeeded */
};

/* Protects all pools, queues and peers, and each link's struct rdsx_connect_limit. */
static DEFINE_MUTEX(rdsx_limit_lock);
static DEFINE_HASHTABLE(rdsx_limit_queues, 6);
static DEFINE_HASHTABLE(rdsx_limit_peers, 10);

static unsigned int rdsx_limit_class(const struct rdsx_link *link)
{
	return (link->was_up ? RDSX_CLASS_WAS_UP : 0) | (link->retries ? RDSX_CLASS_RETRY : 0) |
	       (link->retries >= RDSX_RETRIES_MANY ? RDSX_CLASS_MANY_RETRIES : 0);
}

static struct rdsx_connect_queue *rdsx_limit_get_queue(struct rdsx_connect_pool *pool,
						       const struct rdsx_link *link)
{
	unsigned long key = (unsigned long)link->net + __kuid_val(link->uid);
	unsigned int class = rdsx_limit_class(link);
	struct rdsx_connect_queue *queue;

	hash_for_each_possible(rdsx_limit_queues, queue, hash_node, key)
		if (queue->pool == pool && net_eq(queue->net, link->net) &&
		    uid_eq(queue->uid, link->uid) && queue->class == class)
			return queue;

	queue = kzalloc(sizeof(*queue), GFP_KERNEL);
	if (!queue)
		return NULL;
	INIT_LIST_HEAD(&queue->node);
	INIT_LIST_HEAD(&queue->ready);
	queue->pool = pool;
	queue->net = link->net;
	queue->uid = link->uid;
	queue->class = class;
	hash_add(rdsx_limit_queues, &queue->hash_node, key);
	return queue;
}

static void rdsx_limit_update_queue(struct rdsx_connect_queue *queue)
{
	if (list_empty(&queue->ready))
		list_del_init(&queue->node);
	else if (list_empty(&queue->node))
		list_add_tail(&queue->node, &queue->pool->ready);

	if (!queue->nr_peers) {
		hash_del(&queue->hash_node);
		kfree(queue);
	}
}

static struct rdsx_connect_peer *rdsx_limit_get_peer(struct rdsx_connect_pool *pool,
						     const struct rdsx_link *link)
{
	struct rdsx_connect_queue *queue = rdsx_limit_get_queue(pool, link);
	const struct in6_addr *addr = &link->addrs.faddr;
	/* Two paths to one address can fail apart. */
	struct in6_addr from = link->joined ? link->addrs.laddr : (struct in6_addr) {};
	u32 hash = jhash(addr, sizeof(*addr), hash32_ptr(queue));
	struct rdsx_connect_peer *peer;

	if (!queue)
		return NULL;
	hash_for_each_possible(rdsx_limit_peers, peer, hash_node, hash)
		if (peer->queue == queue && ipv6_addr_equal(&peer->addr, addr) &&
		    ipv6_addr_equal(&peer->from, &from))
			return peer;

	peer = kzalloc(sizeof(*peer), GFP_KERNEL);
	if (!peer) {
		rdsx_limit_update_queue(queue);
		return NULL;
	}
	INIT_LIST_HEAD(&peer->node);
	INIT_LIST_HEAD(&peer->waiting);
	peer->queue = queue;
	peer->addr = *addr;
	peer->from = from;
	hash_add(rdsx_limit_peers, &peer->hash_node, hash);
	queue->nr_peers++;
	return peer;
}

/* All the connections to a peer retry a dead path for as long as it is dead. One is enough. */
static bool rdsx_limit_peer_full(const struct rdsx_connect_peer *peer)
{
	const struct rdsx_link *next = list_first_entry(&peer->waiting, typeof(*next), limit.node);
	bool dead = next->joined && peer->queue->class & RDSX_CLASS_RETRY && !peer->answered;

	return peer->nr_connects >= (dead ? 1 : RDSX_PEER_CONNECTS_MAX);
}

/* This must follow each change to @peer. It frees the peer and its queue once they are unused. */
static void rdsx_limit_update_peer(struct rdsx_connect_peer *peer)
{
	struct rdsx_connect_queue *queue = peer->queue;

	if (list_empty(&peer->waiting) || peer->resolving || rdsx_limit_peer_full(peer))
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
	rdsx_limit_update_queue(queue);
}

/*
 * Nothing tells a dead peer from a live one before its first attempt. So first attempts start
 * from both ends of the queue in turn, and one that follows a crowd need not wait for all of it.
 */
static struct rdsx_link *rdsx_limit_next(struct rdsx_connect_queue *queue)
{
	struct list_head *node = queue->newest_next ? queue->ready.prev : queue->ready.next;
	struct rdsx_connect_peer *peer = list_entry(node, struct rdsx_connect_peer, node);

	return list_first_entry(&peer->waiting, struct rdsx_link, limit.node);
}

/* If the bucket is empty, @link is woken when it has a token again, and then runs the queues. */
static bool rdsx_limit_take_token(struct rdsx_connect_queue *queue, struct rdsx_link *link)
{
	u64 now = get_jiffies_64(), full = now - (RDSX_RETRY_BURST - 1) * RDSX_RETRY_INTERVAL;

	if (queue->next_token > now) {
		rdsx_link_wake_at(link, queue->next_token);
		return false;
	}
	queue->next_token = max(queue->next_token, full) + RDSX_RETRY_INTERVAL;
	return true;
}

/* Return: whether one of the queue's attempts has started. */
static bool rdsx_limit_grant(struct rdsx_connect_queue *queue)
{
	struct rdsx_link *link = rdsx_limit_next(queue);
	struct rdsx_connect_peer *peer = link->limit.peer;
	struct rdsx_connect_pool *pool = queue->pool;

	if (queue->nr_lookups >= pool->max_lookups - pool->nr_lookups ||
	    queue->nr_connects >= pool->max_connects - pool->nr_connects)
		return false;
	if (!(queue->class & RDSX_CLASS_RETRY))
		queue->newest_next = !queue->newest_next;
	else if (pool->pace_retries && !rdsx_limit_take_token(queue, link))
		return false;

	list_del(&link->limit.node);
	link->limit.resolving = true;
	WRITE_ONCE(link->limit.granted_at, jiffies);
	/* Publishes the time. Pairs with the acquire in rdsx_link_overdue(). */
	smp_store_release(&link->limit.connecting, true);
	peer->resolving = true;
	peer->nr_connects++;
	queue->nr_lookups++;
	queue->nr_connects++;
	pool->nr_connects++;
	WRITE_ONCE(pool->nr_lookups, pool->nr_lookups + 1);
	rdsx_limit_update_peer(peer);
	rdsx_link_wake(link);
	return true;
}

/* The queues take turns, until none can start an attempt. */
static void rdsx_limit_run_queues(struct rdsx_connect_pool *pool)
{
	struct rdsx_connect_queue *queue;
	LIST_HEAD(blocked);

	lockdep_assert_held(&rdsx_limit_lock);
	while (!list_empty(&pool->ready)) {
		queue = list_first_entry(&pool->ready, struct rdsx_connect_queue, node);
		list_move_tail(&queue->node, &pool->ready);
		if (!rdsx_limit_grant(queue))
			list_move_tail(&queue->node, &blocked);
	}
	list_splice(&blocked, &pool->ready);
}

static void rdsx_limit_end_lookup(struct rdsx_connect_limit *limit)
{
	if (!limit->resolving)
		return;
	limit->resolving = false;
	limit->peer->resolving = false;
	limit->peer->queue->nr_lookups--;
	WRITE_ONCE(limit->pool->nr_lookups, limit->pool->nr_lookups - 1);
}

static void rdsx_limit_end_connect(struct rdsx_link *link)
{
	struct rdsx_connect_peer *peer = link->limit.peer;
	struct rdsx_connect_queue *queue = peer->queue;

	rdsx_limit_end_lookup(&link->limit);
	link->limit.connecting = false;
	peer->nr_connects--;
	queue->nr_connects--;
	queue->pool->nr_connects--;

	peer->answered = link->up || READ_ONCE(link->reason) == RDSX_REASON_SUPERSEDED;
	if (peer->answered && queue->class & RDSX_CLASS_RETRY)
		queue->next_token -= RDSX_RETRY_INTERVAL;
}

/*
 * Queues an outgoing link, which is woken when it may start. This and the functions below
 * belong to the connection's work item.
 *
 * Return: 1 if the link has to wait, 0, or -ENOMEM.
 */
int rdsx_link_limit_acquire(struct rdsx_link *link, struct rdsx_connect_pool *pool)
{
	struct rdsx_connect_peer *peer;
	int ret = -ENOMEM;

	mutex_lock(&rdsx_limit_lock);
	peer = rdsx_limit_get_peer(pool, link);
	if (peer) {
		link->limit.pool = pool;
		link->limit.peer = peer;
		list_add_tail(&link->limit.node, &peer->waiting);
		rdsx_limit_update_peer(peer);
		rdsx_limit_run_queues(pool);
		ret = !link->limit.connecting;
	}
	mutex_unlock(&rdsx_limit_lock);
	return ret;
}
EXPORT_SYMBOL_GPL(rdsx_link_limit_acquire);

/* Return: whether a queued link may start. It may have been woken only for a token. */
bool rdsx_link_limit_granted(struct rdsx_link *link)
{
	bool granted;

	mutex_lock(&rdsx_limit_lock);
	if (!link->limit.connecting)
		rdsx_limit_run_queues(link->limit.pool);
	granted = link->limit.connecting;
	mutex_unlock(&rdsx_limit_lock);
	return granted;
}
EXPORT_SYMBOL_GPL(rdsx_link_limit_granted);

/* Return: whether an attempt has run for @timeout, not counting the queue. It is woken for that. */
bool rdsx_link_overdue(struct rdsx_link *link, unsigned long timeout)
{
	unsigned long when;

	/* Pairs with the release in rdsx_limit_grant(). */
	if (!smp_load_acquire(&link->limit.connecting))
		return false;
	when = READ_ONCE(link->limit.granted_at) + timeout;
	if (time_after_eq(jiffies, when))
		return true;
	rdsx_link_wake_at(link, when);
	return false;
}

/* Ends the link's look-up. The link still counts as an attempt. */
void rdsx_link_limit_resolved(struct rdsx_link *link)
{
	mutex_lock(&rdsx_limit_lock);
	rdsx_limit_end_lookup(&link->limit);
	rdsx_limit_update_peer(link->limit.peer);
	rdsx_limit_run_queues(link->limit.pool);
	mutex_unlock(&rdsx_limit_lock);
}
EXPORT_SYMBOL_GPL(rdsx_link_limit_resolved);

/* Ends the link's attempt, or takes it out of its queue. The link need not be in the limit. */
void rdsx_link_limit_release(struct rdsx_link *link)
{
	struct rdsx_connect_peer *peer = link->limit.peer;

	if (!peer)
		return;
	mutex_lock(&rdsx_limit_lock);
	if (link->limit.connecting)
		rdsx_limit_end_connect(link);
	else
		list_del(&link->limit.node);
	link->limit.peer = NULL;
	rdsx_limit_update_peer(peer);
	rdsx_limit_run_queues(link->limit.pool);
	mutex_unlock(&rdsx_limit_lock);
}
EXPORT_SYMBOL_GPL(rdsx_link_limit_release);
