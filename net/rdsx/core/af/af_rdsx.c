// SPDX-License-Identifier: GPL-2.0
/* The address family, and a socket from creation to release. */
#include <linux/module.h>
#include <linux/poll.h>

#include "af.h"

#define RDSX_POLL_READ		(EPOLLIN | EPOLLRDNORM)
#define RDSX_POLL_WRITE		(EPOLLOUT | EPOLLWRNORM)
#define RDSX_POLL_CLEARED	(RDSX_POLL_READ | EPOLLWRBAND)

/* The kernel's accounting only charges the memory cgroup. Our own limits are in rcvbuf.c. */
static atomic_long_t rdsx_memory_allocated;
static DEFINE_PER_CPU(int, rdsx_memory_fw_alloc);
static long rdsx_memory_limits[3] = { LONG_MAX, LONG_MAX, LONG_MAX };
static int rdsx_memory_min;

/*
 * .owner is left unset on purpose. An open socket pins the module through its proto_ops. If
 * a closed socket also pinned it until RCU freed the socket, rmmod would fail at random.
 */
static struct proto rdsx_proto = {
	.name			= "RDSX",
	.obj_size		= sizeof(struct rdsx_sock),
	.release_cb		= rdsx_sol_socket_changed,
	.memory_allocated	= &rdsx_memory_allocated,
	.per_cpu_fw_alloc	= &rdsx_memory_fw_alloc,
	.sysctl_mem		= rdsx_memory_limits,
	.sysctl_rmem		= &rdsx_memory_min,
	.sysctl_wmem		= &rdsx_memory_min,
};

static bool rdsx_family_ready;

static bool rdsx_poll_writable(struct rdsx_sock *rs)
{
	return rdsx_sock_writable(rs) && (!rs->sndbuf_per_peer || rdsx_peer_sndbuf_any_room(rs));
}

static __poll_t rdsx_poll(struct file *file, struct socket *sock, poll_table *wait)
{
	struct rdsx_sock *rs = rdsx_sk(sock->sk);
	__poll_t mask = 0;

	sock_poll_wait(file, sock, wait);

	if (poll_requested_events(wait) & RDSX_POLL_CLEARED && rdsx_cong_poll(rs))
		mask |= RDSX_POLL_CLEARED;
	if (READ_ONCE(rs->sk.sk_err))
		mask |= EPOLLERR;
	if (rdsx_sock_readable(rs))
		mask |= RDSX_POLL_READ;
	if (rdsx_poll_writable(rs) || (rdsx_sock_await_space(rs) && rdsx_poll_writable(rs)))
		mask |= RDSX_POLL_WRITE;
	return mask;
}

static void rdsx_data_ready(struct sock *sk)
{
	wait_queue_head_t *readers = &rdsx_sk(sk)->rx_wait;
	struct socket_wq *wq;

	rcu_read_lock();
	wq = rcu_dereference(sk->sk_wq);
	if (skwq_has_sleeper(wq))
		wake_up_interruptible_sync_poll(&wq->wait, RDSX_POLL_READ);
	/*
	 * The barrier in skwq_has_sleeper() serves this test too. It pairs with the barrier
	 * of prepare_to_wait_exclusive() in rdsx_recv_wait(): either the reader sees the
	 * new data, or we see the reader.
	 */
	if (waitqueue_active(readers))
		wake_up_interruptible_sync(readers);
	sk_wake_async(sk, SOCK_WAKE_WAITD, POLL_IN);
	rcu_read_unlock();
}

static void rdsx_write_space(struct sock *sk)
{
	struct socket_wq *wq;

	rcu_read_lock();
	wq = rcu_dereference(sk->sk_wq);
	if ((skwq_has_sleeper(wq) || sock_flag(sk, SOCK_FASYNC)) &&
	    rdsx_sock_writable(rdsx_sk(sk)) && wq) {
		wake_up_interruptible_poll(&wq->wait, RDSX_POLL_WRITE);
		sk_wake_async(sk, SOCK_WAKE_SPACE, POLL_OUT);
	}
	rcu_read_unlock();
}

/* This runs after a grace period, so the lists can read rs->pid under RCU. */
static void rdsx_destruct(struct sock *sk)
{
	put_pid(rdsx_sk(sk)->pid);
}

static int rdsx_release(struct socket *sock)
{
	struct sock *sk = sock->sk;
	struct rdsx_sock *rs;

	if (!sk)
		return 0;
	rs = rdsx_sk(sk);
	if (rs->laddr) {
		rdsx_rcvq_close(rs);
		rdsx_sock_flush(rs);
		rdsx_sock_orphan_txq(rs);
		rdsx_cong_remove_socket(rs);
		if (rs->rdma)
			rdsx_sock_rdma_close(rs->rdma);
		rdsx_unbind(rs);
	}
	rdsx_chunk_cache_exit(&rs->chunks);
	rdsx_rcvbuf_exit(rs);
	sock_orphan(sk);
	sock->sk = NULL;
	sock_put(sk);
	return 0;
}

static const struct proto_ops rdsx_proto_ops = {
	.family		= AF_RDS,
	.owner		= THIS_MODULE,
	.release	= rdsx_release,
	.bind		= rdsx_bind,
	.connect	= rdsx_connect,
	.getname	= rdsx_getname,
	.poll		= rdsx_poll,
	.ioctl		= rdsx_ioctl,
#ifdef CONFIG_COMPAT
	.compat_ioctl	= rdsx_ioctl,
#endif
	.setsockopt	= rdsx_setsockopt,
	.getsockopt	= rdsx_getsockopt,
	.sendmsg	= rdsx_sendmsg,
	.recvmsg	= rdsx_recvmsg,
	.socketpair	= sock_no_socketpair,
	.listen		= sock_no_listen,
	.accept		= sock_no_accept,
	.shutdown	= sock_no_shutdown,
	.mmap		= sock_no_mmap,
};

static int rdsx_create(struct net *net, struct socket *sock, int protocol, int kern)
{
	struct rdsx_sock *rs;
	struct sock *sk;

	/*
	 * Pairs with the release in rdsx_family_open(). AF_RDS is registered before the
	 * rest of the module is initialised, so socket() can get here too early.
	 */
	if (!smp_load_acquire(&rdsx_family_ready))
		return -EAFNOSUPPORT;
	if (sock->type != SOCK_SEQPACKET || protocol)
		return -ESOCKTNOSUPPORT;

	sk = sk_alloc(net, AF_RDS, GFP_KERNEL, &rdsx_proto, kern);
	if (!sk)
		return -ENOMEM;
	rs = rdsx_sk(sk);
	rs->rn = rdsx_net(net);
	if (rdsx_rcvbuf_init(rs)) {
		sk_free(sk);
		return -ENOMEM;
	}
	sock->ops = &rdsx_proto_ops;
	set_bit(SOCK_CUSTOM_SOCKOPT, &sock->flags);
	sock_init_data(sock, sk);
	sock_set_flag(sk, SOCK_RCU_FREE);
	sk->sk_data_ready = rdsx_data_ready;
	sk->sk_write_space = rdsx_write_space;
	sk->sk_destruct = rdsx_destruct;

	rs->pid = get_pid(task_tgid(current));
	rs->sndbuf_per_peer = READ_ONCE(rs->rn->settings.sndbuf_per_peer);
	rs->transport = RDSX_TRANS_UNSET;
	seqlock_init(&rs->peer_lock);
	rdsx_chunk_cache_init(&rs->chunks, &sk->sk_sndbuf);
	INIT_LIST_HEAD(&rs->cong_waiters);
	init_waitqueue_head(&rs->rx_wait);
	spin_lock_init(&rs->rx_lock);
	INIT_LIST_HEAD(&rs->rx_queue);
	INIT_LIST_HEAD(&rs->cong_watchers);
	INIT_LIST_HEAD(&rs->sock_peers);
	INIT_LIST_HEAD(&rs->peer_events);
	return 0;
}

static const struct net_proto_family rdsx_family = {
	.family	= AF_RDS,
	.create	= rdsx_create,
	.owner	= THIS_MODULE,
};

/* Registers AF_RDS. No socket can be created until rdsx_family_open(). */
int rdsx_family_claim(void)
{
	int err = sock_register(&rdsx_family);

	if (err != -EEXIST)
		return err;
	pr_err("the kernel's own rds module is loaded and owns AF_RDS; stop its programs, unload it and its transports with \"modprobe -r\", and load rdsx again\n");
	/* modprobe takes EEXIST for "loaded already", and would report success. */
	return -EBUSY;
}

void rdsx_family_release(void)
{
	sock_unregister(AF_RDS);
}

int rdsx_family_open(void)
{
	int err = proto_register(&rdsx_proto, 1);

	/* Pairs with the acquire in rdsx_create(). */
	smp_store_release(&rdsx_family_ready, !err);
	return err;
}

/* The caller has waited for RCU to free every socket. */
void rdsx_family_close(void)
{
	proto_unregister(&rdsx_proto);
}
