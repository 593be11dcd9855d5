// SPDX-License-Identifier: GPL-2.0
/*
 * The listener of each network namespace, which serves both IPv4 and IPv6.
 *
 * Anybody can connect to the port, so an accepted socket stays pending here until its first
 * header shows that the client speaks RDS. Until then the socket belongs to no RDS
 * connection, and can disturb none.
 */
#include <net/netns/generic.h>

#include "tcp.h"

#define RDSX_TCP_BACKLOG		1024
/* At this limit the oldest socket goes. A real peer sends at once, so it is among the newest. */
#define RDSX_TCP_PENDING_MAX		128
#define RDSX_TCP_PENDING_TIMEOUT	(3 * HZ)
/* An older rdsx sends nothing in its connect-back request. Others send or close at once. */
#define RDSX_TCP_CONNECT_BACK_TIMEOUT	(HZ / 5)
#define RDSX_TCP_LISTEN_RETRY		(2 * HZ)
/* The most sockets that one run of the work item accepts. */
#define RDSX_TCP_ACCEPT_BUDGET		64

/* A watched socket: each of its wake-ups queues the listener's work item. */
struct rdsx_tcp_watch {
	struct socket		*sock;
	wait_queue_entry_t	wait;
};

/* An accepted socket that has not sent its first header yet. */
struct rdsx_tcp_pending {
	struct rdsx_tcp_watch	watch;
	struct rdsx_tuple	tuple;
	unsigned long		deadline;
	struct list_head	node;
};

/* Only @work changes the members above @lock, between the namespace's init and exit. */
struct rdsx_tcp_listener {
	struct net		*net;
	struct rdsx_tcp_watch	watch;		/* has no socket while listening fails */
	struct list_head	pending_socks;	/* the oldest first */
	unsigned int		nr_pending;
	bool			warned;
	struct delayed_work	work;

	spinlock_t		lock;		/* orders @closing and queueing @work */
	bool			closing;
};

static struct rdsx_transport *rdsx_tcp_listener_trans;
static unsigned int rdsx_tcp_listener_id;
/* The transport registers first, so the core can call ->listens() before any listener exists. */
static bool rdsx_tcp_listeners_exist;
/*
 * The sysctls are removed after the listeners, so a sysctl write can race with
 * rdsx_tcp_listen_exit(). The writer holds this lock while it uses a listener, and the exit
 * takes it to clear rdsx_tcp_listeners_exist before it frees the listeners.
 */
static DEFINE_MUTEX(rdsx_tcp_listeners_lock);

/* Callable from any context. A @delay does not postpone a run that is due sooner. */
static void rdsx_tcp_listener_wake(struct rdsx_tcp_listener *listener, unsigned long delay)
{
	unsigned long flags;

	spin_lock_irqsave(&listener->lock, flags);
	if (!listener->closing && delay)
		queue_delayed_work(system_dfl_wq, &listener->work, delay);
	else if (!listener->closing)
		mod_delayed_work(system_dfl_wq, &listener->work, 0);
	spin_unlock_irqrestore(&listener->lock, flags);
}

static int rdsx_tcp_watch_event(wait_queue_entry_t *wait, unsigned int mode, int flags, void *key)
{
	rdsx_tcp_listener_wake(wait->private, 0);
	return 0;
}

/* This uses the wait queue, because accepted sockets would inherit a listener's callbacks. */
static void rdsx_tcp_watch_start(struct rdsx_tcp_watch *watch, struct socket *sock,
				 struct rdsx_tcp_listener *listener)
{
	WRITE_ONCE(watch->sock, sock);
	init_waitqueue_func_entry(&watch->wait, rdsx_tcp_watch_event);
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

static struct socket *rdsx_tcp_watch_stop(struct rdsx_tcp_watch *watch)
{
	remove_wait_queue(&watch->sock->wq.wait, &watch->wait);
	return watch->sock;
}

/* Passes a connection request to the core. Consumes @sock, which is NULL for a connect-back. */
static void rdsx_tcp_queue_req(struct net *net, const struct rdsx_tuple *tuple, struct socket *sock)
{
	struct rdsx_link *link = rdsx_link_incoming(rdsx_tcp_listener_trans, net, tuple);

	if (!IS_ERR(link)) {
		rdsx_tcp_link(link)->sock = sock;
		rdsx_link_queue_req(link);
	} else if (sock) {
		rdsx_tcp_sock_abort(sock);
	}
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
static void rdsx_tcp_dispatch(struct net *net, const struct rdsx_tuple *tuple, struct socket *sock,
			      const struct rdsx_tcp_hello *hello)
{
	bool we_connect = rdsx_tcp_we_connect(tuple);

	if (hello &&
	    hello->role == (we_connect ? RDSX_TCP_ROLE_DATA : RDSX_TCP_ROLE_CONNECT_BACK)) {
		rdsx_tcp_refuse_nat(tuple, sock, hello->extended);
	} else if (we_connect) {
		rdsx_tcp_count(CUES_RECEIVED);
		rdsx_tcp_sock_abort(sock);
		rdsx_tcp_queue_req(net, tuple, NULL);
	} else if (hello && hello->role == RDSX_TCP_ROLE_DATA) {
		rdsx_tcp_queue_req(net, tuple, sock);
	} else {
		rdsx_tcp_drop_invalid(sock);
	}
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
	struct rdsx_tcp_hello hello;
	int err = rdsx_tcp_sock_peek(sock, &hello);

	if (err == -EAGAIN && open && !last_chance)
		return;
	rdsx_tcp_watch_stop(&pending->watch);
	rdsx_tcp_dispatch(listener->net, &pending->tuple, sock, err ? NULL : &hello);
	list_del(&pending->node);
	listener->nr_pending--;
	kfree(pending);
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
	struct list_head *pending_socks = &listener->pending_socks;

	if (listener->nr_pending == RDSX_TCP_PENDING_MAX)
		rdsx_tcp_validate(listener, list_first_entry(pending_socks, typeof(*pending), node),
				  true);
	pending->deadline = jiffies + (rdsx_tcp_we_connect(&pending->tuple) ?
				       RDSX_TCP_CONNECT_BACK_TIMEOUT : RDSX_TCP_PENDING_TIMEOUT);
	rdsx_tcp_watch_start(&pending->watch, sock, listener);
	list_add_tail(&pending->node, pending_socks);
	listener->nr_pending++;
}

/* Return: 0, -EAGAIN if the accept queue is empty, or another error such as -ENOMEM. */
static int rdsx_tcp_accept(struct rdsx_tcp_listener *listener)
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

/*
 * Sets the listening socket's receive buffer. TCP's handshake announces a window that suits
 * this buffer, and the peer sizes its segments by that window. If the buffer shrank only
 * after accept(), a segment might never fit the window again, and each would wait for the
 * peer's persist timer.
 */
static void rdsx_tcp_size_window(struct sock *sk)
{
	struct net *net = sock_net(sk);
	struct rdsx_tcp_settings settings;

	rdsx_tcp_get_settings(net, &settings);
	lock_sock(sk);
	WRITE_ONCE(sk->sk_rcvbuf, settings.rcvbuf ?: READ_ONCE(net->ipv4.sysctl_tcp_rmem[1]));
	if (settings.rcvbuf)
		sk->sk_userlocks |= SOCK_RCVBUF_LOCK;
	else
		sk->sk_userlocks &= ~SOCK_RCVBUF_LOCK;
	release_sock(sk);
}

static int rdsx_tcp_bind_and_listen(struct socket *sock)
{
	struct sockaddr_storage addr;
	struct in6_addr any = {};
	int len;

	if (sock->sk->sk_family == AF_INET)
		ipv6_addr_set_v4mapped(htonl(INADDR_ANY), &any);
	len = rdsx_addr_export(&addr, &any, RDSX_TCP_PORT, 0);
	/* Accept IPv4 too, whatever net.ipv6.bindv6only says. */
	sock->sk->sk_ipv6only = false;
	sock_set_reuseaddr(sock->sk);
	rdsx_tcp_size_window(sock->sk);
	return kernel_bind(sock, (struct sockaddr_unsized *)&addr, len) ?:
	       kernel_listen(sock, RDSX_TCP_BACKLOG);
}

/* A failure here fails neither the new namespace nor the module load: the work item retries. */
static void rdsx_tcp_listen(struct rdsx_tcp_listener *listener)
{
	struct socket *sock;
	int err = -EAFNOSUPPORT;

	if (IS_ENABLED(CONFIG_IPV6))
		err = sock_create_kern(listener->net, AF_INET6, SOCK_STREAM, IPPROTO_TCP, &sock);
	if (err == -EAFNOSUPPORT)
		err = sock_create_kern(listener->net, AF_INET, SOCK_STREAM, IPPROTO_TCP, &sock);
	if (!err) {
		err = rdsx_tcp_bind_and_listen(sock);
		if (!err) {
			rdsx_tcp_watch_start(&listener->watch, sock, listener);
			return;
		}
		sock_release(sock);
	}
	if (!listener->warned)
		pr_warn_ratelimited("cannot listen on port %u, and will keep trying: %pe\n",
				    RDSX_TCP_PORT, ERR_PTR(err));
	listener->warned = true;
}

static void rdsx_tcp_stop_listening(struct rdsx_tcp_listener *listener)
{
	sock_release(rdsx_tcp_watch_stop(&listener->watch));
	WRITE_ONCE(listener->watch.sock, NULL);
}

static void rdsx_tcp_listener_work(struct work_struct *work)
{
	struct rdsx_tcp_listener *listener = container_of(work, typeof(*listener), work.work);
	struct rdsx_tcp_pending *pending, *next;
	long delay = RDSX_TCP_PENDING_TIMEOUT;
	int budget = RDSX_TCP_ACCEPT_BUDGET;
	int err = -EAGAIN;

	/* An administrator can destroy the listening socket, for example with "ss -K". */
	if (listener->watch.sock && inet_sk_state_load(listener->watch.sock->sk) != TCP_LISTEN)
		rdsx_tcp_stop_listening(listener);
	if (listener->watch.sock)
		rdsx_tcp_size_window(listener->watch.sock->sk);
	else
		rdsx_tcp_listen(listener);
	while (listener->watch.sock && budget--) {
		err = rdsx_tcp_accept(listener);
		if (err)
			break;
	}
	list_for_each_entry_safe(pending, next, &listener->pending_socks, node)
		rdsx_tcp_validate(listener, pending, time_after_eq(jiffies, pending->deadline));

	list_for_each_entry(pending, &listener->pending_socks, node)
		delay = min_t(long, delay, pending->deadline - jiffies);
	if (err != -EAGAIN)
		rdsx_tcp_listener_wake(listener, err ? RDSX_MEMORY_RETRY : 0);
	else if (listener->nr_pending)
		rdsx_tcp_listener_wake(listener, max(delay, 1L));
	else if (!listener->watch.sock)
		rdsx_tcp_listener_wake(listener, RDSX_TCP_LISTEN_RETRY);
}

bool rdsx_tcp_listening(struct net *net)
{
	struct rdsx_tcp_listener *listener;

	/* Pairs with the release in rdsx_tcp_listen_init(). */
	if (!smp_load_acquire(&rdsx_tcp_listeners_exist))
		return false;
	listener = net_generic(net, rdsx_tcp_listener_id);
	return READ_ONCE(listener->watch.sock);
}

/* On return, new TCP handshakes announce a window that suits the current receive buffer size. */
void rdsx_tcp_listen_retune(struct net *net)
{
	struct rdsx_tcp_listener *listener;

	mutex_lock(&rdsx_tcp_listeners_lock);
	/* Pairs with the release in rdsx_tcp_listen_init(). */
	if (smp_load_acquire(&rdsx_tcp_listeners_exist)) {
		listener = net_generic(net, rdsx_tcp_listener_id);
		rdsx_tcp_listener_wake(listener, 0);
		flush_delayed_work(&listener->work);
	}
	mutex_unlock(&rdsx_tcp_listeners_lock);
}

static int __net_init rdsx_tcp_listener_init(struct net *net)
{
	struct rdsx_tcp_listener *listener = net_generic(net, rdsx_tcp_listener_id);

	listener->net = net;
	INIT_LIST_HEAD(&listener->pending_socks);
	INIT_DELAYED_WORK(&listener->work, rdsx_tcp_listener_work);
	spin_lock_init(&listener->lock);
	rdsx_tcp_listen(listener);
	/* The work item retries a failed listen, or accepts a client that preceded the watch. */
	rdsx_tcp_listener_wake(listener, 0);
	return 0;
}

static void __net_exit rdsx_tcp_listener_exit(struct net *net)
{
	struct rdsx_tcp_listener *listener = net_generic(net, rdsx_tcp_listener_id);
	struct rdsx_tcp_pending *pending, *next;

	/*
	 * The watched sockets can queue the work item until their watches stop, and only the
	 * work item may touch them while it runs. So forbid queueing first, then cancel the
	 * work item, and only then release the sockets.
	 */
	spin_lock_irq(&listener->lock);
	listener->closing = true;
	spin_unlock_irq(&listener->lock);
	cancel_delayed_work_sync(&listener->work);

	if (listener->watch.sock)
		rdsx_tcp_stop_listening(listener);
	list_for_each_entry_safe(pending, next, &listener->pending_socks, node)
		rdsx_tcp_validate(listener, pending, true);
}

static struct pernet_operations rdsx_tcp_listener_ops = {
	.init	= rdsx_tcp_listener_init,
	.exit	= rdsx_tcp_listener_exit,
	.id	= &rdsx_tcp_listener_id,
	.size	= sizeof(struct rdsx_tcp_listener),
};

/* The listeners pass their connection requests to the core on behalf of @trans. */
int rdsx_tcp_listen_init(struct rdsx_transport *trans)
{
	int err;

	rdsx_tcp_listener_trans = trans;
	err = register_pernet_subsys(&rdsx_tcp_listener_ops);
	/* Pairs with the acquires in rdsx_tcp_listening() and rdsx_tcp_listen_retune(). */
	smp_store_release(&rdsx_tcp_listeners_exist, !err);
	return err;
}

void rdsx_tcp_listen_exit(void)
{
	mutex_lock(&rdsx_tcp_listeners_lock);
	WRITE_ONCE(rdsx_tcp_listeners_exist, false);
	mutex_unlock(&rdsx_tcp_listeners_lock);
	unregister_pernet_subsys(&rdsx_tcp_listener_ops);
}
