/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The TCP transport's structures and internal functions. A link is one TCP connection,
 * called a stream here to tell it from the RDS connection that it carries.
 * Documentation/internals/wire.md has the protocol, and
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
#include "record.h"

#define RDSX_TCP_PORT		16385
/* A host that knows no JOIN would take any stream to the usual port for a reconnect. */
#define RDSX_TCP_JOIN_PORT	16386
/* The most bio_vecs that one sock_sendmsg() call is given. */
#define RDSX_TCP_VECS		64
#define RDSX_TCP_UNA_MARKERS	16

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

#define rdsx_tcp_count_add(name, n) \
	this_cpu_add(rdsx_tcp_counters[RDSX_COUNT_##name], n)
#define rdsx_tcp_count(name)	rdsx_tcp_count_add(name, 1)

/* The sysctls, which Documentation/settings.md describes. A link copies them when it opens. */
struct rdsx_tcp_settings {
	int	sndbuf;
	int	rcvbuf;
	int	negotiate;
};

/* Once snd_una reaches @end, a plain peer has the datagrams up to sequence number @seq. */
struct rdsx_tcp_una_marker {
	u32	end;
	u64	seq;
};

/* The send side of a link. @lock protects every member, unless its comment says otherwise. */
struct rdsx_tcp_sender {
	struct mutex			lock;		/* sendmsg() only tries to take it */

	/* The batch: the frames for one sock_sendmsg() call. Each bio_vec holds its page. */
	struct bio_vec			vecs[RDSX_TCP_VECS];
	unsigned int			nr_vecs;
	u32				bytes;
	u32				done;		/* bytes that TCP has taken */
	struct rdsx_dgram		*zc_dgram;	/* its zero-copy pages end the batch */
	struct page_frag		frag;		/* for headers and small payloads */
	unsigned int			frames;
	u64				ack;		/* for the batch's headers */

	/* On an encrypted link, the last record that was made of the batch. */
	struct bio_vec			record;
	u32				record_left;	/* bytes that TCP has yet to take */

	/* The datagram or congestion map whose pages did not all fit in the batch. */
	struct rdsx_dgram		*dgram;
	unsigned int			next_vec;

	u64				last_sent;	/* sequence number of the last taken */
	u64				batched;	/* and of the last batched in full */
	int				transport_sent;	/* RDS_TRANS_NONE at first */
	bool				all_acked_due;	/* the peer is owed the ALL_ACKED hint */
	u64				all_acked_seq;	/* @last_sent when the timer began */
	unsigned long			all_acked_at;

	struct rdsx_tcp_una_marker	markers[RDSX_TCP_UNA_MARKERS];
	unsigned int			first_marker;
	unsigned int			nr_markers;

	/* The socket's callbacks or ->describe() read these, and @nr_markers, without @lock. */
	atomic64_t			ack_requested;	/* the ACK that we last asked for */
	u32				una_wanted;	/* @end of the oldest marker */
	u32				written;	/* write_seq after the last send */
	bool				blocked;	/* the batch waits for buffer space */

	/* The socket's callbacks write these without @lock. */
	atomic_t			ack_due;
	bool				answered;	/* data has arrived since we sent data */
	u32				tcp_acked;	/* snd_una at the last TCP ACK */
};

/*
 * The receive side of a link. Writers hold the socket's lock. The sender and the work item
 * read some members without that lock.
 */
struct rdsx_tcp_receiver {
	struct rdsx_tcp_record	record;		/* on an encrypted link */
	struct rdsx_header	header;
	u32			header_len;
	struct rdsx_dgram	*dgram;		/* a partly received datagram or congestion map */
	u32			missing;	/* payload bytes of @dgram still to come */
	struct list_head	complete;	/* datagrams to deliver */
	bool			ack_wanted;	/* a received frame has asked for an ACK */
	bool			wake;		/* the sender has something to do */
	u64			peer_ack;	/* the highest ACK from the peer */
	int			peer_transport;	/* RDS_TRANS_NONE until a TRANSPORT frame */
	atomic64_t		ack;		/* the last sequence number delivered */

	bool			open;		/* the callbacks may parse frames */
	bool			hello_done;	/* the peer's first frame is complete */
	bool			stopped;	/* parsing waits for the work item to retry */
	bool			broken;		/* parsing has stopped for good */
	bool			draining;	/* rdsx_tcp_recv_drain() has begun */
};

enum rdsx_tcp_phase {
	RDSX_TCP_NEW,
	RDSX_TCP_QUEUED,		/* the link waits for the connect limit */
	RDSX_TCP_CONNECT_BACK,
	RDSX_TCP_CONNECT_BACK_SENT,	/* the link waits for the peer to connect */
	RDSX_TCP_CONNECTING,
	RDSX_TCP_KEY,			/* the link waits for the answer to its key's request */
	RDSX_TCP_HELLO,
	RDSX_TCP_RUNNING,
};

/* A TCP link. The connection's work item owns every member but @tx and @rx. */
struct rdsx_tcp_link {
	struct rdsx_link		link;
	struct socket			*sock;
	struct rdsx_tcp_settings	settings;
	enum rdsx_tcp_phase		phase;
	unsigned long			opened;
	u8				revision;
	bool				extended;	/* as in the peer's hello */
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

/* Only a stream from the lower address to the higher carries data. */
static inline bool rdsx_tcp_we_connect(const struct rdsx_tuple *tuple)
{
	return ipv6_addr_cmp(&tuple->laddr, &tuple->faddr) < 0;
}

/* Return: whether we open the link's stream. Either end may open a joined one. */
static inline bool rdsx_tcp_link_connects(const struct rdsx_link *link)
{
	return link->joined ? !link->passive : rdsx_tcp_we_connect(&link->tuple);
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
int rdsx_tcp_sock_recv(struct socket *sock, void *data, size_t len, int flags);
int rdsx_tcp_sock_read(struct socket *sock, void *data, size_t len);
int rdsx_tcp_sock_peek(struct socket *sock, struct rdsx_tcp_hello *hello);
int rdsx_tcp_sock_read_join(struct socket *sock, struct rdsx_join *join);
int rdsx_tcp_sock_send(struct socket *sock, void *data, size_t len);
void rdsx_tcp_sock_send_role(struct socket *sock, enum rdsx_tcp_role role);

/* key.c */
enum rdsx_reason rdsx_tcp_role_reason(enum rdsx_tcp_role role);
void rdsx_tcp_key_request(struct rdsx_tcp_link *tl);
bool rdsx_tcp_key_confirm(struct rdsx_tcp_link *tl);
int rdsx_tcp_key_accept(const struct rdsx_call *call, struct socket *sock,
			struct rdsx_session *session, struct rdsx_confirmation *confirmation);

/* encrypt.c */
int rdsx_tcp_send_encrypted(struct rdsx_tcp_link *tl, struct msghdr *batch);
int rdsx_tcp_peek_encrypted(struct rdsx_tcp_link *tl, struct rdsx_tcp_hello *hello);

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
void rdsx_tcp_listen_for_joins(struct net *net);
void rdsx_tcp_listen_retune(struct net *net);
int rdsx_tcp_listen_init(struct rdsx_transport *trans);
void rdsx_tcp_listen_exit(void);

#endif
