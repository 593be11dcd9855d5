// SPDX-License-Identifier: GPL-2.0
/* A key's handshake at the start of a stream, at either end. */
#include "tcp.h"

/* A request or an answer. */
struct rdsx_tcp_key_frame {
	struct rdsx_header	header;
	u8			message[RDSX_KEY_MESSAGE_BYTES];
};

#define RDSX_TCP_KEY_FRAME	offsetofend(struct rdsx_tcp_key_frame, message)

static const enum rdsx_reason rdsx_tcp_refusals[] = {
	[RDSX_TCP_ROLE_NAT]		= RDSX_REASON_NAT,
	[RDSX_TCP_ROLE_KEY_NEEDED]	= RDSX_REASON_KEY_NEEDED,
	[RDSX_TCP_ROLE_NO_KEY]		= RDSX_REASON_NO_KEY,
	[RDSX_TCP_ROLE_WRONG_KEY]	= RDSX_REASON_WRONG_KEY,
};

/* Return: why the acceptor has refused our stream, or RDSX_REASON_NONE if @role is no refusal. */
enum rdsx_reason rdsx_tcp_role_reason(enum rdsx_tcp_role role)
{
	return rdsx_tcp_refusals[role];
}

static int rdsx_tcp_key_send(struct socket *sock, struct rdsx_tcp_key_frame *frame)
{
	rdsx_tcp_role_build(&frame->header, RDSX_TCP_ROLE_KEY);
	return rdsx_tcp_sock_send(sock, frame, RDSX_TCP_KEY_FRAME);
}

static bool rdsx_tcp_key_sent(struct rdsx_tcp_link *tl, int err)
{
	if (err)
		rdsx_link_fail(&tl->link, rdsx_tcp_sock_reason(-err));
	return !err;
}

void rdsx_tcp_key_request(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_key_frame frame;

	if (rdsx_link_key_request(&tl->link, frame.message))
		rdsx_tcp_key_sent(tl, rdsx_tcp_key_send(tl->sock, &frame));
}

/* Return: whether the answer has come, and the confirmation has left. */
bool rdsx_tcp_key_confirm(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_key_frame frame;
	struct rdsx_tcp_hello hello;
	int err = rdsx_tcp_sock_peek(tl->sock, &hello);
	u32 id;

	if (err == -EAGAIN)
		return false;
	if (err || hello.role != RDSX_TCP_ROLE_KEY) {
		/* The kernel's RDS begins as usual, whatever it is sent. */
		rdsx_link_fail(&tl->link, err ? RDSX_REASON_BAD_HANDSHAKE :
				rdsx_tcp_role_reason(hello.role) ?: RDSX_REASON_NO_KEY);
		return false;
	}
	return !rdsx_tcp_sock_read(tl->sock, &frame, RDSX_TCP_KEY_FRAME) &&
	       rdsx_link_key_confirm(&tl->link, frame.message, &id) &&
	       rdsx_tcp_key_sent(tl, rdsx_tcp_sock_send(tl->sock, frame.message,
							sizeof(frame.message)));
}

static int rdsx_tcp_key_answer(const struct rdsx_call *call, struct socket *sock,
			       struct rdsx_session *session)
{
	struct rdsx_tcp_key_frame frame;
	struct rdsx_tcp_hello hello;
	int err = rdsx_tcp_sock_peek(sock, &hello);
	enum rdsx_reason reason;

	if (err || hello.role != RDSX_TCP_ROLE_KEY)
		return err == -EAGAIN ? -ENODATA : -ENOMSG;
	err = rdsx_tcp_sock_read(sock, &frame, RDSX_TCP_KEY_FRAME);
	if (err)
		return err;

	reason = rdsx_key_answer(call, frame.message, 0, session);
	if (rdsx_reason_is_key(reason))
		rdsx_tcp_sock_send_role(sock, reason == RDSX_REASON_NO_KEY ?
					      RDSX_TCP_ROLE_NO_KEY : RDSX_TCP_ROLE_WRONG_KEY);
	return reason || rdsx_tcp_key_send(sock, &frame) ? -EACCES : 0;
}

/**
 * rdsx_tcp_key_accept - take the acceptor's next steps
 * @call: the stream's call
 * @sock: its socket
 * @session: zeroed for the first call, and kept for the next
 * @confirmation: the result
 *
 * Return: 0 once the caller has proved a key; -ENODATA if no header has arrived; -ENOMSG if the
 * stream begins otherwise; -EAGAIN during the handshake; or another error if that has failed.
 */
int rdsx_tcp_key_accept(const struct rdsx_call *call, struct socket *sock,
			struct rdsx_session *session, struct rdsx_confirmation *confirmation)
{
	u8 message[RDSX_KEY_MESSAGE_BYTES];
	int err = session->fingerprint ? 0 : rdsx_tcp_key_answer(call, sock, session);

	err = err ?: rdsx_tcp_sock_read(sock, message, sizeof(message)) ?:
	      rdsx_key_check(session, message, confirmation);
	if (err == -EBADMSG) {
		rdsx_key_refuse(call, RDSX_REASON_WRONG_KEY);
		rdsx_tcp_sock_send_role(sock, RDSX_TCP_ROLE_WRONG_KEY);
	}
	return err;
}
