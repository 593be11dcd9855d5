// SPDX-License-Identifier: GPL-2.0
/* The listeners of each network namespace. Each serves both IPv4 and IPv6. */
#include <net/netns/generic.h>

#include "listen.h"

#define RDSX_TCP_LISTEN_RETRY		(2 * HZ)
/* The most sockets that one run of the work item accepts. */
#define RDSX_TCP_ACCEPT_BUDGET		64

struct rdsx_tcp_listeners {
	struct rdsx_tcp_listener	usual;
	struct rdsx_tcp_listener	joins;	/* listens only once the namespace wants that */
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

static int rdsx_tcp_bind_and_listen(struct socket *sock, u16 port)
{
	struct sockaddr_storage addr;
	struct in6_addr any = {};
	int len;

	if (sock->sk->sk_family == AF_INET)
		ipv6_addr_set_v4mapped(htonl(INADDR_ANY), &any);
	len = rdsx_addr_export(&addr, &any, port, 0);
	/* Accept IPv4 too, whatever net.ipv6.bindv6only says. */
	sock->sk->sk_ipv6only = false;
	sock_set_reuseaddr(sock->sk);
	rdsx_tcp_size_window(sock->sk);
	return kernel_bind(sock, (struct sockaddr_unsized *)&addr, len) ?:
	       kernel_listen(sock, RDSX_TCP_BACKLOG);
}

static int rdsx_tcp_listener_event(wait_queue_entry_t *wait, unsigned int mode, int sync, void *key)
{
	rdsx_tcp_listener_wake(wait->private, 0);
	return 0;
}

/* A failure here fails neither the new namespace nor the module load: the work item retries. */
static void rdsx_tcp_listen(struct rdsx_tcp_listener *listener)
{
	u16 port = listener->joins ? RDSX_TCP_JOIN_PORT : RDSX_TCP_PORT;
	int err = -EAFNOSUPPORT;
	struct socket *sock;

	if (IS_ENABLED(CONFIG_IPV6))
		err = sock_create_kern(listener->net, AF_INET6, SOCK_STREAM, IPPROTO_TCP, &sock);
	if (err == -EAFNOSUPPORT)
		err = sock_create_kern(listener->net, AF_INET, SOCK_STREAM, IPPROTO_TCP, &sock);
	if (!err) {
		err = rdsx_tcp_bind_and_listen(sock, port);
		if (!err) {
			rdsx_tcp_watch_start(&listener->watch, sock, rdsx_tcp_listener_event,
					     listener);
			return;
		}
		sock_release(sock);
	}
	if (!listener->warned)
		pr_warn_ratelimited("cannot listen on port %u, and will keep trying: %pe\n",
				    port, ERR_PTR(err));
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
	int budget = RDSX_TCP_ACCEPT_BUDGET;
	int err = -EAGAIN;
	long delay;

	if (listener->joins && !rdsx_joins_wanted(listener->net))
		return;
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
	delay = rdsx_tcp_pending_service(listener);

	if (err != -EAGAIN)
		delay = min_t(long, delay, err ? RDSX_MEMORY_RETRY : 0);
	else if (!listener->watch.sock)
		delay = min_t(long, delay, RDSX_TCP_LISTEN_RETRY);
	if (delay != LONG_MAX)
		rdsx_tcp_listener_wake(listener, delay);
}

/* Return: NULL while the module is loading or unloading. */
static struct rdsx_tcp_listeners *rdsx_tcp_listeners_of(struct net *net)
{
	/* Pairs with the release in rdsx_tcp_listen_init(). */
	if (!smp_load_acquire(&rdsx_tcp_listeners_exist))
		return NULL;
	return net_generic(net, rdsx_tcp_listener_id);
}

bool rdsx_tcp_listening(struct net *net)
{
	struct rdsx_tcp_listeners *listeners = rdsx_tcp_listeners_of(net);

	return listeners && READ_ONCE(listeners->usual.watch.sock);
}

/* The core holds a lock that the work item takes, so this cannot wait for the work item. */
void rdsx_tcp_listen_for_joins(struct net *net)
{
	struct rdsx_tcp_listeners *listeners;

	rcu_read_lock();
	listeners = rdsx_tcp_listeners_of(net);
	if (listeners)
		rdsx_tcp_listener_wake(&listeners->joins, 0);
	rcu_read_unlock();
}

/* On return, new TCP handshakes announce a window that suits the current receive buffer size. */
void rdsx_tcp_listen_retune(struct net *net)
{
	struct rdsx_tcp_listeners *listeners;

	mutex_lock(&rdsx_tcp_listeners_lock);
	listeners = rdsx_tcp_listeners_of(net);
	if (listeners) {
		rdsx_tcp_listener_wake(&listeners->usual, 0);
		rdsx_tcp_listener_wake(&listeners->joins, 0);
		flush_delayed_work(&listeners->usual.work);
		flush_delayed_work(&listeners->joins.work);
	}
	mutex_unlock(&rdsx_tcp_listeners_lock);
}

static void rdsx_tcp_listener_init(struct rdsx_tcp_listener *listener, struct net *net)
{
	listener->net = net;
	listener->trans = rdsx_tcp_listener_trans;
	rdsx_tcp_pending_init(listener);
	INIT_DELAYED_WORK(&listener->work, rdsx_tcp_listener_work);
	spin_lock_init(&listener->lock);
}

static int __net_init rdsx_tcp_listeners_init(struct net *net)
{
	struct rdsx_tcp_listeners *listeners = net_generic(net, rdsx_tcp_listener_id);

	rdsx_tcp_listener_init(&listeners->usual, net);
	rdsx_tcp_listener_init(&listeners->joins, net);
	listeners->joins.joins = true;
	rdsx_tcp_listen(&listeners->usual);
	/* The work item retries a failed listen, or accepts a client that preceded the watch. */
	rdsx_tcp_listener_wake(&listeners->usual, 0);
	return 0;
}

static void rdsx_tcp_listener_exit(struct rdsx_tcp_listener *listener)
{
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
	rdsx_tcp_pending_exit(listener);
}

static void __net_exit rdsx_tcp_listeners_exit(struct net *net)
{
	struct rdsx_tcp_listeners *listeners = net_generic(net, rdsx_tcp_listener_id);

	rdsx_tcp_listener_exit(&listeners->joins);
	rdsx_tcp_listener_exit(&listeners->usual);
}

static struct pernet_operations rdsx_tcp_listener_ops = {
	.init	= rdsx_tcp_listeners_init,
	.exit	= rdsx_tcp_listeners_exit,
	.id	= &rdsx_tcp_listener_id,
	.size	= sizeof(struct rdsx_tcp_listeners),
};

/* The listeners pass their connection requests to the core on behalf of @trans. */
int rdsx_tcp_listen_init(struct rdsx_transport *trans)
{
	struct net *net;
	int err;

	rdsx_tcp_listener_trans = trans;
	err = register_pernet_subsys(&rdsx_tcp_listener_ops);
	/* Pairs with the acquire in rdsx_tcp_listeners_of(). */
	smp_store_release(&rdsx_tcp_listeners_exist, !err);
	if (err)
		return err;

	/* A namespace may have wanted joins before its listener existed. */
	down_read(&net_rwsem);
	for_each_net(net)
		rdsx_tcp_listen_for_joins(net);
	up_read(&net_rwsem);
	return 0;
}

void rdsx_tcp_listen_exit(void)
{
	mutex_lock(&rdsx_tcp_listeners_lock);
	WRITE_ONCE(rdsx_tcp_listeners_exist, false);
	mutex_unlock(&rdsx_tcp_listeners_lock);
	/* This waits for rdsx_tcp_listen_for_joins(). */
	synchronize_rcu();
	unregister_pernet_subsys(&rdsx_tcp_listener_ops);
}
