// SPDX-License-Identifier: GPL-2.0
/*
 * Turning accepted sockets into connection requests.
 *
 * Anybody can connect to the port, so an accepted socket stays pending here until its first
 * header shows that the client speaks RDS, or until it has proved a key. Until then the socket
 * belongs to no RDS connection, and can disturb none.
 *
 * A peer opens one stream at a time for a tuple. So the newest socket of each tuple counts
 * against a wide limit, and the others against a narrow one. However often a stranger
 * connects from one address, it takes no place from the peers at other addresses.
 */
#include <linux/jhash.h>

#include "listen.h"

#define RDSX_TCP_SUPERSEDED_MAX		128
/* A busy peer may be slow to send its first header, and gives up by itself after this time. */
#define RDSX_TCP_PENDING_TIMEOUT	(5 * HZ)
/* An older rdsx sends nothing in its connect-back request. Others send or close at once. */
#define RDSX_TCP_CONNECT_BACK_TIMEOUT	(HZ / 5)

/* An accepted socket that has not sent its first header yet, or is proving a key. */
struct rdsx_tcp_pending {
	struct rdsx_tcp_watch		watch;
	struct rdsx_tuple		tuple;
	struct rdsx_session		session;
	unsigned long			deadline;
	bool				brief;		/* silence is a connect-back request */
	struct rdsx_tcp_pending_list	*list;		/* the one that has @node */
	struct list_head		node;
	struct list_head		timeout_node;
	struct hlist_node		tuple_node;
	struct list_head		woken_node;	/* under the listener's lock */
};

/* Callable from any context. A @delay does not postpone a run that is due sooner. */
void rdsx_tcp_listener_wake(struct rdsx_tcp_listener *listener, unsigned long delay)
{
	unsigned long flags;

	spin_lock_irqsave(&listener->lock, flags);
	if (!listener->closing && delay)
		queue_delayed_work(system_dfl_wq, &listener->work, delay);
	else if (!listener->closing)
		mod_delayed_work(system_dfl_wq, &listener->work, 0);
	spin_unlock_irqrestore(&listener->lock, flags);
}

/* This uses the wait queue, because accepted sockets would inherit a listener's callbacks. */
void rdsx_tcp_watch_start(struct rdsx_tcp_watch *watch, struct socket *sock,
			  wait_queue_func_t event, struct rdsx_tcp_listener *listener)
{
	WRITE_ONCE(watch->sock, sock);
	init_waitqueue_func_entry(&watch->wait, event);
	watch->wait.private = listener;
	add_wait_queue(&sock->wq.wait, &watch->wait);
	/*
	 * TCP queues data or a new connection, and then looks for waiters. We add the
	 * waiter, and then look at the socket. Without a barrier on both sides each could
	 * miss the other, and the event would be lost. Pairs with the barrier in
	 * skwq_has_sleeper().
	 */
	smp_mb();
}

struct socket *rdsx_tcp_watch_stop(struct rdsx_tcp_watch *watch)
{
	remove_wait_queue(&watch->sock->wq.wait, &watch->wait);
	return watch->sock;
}

/* Passes a connection request to the core, unless @link is an error. Consumes @sock. */
static void rdsx_tcp_queue_req(struct rdsx_link *link, struct socket *sock)
{
	if (IS_ERR(link)) {
		rdsx_tcp_sock_abort(sock);
		return;
	}
	link->connect_back = !link->joined && rdsx_tcp_we_connect(&link->tuple);
	if (link->connect_back) {
		rdsx_tcp_count(CUES_RECEIVED);
		rdsx_tcp_sock_abort(sock);
		link->rdsx_peer = false;
	} else {
		rdsx_tcp_link(link)->sock = sock;
	}
	rdsx_link_queue_req(link);
}

static void rdsx_tcp_drop_invalid(struct socket *sock)
{
	rdsx_tcp_count(STRANGERS_DROPPED);
	rdsx_tcp_sock_abort(sock);
}

/*
 * Behind NAT, neither host ever accepts the other's stream, and each may reconnect for as
 * long as it runs. So the warning is limited to one a minute.
 */
static void rdsx_tcp_refuse_nat(const struct rdsx_tuple *tuple, struct socket *sock, bool send_role)
{
	static struct ratelimit_state limit =
		RATELIMIT_STATE_INIT_FLAGS(limit, 60 * HZ, 1, RATELIMIT_MSG_ON_RELEASE);

	rdsx_tcp_count(NAT_REFUSED);
	if (__ratelimit(&limit))
		pr_warn("refused %pI6c: addresses are translated (NAT), where RDS does not work\n",
			&tuple->faddr);
	if (send_role)
		rdsx_tcp_sock_send_role(sock, RDSX_TCP_ROLE_NAT);
	rdsx_tcp_sock_abort(sock);
}

/* Consumes @sock. @hello is NULL if the client has not sent a valid RDS header. */
static void rdsx_tcp_dispatch(struct rdsx_tcp_listener *listener, const struct rdsx_tuple *tuple,
			      struct socket *sock, const struct rdsx_tcp_hello *hello)
{
	bool we_connect = rdsx_tcp_we_connect(tuple);
	struct rdsx_link *link;

	if (hello &&
	    hello->role == (we_connect ? RDSX_TCP_ROLE_DATA : RDSX_TCP_ROLE_CONNECT_BACK)) {
		rdsx_tcp_refuse_nat(tuple, sock, hello->extended);
	} else if (we_connect || (hello && hello->role == RDSX_TCP_ROLE_DATA)) {
		link = rdsx_link_incoming(listener->trans, listener->net, tuple);
		if (!IS_ERR(link))
			link->rdsx_peer = hello && hello->revision;
		rdsx_tcp_queue_req(link, sock);
	} else {
		rdsx_tcp_drop_invalid(sock);
	}
}

/*
 * Consumes @sock. @err is that of reading @join. Without the test of the port, any user of a peer
 * host could take over that host's connections on RDMA.
 */
static void rdsx_tcp_dispatch_join(struct rdsx_tcp_listener *listener,
				   const struct rdsx_tuple *tuple, struct socket *sock,
				   const struct rdsx_join *join, int err)
{
	struct rdsx_link *link = ERR_PTR(-EACCES);

	if (err == -EPROTO)
		rdsx_join_refuse(listener->net, tuple, "it is malformed");
	else if (err)
		rdsx_tcp_count(STRANGERS_DROPPED);
	else if (ntohs(inet_sk(sock->sk)->inet_dport) >= PROT_SOCK)
		rdsx_join_refuse(listener->net, tuple, "any user can bind its port");
	else
		link = rdsx_link_incoming_join(listener->trans, listener->net, tuple, join);
	rdsx_tcp_queue_req(link, sock);
}

/* What a pending socket has sent. @err is that of reading the member that applies. */
struct rdsx_tcp_opening {
	bool				keyed;
	int				err;
	struct rdsx_confirmation	confirmation;
	struct rdsx_tcp_hello		hello;
	struct rdsx_join		join;
};

static void rdsx_tcp_pending_read(struct rdsx_tcp_listener *listener,
				  struct rdsx_tcp_pending *pending,
				  struct rdsx_tcp_opening *opening)
{
	struct rdsx_call call = { listener->net, RDS_TRANS_TCP, &pending->tuple };
	struct socket *sock = pending->watch.sock;
	int err = rdsx_tcp_key_accept(&call, sock, &pending->session, &opening->confirmation);

	opening->keyed = err != -ENODATA && err != -ENOMSG;
	if (err == -ENOMSG)
		err = listener->joins ? rdsx_tcp_sock_read_join(sock, &opening->join) :
					rdsx_tcp_sock_peek(sock, &opening->hello);
	opening->err = err == -ENODATA ? -EAGAIN : err;
}

/* Consumes the socket of @pending. */
static void rdsx_tcp_pending_dispatch(struct rdsx_tcp_listener *listener,
				      struct rdsx_tcp_pending *pending,
				      const struct rdsx_tcp_opening *opening)
{
	const struct rdsx_tcp_hello *hello = opening->err ? NULL : &opening->hello;
	struct rdsx_call call = { listener->net, RDS_TRANS_TCP, &pending->tuple };
	struct socket *sock = pending->watch.sock;

	if (opening->keyed && opening->err) {
		rdsx_tcp_drop_invalid(sock);
	} else if (opening->keyed) {
		rdsx_tcp_queue_req(rdsx_link_incoming_keyed(listener->trans, call.net, call.addrs,
							    &pending->session,
							    &opening->confirmation), sock);
	} else if (!rdsx_key_admit_without(&call)) {
		/* An older peer would take this role for a violation, if it waits for a hello. */
		if (hello &&
		    (listener->joins || hello->role || hello->features & RDSX_FEATURE_CLOSE))
			rdsx_tcp_sock_send_role(sock, RDSX_TCP_ROLE_KEY_NEEDED);
		rdsx_tcp_drop_invalid(sock);
	} else if (listener->joins) {
		rdsx_tcp_dispatch_join(listener, call.addrs, sock, &opening->join, opening->err);
	} else {
		rdsx_tcp_dispatch(listener, call.addrs, sock, hello);
	}
}

static void rdsx_tcp_pending_link(struct rdsx_tcp_pending *pending,
				  struct rdsx_tcp_pending_list *list)
{
	pending->list = list;
	list_add_tail(&pending->node, &list->head);
	list->len++;
}

static void rdsx_tcp_pending_unlink(struct rdsx_tcp_pending *pending)
{
	hash_del(&pending->tuple_node);
	list_del(&pending->node);
	pending->list->len--;
}

/* The caller has put @pending on a list of timeouts, or has initialised its node. */
static void rdsx_tcp_pending_set_timeout(struct rdsx_tcp_listener *listener,
					 struct rdsx_tcp_pending *pending, bool brief)
{
	pending->brief = brief;
	pending->deadline = jiffies +
			    (brief ? RDSX_TCP_CONNECT_BACK_TIMEOUT : RDSX_TCP_PENDING_TIMEOUT);
	list_move_tail(&pending->timeout_node, &listener->timeouts[brief]);
}

/*
 * Turns a pending socket into a connection request, or drops it. An open socket whose first
 * header has not arrived stays pending, unless this is its @last_chance.
 */
static void rdsx_tcp_validate(struct rdsx_tcp_listener *listener, struct rdsx_tcp_pending *pending,
			      bool last_chance)
{
	struct socket *sock = pending->watch.sock;
	bool open = inet_sk_state_load(sock->sk) == TCP_ESTABLISHED;
	struct rdsx_tcp_opening opening = {};

	rdsx_tcp_pending_read(listener, pending, &opening);
	if (opening.err == -EAGAIN && open && !last_chance) {
		if (opening.keyed && pending->brief)
			rdsx_tcp_pending_set_timeout(listener, pending, false);
		return;
	}
	/* The watch stops first, or a wake-up could put the socket on the list again. */
	rdsx_tcp_watch_stop(&pending->watch);
	spin_lock_irq(&listener->lock);
	list_del(&pending->woken_node);
	spin_unlock_irq(&listener->lock);

	rdsx_tcp_pending_dispatch(listener, pending, &opening);
	rdsx_tcp_pending_unlink(pending);
	list_del(&pending->timeout_node);
	kfree_sensitive(pending);
	cond_resched();
}

static void rdsx_tcp_pending_trim(struct rdsx_tcp_listener *listener,
				  struct rdsx_tcp_pending_list *list, unsigned int most)
{
	while (list->len > most)
		rdsx_tcp_validate(listener,
				  list_first_entry(&list->head, struct rdsx_tcp_pending, node),
				  true);
}

static int rdsx_tcp_pending_event(wait_queue_entry_t *wait, unsigned int mode, int sync, void *key)
{
	struct rdsx_tcp_pending *pending = container_of(wait, struct rdsx_tcp_pending, watch.wait);
	struct rdsx_tcp_listener *listener = wait->private;
	unsigned long flags;

	spin_lock_irqsave(&listener->lock, flags);
	if (list_empty(&pending->woken_node))
		list_add_tail(&pending->woken_node, &listener->woken);
	spin_unlock_irqrestore(&listener->lock, flags);
	rdsx_tcp_listener_wake(listener, 0);
	return 0;
}

/* Return: false if no RDS connection over TCP can have the socket's addresses. */
static bool rdsx_tcp_tuple_of(const struct sock *sk, struct rdsx_tuple *tuple)
{
	*tuple = (struct rdsx_tuple) {};
	ipv6_addr_set_v4mapped(sk->sk_rcv_saddr, &tuple->laddr);
	ipv6_addr_set_v4mapped(sk->sk_daddr, &tuple->faddr);
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6) {
		tuple->laddr = sk->sk_v6_rcv_saddr;
		tuple->faddr = sk->sk_v6_daddr;
	}
#endif
	if ((ipv6_addr_type(&tuple->laddr) | ipv6_addr_type(&tuple->faddr)) & IPV6_ADDR_LINKLOCAL)
		tuple->scope = READ_ONCE(sk->sk_bound_dev_if) ?: READ_ONCE(sk->sk_rx_dst_ifindex);

	return !ipv6_addr_equal(&tuple->laddr, &tuple->faddr) &&
	       !rdsx_addr_loopback(&tuple->laddr) && !rdsx_addr_loopback(&tuple->faddr);
}

/* Consumes @sock and @pending, whose tuple the caller has filled in. */
static void rdsx_tcp_add_pending(struct rdsx_tcp_listener *listener,
				 struct rdsx_tcp_pending *pending, struct socket *sock)
{
	const struct rdsx_tuple *tuple = &pending->tuple;
	u32 hash = jhash(tuple, offsetof(struct rdsx_tuple, tos), net_hash_mix(listener->net));
	bool brief = !listener->joins && rdsx_tcp_we_connect(tuple) &&
		     !rdsx_key_required(listener->net);
	struct rdsx_tcp_pending *older;

	hash_for_each_possible(listener->tuples, older, tuple_node, hash)
		if (rdsx_tuple_same_addrs(&older->tuple, tuple))
			break;
	if (older) {
		rdsx_tcp_pending_unlink(older);
		rdsx_tcp_pending_link(older, &listener->superseded);
		rdsx_tcp_pending_trim(listener, &listener->superseded, RDSX_TCP_SUPERSEDED_MAX);
	}

	hash_add(listener->tuples, &pending->tuple_node, hash);
	rdsx_tcp_pending_link(pending, &listener->latest);
	INIT_LIST_HEAD(&pending->timeout_node);
	rdsx_tcp_pending_set_timeout(listener, pending, brief);
	INIT_LIST_HEAD(&pending->woken_node);
	rdsx_tcp_watch_start(&pending->watch, sock, rdsx_tcp_pending_event, listener);
	/* The header may have come before the watch began. */
	rdsx_tcp_pending_event(&pending->watch.wait, 0, 0, NULL);
	rdsx_tcp_pending_trim(listener, &listener->latest, RDSX_TCP_BACKLOG);
}

/* Return: 0, -EAGAIN if the accept queue is empty, or another error such as -ENOMEM. */
int rdsx_tcp_accept(struct rdsx_tcp_listener *listener)
{
	/* Allocate first: dropping an accepted socket would lose what a plain peer has sent. */
	struct rdsx_tcp_pending *pending = kzalloc(sizeof(*pending), GFP_KERNEL);
	struct socket *sock;
	int err;

	err = pending ? kernel_accept(listener->watch.sock, &sock, O_NONBLOCK) : -ENOMEM;
	if (err)
		goto free;

	if (rdsx_tcp_tuple_of(sock->sk, &pending->tuple)) {
		rdsx_tcp_add_pending(listener, pending, sock);
		return 0;
	}
	rdsx_tcp_drop_invalid(sock);
free:
	kfree(pending);
	return err;
}

/* A socket that is woken meanwhile waits for the next run, so that this one ends. */
static void rdsx_tcp_validate_woken(struct rdsx_tcp_listener *listener)
{
	struct rdsx_tcp_pending *pending;
	LIST_HEAD(woken);

	spin_lock_irq(&listener->lock);
	list_splice_init(&listener->woken, &woken);
	while (!list_empty(&woken)) {
		pending = list_first_entry(&woken, struct rdsx_tcp_pending, woken_node);
		list_del_init(&pending->woken_node);
		spin_unlock_irq(&listener->lock);
		rdsx_tcp_validate(listener, pending, false);
		spin_lock_irq(&listener->lock);
	}
	spin_unlock_irq(&listener->lock);
}

/* The sockets of @list have the same timeout. Return: the time until the next one expires. */
static long rdsx_tcp_validate_expired(struct rdsx_tcp_listener *listener, struct list_head *list)
{
	struct rdsx_tcp_pending *pending, *next;

	list_for_each_entry_safe(pending, next, list, timeout_node) {
		long left = pending->deadline - jiffies;

		if (left > 0)
			return left;
		rdsx_tcp_validate(listener, pending, true);
	}
	return LONG_MAX;
}

/*
 * Looks at the pending sockets that have been woken or have expired, and at no others.
 * Return: the time until the next one expires, or LONG_MAX.
 */
long rdsx_tcp_pending_service(struct rdsx_tcp_listener *listener)
{
	long delay;

	rdsx_tcp_validate_woken(listener);
	delay = rdsx_tcp_validate_expired(listener, &listener->timeouts[false]);
	return min(delay, rdsx_tcp_validate_expired(listener, &listener->timeouts[true]));
}

void rdsx_tcp_pending_init(struct rdsx_tcp_listener *listener)
{
	INIT_LIST_HEAD(&listener->latest.head);
	INIT_LIST_HEAD(&listener->superseded.head);
	INIT_LIST_HEAD(&listener->timeouts[false]);
	INIT_LIST_HEAD(&listener->timeouts[true]);
	hash_init(listener->tuples);
	INIT_LIST_HEAD(&listener->woken);
}

/* The listener's work item has stopped. */
void rdsx_tcp_pending_exit(struct rdsx_tcp_listener *listener)
{
	rdsx_tcp_pending_trim(listener, &listener->superseded, 0);
	rdsx_tcp_pending_trim(listener, &listener->latest, 0);
}
