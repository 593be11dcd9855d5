/* SPDX-License-Identifier: GPL-2.0 */
/* A listener of a network namespace, which listen.c and accept.c share. */
#ifndef _RDSX_TCP_LISTEN_H
#define _RDSX_TCP_LISTEN_H

#include <linux/hashtable.h>

#include "tcp.h"

/* Room for this many peers that connect at once, in TCP's accept queue and after it. */
#define RDSX_TCP_BACKLOG	4096

/* A socket, and our entry in its wait queue. */
struct rdsx_tcp_watch {
	struct socket		*sock;
	wait_queue_entry_t	wait;
};

/* Pending sockets, in the order in which they are dropped when there are too many. */
struct rdsx_tcp_pending_list {
	struct list_head	head;
	unsigned int		len;
};

/* Only @work changes the members above @lock, between the namespace's init and exit. */
struct rdsx_tcp_listener {
	struct net			*net;
	struct rdsx_transport		*trans;
	bool				joins;		/* it is that of RDSX_TCP_JOIN_PORT */
	struct rdsx_tcp_watch		watch;		/* has no socket while listening fails */
	bool				warned;
	struct delayed_work		work;

	/* A pending socket is on one of each pair of lists. */
	struct rdsx_tcp_pending_list	latest;		/* the newest socket of each tuple */
	struct rdsx_tcp_pending_list	superseded;	/* the others */
	struct list_head		timeouts[2];	/* the usual one, and the brief */
	DECLARE_HASHTABLE(tuples, 8);			/* the sockets of @latest */

	spinlock_t			lock;		/* orders @closing and queueing @work */
	struct list_head		woken;		/* pending sockets, under @lock */
	bool				closing;
};

/* accept.c */
void rdsx_tcp_listener_wake(struct rdsx_tcp_listener *listener, unsigned long delay);
void rdsx_tcp_watch_start(struct rdsx_tcp_watch *watch, struct socket *sock,
			  wait_queue_func_t event, struct rdsx_tcp_listener *listener);
struct socket *rdsx_tcp_watch_stop(struct rdsx_tcp_watch *watch);
int rdsx_tcp_accept(struct rdsx_tcp_listener *listener);
long rdsx_tcp_pending_service(struct rdsx_tcp_listener *listener);
void rdsx_tcp_pending_init(struct rdsx_tcp_listener *listener);
void rdsx_tcp_pending_exit(struct rdsx_tcp_listener *listener);

#endif
