// SPDX-License-Identifier: GPL-2.0
/* Writing an encrypted stream to its socket, and reading its first record. */
#include "tcp.h"

/* Makes tx.record of the next bytes of the batch. Return: false if memory ran out. */
static bool rdsx_tcp_encrypt_next(struct rdsx_tcp_link *tl, struct iov_iter *batch)
{
	u32 len = min_t(size_t, iov_iter_count(batch), RDSX_TCP_RECORD_MAX);
	struct rdsx_tcp_sender *tx = &tl->tx;
	struct page_frag *frag = &tx->frag;
	u8 *data;

	if (!skb_page_frag_refill(min_t(u32, len + RDSX_TCP_RECORD_OVERHEAD, PAGE_SIZE), frag,
				  GFP_KERNEL))
		return false;
	data = page_address(frag->page) + frag->offset;
	len = min(len, frag->size - frag->offset - RDSX_TCP_RECORD_OVERHEAD);
	/* The copy comes first, since a program can change its zero-copy pages at any time. */
	len = copy_from_iter(data + RDSX_TCP_RECORD_HEAD, len, batch);
	rdsx_tcp_record_build(&tl->link.session.tx, data, len);

	/* The fragment is not refilled until TCP has the record, so this needs no reference. */
	tx->record = (struct bio_vec) {
		.bv_page = frag->page,
		.bv_offset = frag->offset,
		.bv_len = len + RDSX_TCP_RECORD_OVERHEAD,
	};
	tx->record_left = tx->record.bv_len;
	frag->offset += tx->record.bv_len;
	return true;
}

/*
 * Like sock_sendmsg(), for the rest of the batch. The bytes of a record count as sent only when
 * TCP has taken all of it, so the next call must offer them again.
 */
int rdsx_tcp_send_encrypted(struct rdsx_tcp_link *tl, struct msghdr *batch)
{
	struct iov_iter *iter = &batch->msg_iter;
	struct rdsx_tcp_sender *tx = &tl->tx;
	int done = 0;

	if (tx->record_left)
		iov_iter_advance(iter, tx->record.bv_len - RDSX_TCP_RECORD_OVERHEAD);
	while (tx->record_left || (iov_iter_count(iter) && rdsx_tcp_encrypt_next(tl, iter))) {
		struct msghdr msg = {
			.msg_flags = batch->msg_flags | MSG_SPLICE_PAGES | MSG_NO_SHARED_FRAGS |
				     (iov_iter_count(iter) ? MSG_MORE : 0),
		};
		int sent;

		iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, &tx->record, 1, tx->record.bv_len);
		iov_iter_advance(&msg.msg_iter, tx->record.bv_len - tx->record_left);
		sent = sock_sendmsg(tl->sock, &msg);
		if (sent < 0)
			return sent == -EAGAIN ? done : sent;
		tx->record_left -= sent;
		if (tx->record_left)
			break;
		done += tx->record.bv_len - RDSX_TCP_RECORD_OVERHEAD;
	}
	return done;
}

/*
 * Like rdsx_tcp_sock_peek(). The first record leaves the socket, and waits in rx.record for the
 * receiver. This also returns -EBADMSG for a wrong tag, and -ENOMEM.
 */
int rdsx_tcp_peek_encrypted(struct rdsx_tcp_link *tl, struct rdsx_tcp_hello *hello)
{
	struct rdsx_tcp_record *record = &tl->rx.record;

	if (!record->data)
		record->data = kvmalloc(RDSX_TCP_RECORD_BUFFER, GFP_KERNEL);
	if (!record->data)
		return -ENOMEM;
	while (!record->len) {
		int ret = rdsx_tcp_sock_recv(tl->sock, record->data + record->filled,
					     rdsx_tcp_record_room(record), 0);

		ret = ret ? rdsx_tcp_record_fill(record, &tl->link.session.rx, ret) : -EAGAIN;
		if (ret)
			return ret;
	}
	if (record->len < sizeof(struct rdsx_header) ||
	    rdsx_tcp_hello_parse(hello, (const void *)record->data))
		return -EPROTO;
	return 0;
}
