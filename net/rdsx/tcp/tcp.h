/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The TCP transport. Documentation/internals/wire.md has the protocol, and
 * Documentation/internals/architecture.md the lock order.
 */
#ifndef _RDSX_TCP_H
#define _RDSX_TCP_H

#include <linux/mutex.h>
#include <linux/uio.h>
#include <net/rdsx/rdma.h>
#include <net/rdsx/transport.h>
#include <net/tcp.h>

#include "header.h"

#define RDSX_TCP_PORT		16385
/* Pieces of memory for one socket call. */
#define RDSX_TCP_VECS		64
#define RDSX_TCP_UNA_MARKERS		16

enum rdsx_tcp_counter {
	RDSX_COUNT_CUES_SENT,
	RDSX_COUNT_CUES_RECEIVED,
	RDSX_COUNT_STRANGERS_DROPPED,
	RDSX_COUNT_NAT_REFUSED,
	RDSX_COUNT_TX_CALLS,
	RDSX_COUNT_TX_FRAMES,
	RDSX_COUNT_TX_THROTTLE,
	RDSX_COUNT_TX_PROBES,
	RDSX_COUNT_ACK_SENT,
	RDSX_COUNT_ACK_RECEIVED,
	RDSX_COUNT_RX_COPIED,
	RDSX_COUNT_RX_HANDED_ON,
	RDSX_COUNT_RX_NO_MEMORY,
	RDSX_COUNT_RX_WITHHELD,
	RDSX_NR_TCP_COUNTERS
};

#define rdsx_tcp_count_add(addr, n) \
	this_cpu_add(rdsx_tcp_counters[RDSX_COUNT_##addr], n)
#define rdsx_tcp_count(addr)	rdsx_tcp_count_add(addr, 1)

/* Documentation/settings.md says what each means. A link takes a copy. */
struct rdsx_tcp_settings {
	int	sndbuf;
	int	rcvbuf;
	int	negotiate;
};

/* Once TCP has acknowledged all before @end, a plain peer has the datagrams up to @seq. */
struct rdsx_tcp_una_marker {
	u32	end;
	u64	seq;
};

/* Whoever holds @lock owns all that is not marked otherwise. */
struct rdsx_tcp_sender {
	struct mutex			lock;		/* only the work item waits for it */

	/* The batch: what one socket call is to take. Each piece holds its page. */
	struct bio_vec			vecs[RDSX_TCP_VECS];
	unsigned int			nr_vecs;
	u32				bytes;
	u32				done;		/* of those, what TCP has taken */
	struct rdsx_dgram		*zc_dgram;	/* its zero-copy pages end the batch */
	struct page_frag		frag;		/* for headers and small payloads */
	unsigned int			frames;
	u64				ack;

	/* The datagram or map whose pages did not all fit. */
	struct rdsx_dgram		*dgram;
	unsigned int			next_vec;

	u64				last_sent;	/* numbers of datagrams */
	u64				batched;
	int				transport_sent;	/* RDS_TRANS_NONE at first */
	bool				all_acked_due;	/* the peer is owed that hint */
	u64				all_acked_seq;	/* @last_sent when the timer began */
	unsigned long			all_acked_at;

	struct rdsx_tcp_una_marker	markers[RDSX_TCP_UNA_MARKERS];
	unsigned int			first_marker;
	unsigned int			nr_markers;

	/* The socket's callbacks read these. */
	atomic64_t			ack_requested;	/* the ACK that we last asked for */
	u32				una_wanted;	/* the end of the first mark */
	u32				written;
	bool				blocked;

	/* And write these. */
	atomic_t			ack_due;
	bool				answered;	/* data has come since we last sent some */
	u32				tcp_acked;
};

/* Changed under the socket's lock. The sender and the work item read some of it without. */
struct rdsx_tcp_receiver {
	struct rdsx_header	header;
	u32			header_len;
	struct rdsx_dgram	*dgram;		/* or map, that is partly received */
	u32			missing;	/* of its payload */
	struct list_head	complete;
	bool			ack_wanted;	/* by one of those */
	bool			wake;		/* the sender has something to do */
	u64			peer_ack;
	int			peer_transport;	/* RDS_TRANS_NONE until it has told */
	atomic64_t		ack;		/* the last datagram delivered */

	bool			open;		/* frames may be handled */
	bool			hello_done;	/* the first is complete */
	bool			stopped;	/* until the work item tries again */
	bool			broken;		/* for good */
	bool			draining;
};

enum rdsx_tcp_phase {
	RDSX_TCP_NEW,
	RDSX_TCP_CONNECT_BACK,
	RDSX_TCP_CONNECT_BACK_SENT,		/* it waits for the peer to dial */
	RDSX_TCP_CONNECTING,
	RDSX_TCP_HELLO,
	RDSX_TCP_RUNNING,
};

/* A link. Outside @tx and @rx, the connection's work item owns it. */
struct rdsx_tcp_link {
	struct rdsx_link		link;
	struct socket			*sock;
	struct rdsx_tcp_settings	settings;
	enum rdsx_tcp_phase		phase;
	unsigned long			opened;
	u8				revision;
	bool				extended;	/* the peer's greeting is */
	__be16				lport;
	__be16				fport;
	char				device[IFNAMSIZ];

	void				(*saved_data_ready)(struct sock *sk);
	void				(*saved_write_space)(struct sock *sk);
	void				(*saved_state_change)(struct sock *sk);

	struct rdsx_tcp_sender		tx ____cacheline_aligned_in_smp;
	struct rdsx_tcp_receiver	rx ____cacheline_aligned_in_smp;
};

static inline struct rdsx_tcp_link *rdsx_tcp_link(struct rdsx_link *link)
{
	return container_of(link, struct rdsx_tcp_link, link);
}

/* Only a connection from the lower address to the higher carries data. */
static inline bool rdsx_tcp_we_connect(const struct rdsx_tuple *tuple)
{
	return ipv6_addr_cmp(&tuple->laddr, &tuple->faddr) < 0;
}

extern u64 __percpu *rdsx_tcp_counters;
extern const char * const rdsx_tcp_counter_names[RDSX_NR_TCP_COUNTERS];
extern struct rdsx_transport rdsx_tcp_transport;

/* sysctl.c */
void rdsx_tcp_get_settings(struct net *net, struct rdsx_tcp_settings *settings);
int rdsx_tcp_sysctl_init(void (*buffers_changed)(struct net *net));
void rdsx_tcp_sysctl_exit(void);

/* sock.c */
enum rdsx_reason rdsx_tcp_sock_reason(int err);
void rdsx_tcp_sock_abort(struct socket *sock);
int rdsx_tcp_sock_peek(struct socket *sock, struct rdsx_tcp_hello *hello);
void rdsx_tcp_sock_send_role(struct socket *sock, enum rdsx_tcp_role role);

/* zerocopy.c */
int rdsx_tcp_send_zerocopy(struct socket *sock, struct msghdr *msg, struct rdsx_dgram *dgram);
void rdsx_tcp_zerocopy_exit(void);

/* batch.c */
bool rdsx_tcp_batch_hello(struct rdsx_tcp_link *tl);
bool rdsx_tcp_batch_fill(struct rdsx_tcp_link *tl);
void rdsx_tcp_batch_clear(struct rdsx_tcp_sender *tx);

/* send.c */
void rdsx_tcp_send_space(struct rdsx_tcp_link *tl);
void rdsx_tcp_send_service(struct rdsx_tcp_link *tl);
void rdsx_tcp_transmit(struct rdsx_link *link);
void rdsx_tcp_send_exit(struct rdsx_tcp_link *tl);

/* recv.c */
void rdsx_tcp_recv(struct rdsx_tcp_link *tl);
void rdsx_tcp_recv_resume(struct rdsx_tcp_link *tl);
void rdsx_tcp_recv_drain(struct rdsx_tcp_link *tl);
void rdsx_tcp_recv_exit(struct rdsx_tcp_link *tl);

/* attach.c */
void rdsx_tcp_sock_attach(struct rdsx_tcp_link *tl);
void rdsx_tcp_sock_detach(struct rdsx_tcp_link *tl);
int rdsx_tcp_sock_connect(struct rdsx_tcp_link *tl);

/* connect.c */
void rdsx_tcp_connect_start(struct rdsx_tcp_link *tl);
void rdsx_tcp_connect_advance(struct rdsx_tcp_link *tl);
bool rdsx_tcp_superseded_by(struct rdsx_link *link, struct rdsx_link *req);

/* listen.c */
bool rdsx_tcp_listening(struct net *net);
void rdsx_tcp_listen_retune(struct net *net);
int rdsx_tcp_listen_init(struct rdsx_transport *trans);
void rdsx_tcp_listen_exit(void);

#endif
