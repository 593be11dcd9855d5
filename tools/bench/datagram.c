// SPDX-License-Identifier: GPL-2.0
/*
 * Sending and checking numbered datagrams. The number is in the first and the
 * last eight bytes; the rest goes unchecked, as that would be measured too.
 */
#include <endian.h>
#include <errno.h>
#include <string.h>

#include "load.h"

#define LAST	(1ULL << 63)	/* ends a stream, and asks for a receipt */

static char *slot(const struct link *link, u32 index)
{
	return link->data + (size_t)index * link->plan.size;
}

void datagram_setup(struct link *link)
{
	u32 count = link->plan.batch ?: 1;
	struct iovec *iov = xcalloc(count, sizeof(*iov));

	link->batch = xcalloc(count, sizeof(*link->batch));
	link->data = xcalloc(count, link->plan.size);
	memset(link->data, 0x5a, (size_t)count * link->plan.size);
	for (u32 i = 0; i < count; i++) {
		iov[i] = (struct iovec){ slot(link, i), link->plan.size };
		link->batch[i].msg_hdr = (struct msghdr){ .msg_iov = &iov[i], .msg_iovlen = 1 };
	}
}

void datagram_stamp(struct link *link, char *data, u32 size, bool last)
{
	u64 number = htobe64(link->sent++ | (last ? LAST : 0));

	memcpy(data, &number, sizeof(number));
	memcpy(data + size - sizeof(number), &number, sizeof(number));
}

/* Return whether the datagram is the last of its stream. */
bool datagram_check(struct link *link, const char *data, size_t got, u32 size)
{
	u64 head, tail;

	if (got != size)
		fail("datagram %llu has %zu bytes, not %u", link->received, got, size);
	memcpy(&head, data, sizeof(head));
	memcpy(&tail, data + size - sizeof(tail), sizeof(tail));
	if (head != tail)
		fail("datagram %llu is damaged", link->received);
	head = be64toh(head);
	if ((head & ~LAST) != link->received)
		fail("datagram %llu came in place of %llu", head & ~LAST, link->received);
	link->received++;
	return head & LAST;
}

void datagram_send(struct link *link, u32 size, bool last)
{
	ssize_t sent;

	datagram_stamp(link, link->data, size, last);
	sent = sendto(link->fd, link->data, size, 0, link->peer_len ? &link->peer.sa : NULL,
		      link->peer_len);
	if (sent != size)
		fail("sendto: %s", sent < 0 ? strerror(errno) : "cut short");
	if (last && link->plan.protocol == PROTOCOL_TCP) {
		/* Push out what Nagle's algorithm holds back. */
		tcp_set_nodelay(link->fd, 1);
		tcp_set_nodelay(link->fd, 0);
	}
}

bool datagram_receive(struct link *link, u32 size)
{
	int flags = link->plan.protocol == PROTOCOL_TCP ? MSG_WAITALL : MSG_TRUNC;
	ssize_t got;

	link_wait(link);
	got = recv(link->fd, link->data, size, flags);
	if (got < 0)
		fail("recv: %m");
	return datagram_check(link, link->data, got, size);
}

void datagram_send_batch(struct link *link)
{
	u32 count = link->plan.batch;
	int sent;

	for (u32 i = 0; i < count; i++) {
		datagram_stamp(link, slot(link, i), link->plan.size, false);
		link->batch[i].msg_hdr.msg_name = &link->peer;
		link->batch[i].msg_hdr.msg_namelen = link->peer_len;
	}
	for (u32 done = 0; done < count; done += sent) {
		sent = sendmmsg(link->fd, link->batch + done, count - done, 0);
		if (sent < 0)
			fail("sendmmsg: %m");
	}
}

bool datagram_receive_batch(struct link *link)
{
	bool last = false;
	int got;

	link_wait(link);
	got = recvmmsg(link->fd, link->batch, link->plan.batch, MSG_WAITFORONE | MSG_TRUNC, NULL);
	if (got < 0)
		fail("recvmmsg: %m");
	for (int i = 0; i < got; i++)
		last = datagram_check(link, slot(link, i), link->batch[i].msg_len, link->plan.size);
	return last;
}
