// SPDX-License-Identifier: GPL-2.0
/*
 * From an address to a running stream, in the connection's work item.
 *
 *	the lower address:  DIALLING -> GREETING -> RUNNING
 *	the higher address: CUEING -> CUED; an accepted socket starts at GREETING
 *
 * The higher side cannot make a stream. It dials all the same, as a cue for the
 * lower to do so, and that link lasts until the peer's takes its place.
 */
#include "tcp.h"

#define RDSX_TCP_HANDSHAKE_TIMEOUT	(5 * HZ)

static void rdsx_tcp_fail(struct rdsx_tcp_link *tl, enum rdsx_reason reason)
{
	rdsx_link_fail(&tl->link, reason);
}

static bool rdsx_tcp_in_state(const struct rdsx_tcp_link *tl, int states)
{
	return BIT(inet_sk_state_load(tl->sock->sk)) & states;
}

/* A passive link has the accepted socket, or else none if the peer gave a cue. */
void rdsx_tcp_connect_start(struct rdsx_tcp_link *tl)
{
	int err;

	tl->opened = jiffies;
	if (tl->sock) {
		tl->phase = RDSX_TCP_HELLO;
		rdsx_tcp_sock_attach(tl);
		/* At once, so that a plain peer's data is read even if another offer is next. */
		rdsx_tcp_connect_advance(tl);
		return;
	}

	tl->link.must_reconnect = tl->link.passive;
	tl->phase = rdsx_tcp_we_connect(&tl->link.tuple) ? RDSX_TCP_CONNECTING :
							   RDSX_TCP_CONNECT_BACK;
	err = rdsx_tcp_sock_connect(tl);
	if (err)
		rdsx_tcp_fail(tl, rdsx_tcp_sock_reason(-err));
	else if (tl->phase == RDSX_TCP_CONNECT_BACK)
		rdsx_tcp_count(CUES_SENT);
}

/* For the lists, which cannot keep the socket from closing. */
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

/* A plain peer is told that there is one path, or it would wait to hear, or open eight. */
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

/* We hold our data until here, since a socket that the peer discards may acknowledge it. */
static void rdsx_tcp_handle_hello(struct rdsx_tcp_link *tl)
{
	struct rdsx_link *link = &tl->link;
	struct rdsx_tcp_hello hello;
	int err = rdsx_tcp_sock_peek(tl->sock, &hello);

	if (err == -EAGAIN)
		return;
	if (err || hello.role != RDSX_TCP_ROLE_DATA) {
		rdsx_tcp_fail(tl, !err && hello.role == RDSX_TCP_ROLE_NAT ?
					  RDSX_REASON_NAT :
					  RDSX_REASON_BAD_HANDSHAKE);
		return;
	}
	if (!tl->settings.negotiate)
		hello = (struct rdsx_tcp_hello) {};
	tl->revision = hello.revision;
	tl->extended = hello.extended;
	link->peer_paused = hello.paused;
	link->rdsx_peer = hello.revision;
	if ((!rdsx_tcp_we_connect(&link->tuple) && !rdsx_tcp_batch_hello(tl)) ||
	    (!link->rdsx_peer && !rdsx_tcp_probe_paths(link))) {
		rdsx_tcp_fail(tl, RDSX_REASON_NO_MEMORY);
		return;
	}
	/* The kernel's RDS gives a cue when a program sends, but not after a reset. */
	link->must_reconnect = !link->rdsx_peer && rdsx_tcp_we_connect(&link->tuple);
	rdsx_tcp_note_socket(tl);
	tl->phase = RDSX_TCP_RUNNING;
	rdsx_link_up(link, hello.incarnation);
}

static void rdsx_tcp_connect_back(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_hello answer;

	if (tl->phase == RDSX_TCP_CONNECT_BACK && rdsx_tcp_in_state(tl, TCPF_ESTABLISHED)) {
		tl->phase = RDSX_TCP_CONNECT_BACK_SENT;
		if (tl->settings.negotiate)
			rdsx_tcp_sock_send_role(tl->sock, RDSX_TCP_ROLE_CONNECT_BACK);
	}
	if (!rdsx_tcp_sock_peek(tl->sock, &answer) && answer.role == RDSX_TCP_ROLE_NAT)
		rdsx_tcp_fail(tl, RDSX_REASON_NAT);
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
	/* That is how a peer takes a cue. */
	if (rdsx_tcp_is_connect_back(tl) && reason == RDSX_REASON_DISCONNECTED)
		return;
	if (tl->phase != RDSX_TCP_RUNNING && reason == RDSX_REASON_DISCONNECTED)
		reason = RDSX_REASON_REJECTED;
	rdsx_tcp_fail(tl, reason);
}

/* Takes the next step, if one is due, and notices the stream's end. */
void rdsx_tcp_connect_advance(struct rdsx_tcp_link *tl)
{
	unsigned long deadline = tl->opened + RDSX_TCP_HANDSHAKE_TIMEOUT;

	if (tl->phase == RDSX_TCP_CONNECTING && rdsx_tcp_in_state(tl, TCPF_ESTABLISHED)) {
		tl->phase = RDSX_TCP_HELLO;
		if (!rdsx_tcp_batch_hello(tl))
			rdsx_tcp_fail(tl, RDSX_REASON_NO_MEMORY);
	}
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
 * A new stream has begun as RDS does, so the peer has given the old one up. A cue
 * proves nothing: any program of that host can give one, and a plain peer gives
 * many. If the peer has restarted, the first thing that we send will show that.
 */
bool rdsx_tcp_superseded_by(struct rdsx_link *link, struct rdsx_link *req)
{
	struct rdsx_tcp_link *tl = rdsx_tcp_link(link);

	if (rdsx_tcp_link(req)->sock || rdsx_tcp_in_state(tl, TCPF_CLOSE | TCPF_CLOSE_WAIT))
		return true;
	/* TCP is backing off from a host that has just shown that it is there. */
	if (rdsx_tcp_in_state(tl, TCPF_SYN_SENT) && time_after(jiffies, tl->opened + HZ))
		return true;
	link->must_reconnect = true;
	atomic_set(&tl->tx.ack_due, 1);
	return false;
}
