// SPDX-License-Identifier: GPL-2.0
/*
 * Connecting a link and exchanging hellos. All of this runs in the connection's work item.
 * The phases of a link are:
 *
 *	the lower address:  QUEUED -> CONNECTING -> HELLO -> RUNNING
 *	the higher address: QUEUED -> CONNECT_BACK -> CONNECT_BACK_SENT
 *	an accepted socket: HELLO -> RUNNING
 *
 * The higher address cannot open a stream for data. It connects all the same, as a request
 * that the lower address connect back. The link of that request lasts until the peer's
 * stream supersedes it. A joined link has no such rule: either end takes the first way.
 *
 * With a key, the end that has connected passes through KEY before it goes on.
 */
#include "tcp.h"

#define RDSX_TCP_HANDSHAKE_TIMEOUT	(5 * HZ)

/* An attempt towards a dead peer costs little, so only the limit for each peer applies. */
static struct rdsx_connect_pool rdsx_tcp_pool = {
	.max_lookups	= UINT_MAX,
	.max_connects	= UINT_MAX,
	.ready		= LIST_HEAD_INIT(rdsx_tcp_pool.ready),
};

static void rdsx_tcp_fail(struct rdsx_tcp_link *tl, enum rdsx_reason reason)
{
	rdsx_link_fail(&tl->link, reason);
}

static bool rdsx_tcp_in_state(const struct rdsx_tcp_link *tl, int states)
{
	return tl->sock && BIT(inet_sk_state_load(tl->sock->sk)) & states;
}

/* A passive link has the accepted socket, or no socket if it stands for a connect-back request. */
void rdsx_tcp_connect_start(struct rdsx_tcp_link *tl)
{
	if (tl->sock) {
		tl->opened = jiffies;
		tl->phase = RDSX_TCP_HELLO;
		rdsx_tcp_sock_attach(tl);
		/*
		 * Do not wait for ->service(). The next queued connection request may
		 * supersede this link before then, and a plain peer's data must still be
		 * read.
		 */
		rdsx_tcp_connect_advance(tl);
		return;
	}

	tl->link.must_reconnect = tl->link.passive;
	tl->phase = RDSX_TCP_QUEUED;
	if (rdsx_link_limit_acquire(&tl->link, &rdsx_tcp_pool) < 0)
		rdsx_tcp_fail(tl, RDSX_REASON_NO_MEMORY);
}

static void rdsx_tcp_connect(struct rdsx_tcp_link *tl)
{
	int err;

	rdsx_link_limit_resolved(&tl->link);
	tl->opened = jiffies;
	tl->phase = tl->link.joined || rdsx_tcp_we_connect(&tl->link.tuple) ?
		    RDSX_TCP_CONNECTING : RDSX_TCP_CONNECT_BACK;
	err = rdsx_tcp_sock_connect(tl);
	if (err)
		rdsx_tcp_fail(tl, rdsx_tcp_sock_reason(-err));
	else if (tl->phase == RDSX_TCP_CONNECT_BACK)
		rdsx_tcp_count(CUES_SENT);
}

/* The RDS_INFO_* lists cannot keep the socket from closing, so the link keeps copies. */
static void rdsx_tcp_note_socket(struct rdsx_tcp_link *tl)
{
	struct sock *sk = tl->sock->sk;
	struct dst_entry *dst;

	tl->lport = inet_sk(sk)->inet_sport;
	tl->fport = inet_sk(sk)->inet_dport;
	rcu_read_lock();
	dst = rcu_dereference(sk->sk_dst_cache);
	if (dst)
		strscpy(tl->device, READ_ONCE(dst->dev)->name, sizeof(tl->device));
	rcu_read_unlock();
}

/*
 * Queues the multipath probe, which tells a plain peer that the connection has one path.
 * Without it, the peer would wait for the path count, or open eight streams.
 */
static bool rdsx_tcp_probe_paths(struct rdsx_link *link)
{
	bool queued;

	local_bh_disable();
	rdsx_tx_lock(link);
	queued = rdsx_tx_add_empty(link, RDSX_PORT_PING);
	rdsx_tx_unlock(link);
	local_bh_enable();
	return queued;
}

/* Return: why a link fails whose first header has given @err, or has a role. */
static enum rdsx_reason rdsx_tcp_hello_reason(const struct rdsx_tcp_hello *hello, int err)
{
	if (err == -EBADMSG || err == -ENOMEM)
		return err == -ENOMEM ? RDSX_REASON_NO_MEMORY : RDSX_REASON_BAD_TAG;
	return (err ? RDSX_REASON_NONE : rdsx_tcp_role_reason(hello->role)) ?:
	       RDSX_REASON_BAD_HANDSHAKE;
}

/*
 * Brings the link up once the peer's first header has arrived. No datagram is sent earlier:
 * the peer's TCP could acknowledge it on a socket that the peer's RDS then discards, and in
 * plain mode that TCP ACK frees the datagram.
 */
static void rdsx_tcp_handle_hello(struct rdsx_tcp_link *tl)
{
	struct rdsx_link *link = &tl->link;
	struct rdsx_tcp_hello hello;
	int err = rdsx_link_encrypted(link) ? rdsx_tcp_peek_encrypted(tl, &hello) :
					      rdsx_tcp_sock_peek(tl->sock, &hello);

	if (err == -EAGAIN)
		return;
	if (err || hello.role != RDSX_TCP_ROLE_DATA) {
		rdsx_tcp_fail(tl, rdsx_tcp_hello_reason(&hello, err));
		return;
	}
	if (!tl->settings.negotiate)
		hello = (struct rdsx_tcp_hello) {};
	if ((link->joined || rdsx_link_has_key(link)) && !hello.revision) {
		rdsx_tcp_fail(tl, RDSX_REASON_REJECTED);
		return;
	}
	tl->revision = hello.revision;
	tl->extended = hello.extended;
	link->peer_paused = hello.paused;
	link->rdsx_peer = hello.revision;
	link->features = hello.features;
	if ((!rdsx_tcp_link_connects(link) && !rdsx_tcp_batch_hello(tl)) ||
	    (!link->rdsx_peer && !rdsx_tcp_probe_paths(link))) {
		rdsx_tcp_fail(tl, RDSX_REASON_NO_MEMORY);
		return;
	}
	/* The kernel's RDS asks us to connect back when a program sends, but not after a reset. */
	link->must_reconnect = !link->rdsx_peer && rdsx_tcp_we_connect(&link->tuple);
	rdsx_tcp_note_socket(tl);
	tl->phase = RDSX_TCP_RUNNING;
	rdsx_link_up(link, hello.incarnation);
	rdsx_link_limit_release(link);
}

static void rdsx_tcp_connect_back(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_hello answer;

	if (!rdsx_tcp_sock_peek(tl->sock, &answer) && rdsx_tcp_role_reason(answer.role))
		rdsx_tcp_fail(tl, rdsx_tcp_role_reason(answer.role));
}

static bool rdsx_tcp_is_connect_back(const struct rdsx_tcp_link *tl)
{
	return tl->phase == RDSX_TCP_CONNECT_BACK || tl->phase == RDSX_TCP_CONNECT_BACK_SENT;
}

static void rdsx_tcp_check_socket(struct rdsx_tcp_link *tl)
{
	enum rdsx_reason reason;

	if (rdsx_tcp_in_state(tl, TCPF_SYN_SENT | TCPF_SYN_RECV | TCPF_ESTABLISHED))
		return;
	reason = rdsx_tcp_sock_reason(READ_ONCE(tl->sock->sk->sk_err));
	/* A peer accepts a connect-back request by closing its stream. */
	if (rdsx_tcp_is_connect_back(tl) && reason == RDSX_REASON_DISCONNECTED)
		return;
	/* A peer that knows no keys takes the request for garbage, or for a connect-back. */
	if (tl->phase != RDSX_TCP_RUNNING && reason == RDSX_REASON_DISCONNECTED)
		reason = tl->phase == RDSX_TCP_KEY ? RDSX_REASON_NO_KEY : RDSX_REASON_REJECTED;
	rdsx_tcp_fail(tl, reason);
}

static void rdsx_tcp_send_hello(struct rdsx_tcp_link *tl)
{
	u8 join[RDSX_JOIN_BYTES];
	int err = 0;

	if (tl->link.joined && !rdsx_link_has_key(&tl->link)) {
		rdsx_link_build_join(&tl->link, join);
		err = rdsx_tcp_sock_send(tl->sock, join, sizeof(join));
	}
	if (err)
		rdsx_tcp_fail(tl, rdsx_tcp_sock_reason(-err));
	else if (!rdsx_tcp_batch_hello(tl))
		rdsx_tcp_fail(tl, RDSX_REASON_NO_MEMORY);
}

/* Our stream is established, and has proved the link's key if there is one. */
static void rdsx_tcp_connected(struct rdsx_tcp_link *tl)
{
	if (rdsx_tcp_link_connects(&tl->link)) {
		tl->phase = RDSX_TCP_HELLO;
		rdsx_tcp_send_hello(tl);
		return;
	}
	tl->phase = RDSX_TCP_CONNECT_BACK_SENT;
	if (tl->settings.negotiate && !rdsx_link_has_key(&tl->link))
		rdsx_tcp_sock_send_role(tl->sock, RDSX_TCP_ROLE_CONNECT_BACK);
}

/* Moves the handshake on, and fails the link if the stream has ended or the hello is overdue. */
void rdsx_tcp_connect_advance(struct rdsx_tcp_link *tl)
{
	unsigned long deadline;

	if (tl->phase == RDSX_TCP_QUEUED && rdsx_link_limit_granted(&tl->link))
		rdsx_tcp_connect(tl);
	if (!tl->sock || rdsx_link_failed(&tl->link))
		return;
	deadline = tl->opened + RDSX_TCP_HANDSHAKE_TIMEOUT;
	if ((tl->phase == RDSX_TCP_CONNECTING || tl->phase == RDSX_TCP_CONNECT_BACK) &&
	    rdsx_tcp_in_state(tl, TCPF_ESTABLISHED)) {
		if (rdsx_link_has_key(&tl->link)) {
			tl->phase = RDSX_TCP_KEY;
			rdsx_tcp_key_request(tl);
		} else {
			rdsx_tcp_connected(tl);
		}
	}
	if (tl->phase == RDSX_TCP_KEY && !rdsx_link_failed(&tl->link) && rdsx_tcp_key_confirm(tl))
		rdsx_tcp_connected(tl);
	if (tl->phase == RDSX_TCP_HELLO && !rdsx_link_failed(&tl->link))
		rdsx_tcp_handle_hello(tl);
	if (rdsx_tcp_is_connect_back(tl))
		rdsx_tcp_connect_back(tl);
	rdsx_tcp_check_socket(tl);

	if (READ_ONCE(tl->rx.hello_done))
		return;
	if (time_after_eq(jiffies, deadline))
		rdsx_tcp_fail(tl, RDSX_REASON_TIMEOUT);
	else
		rdsx_link_wake_at(&tl->link, deadline);
}

/*
 * Decides whether the peer's connection request @req replaces @link.
 *
 * A request with a socket is a new stream that began with a valid header, so the peer has
 * given up the old stream. A connect-back request proves nothing: any program on the peer's
 * host can make one, and a plain peer makes many. So a live link stays, but sends a frame.
 * If the peer has restarted, its TCP answers with a reset, and we reconnect.
 */
bool rdsx_tcp_superseded_by(struct rdsx_link *link, struct rdsx_link *req)
{
	struct rdsx_tcp_link *tl = rdsx_tcp_link(link);

	if (rdsx_tcp_link(req)->sock || rdsx_tcp_in_state(tl, TCPF_CLOSE | TCPF_CLOSE_WAIT))
		return true;
	/* Our SYN is in TCP's backoff, but the request shows that the peer is reachable. */
	if (rdsx_tcp_in_state(tl, TCPF_SYN_SENT) && time_after(jiffies, tl->opened + HZ))
		return true;
	link->must_reconnect = true;
	atomic_or(1, &tl->tx.ack_due);
	return false;
}
