// SPDX-License-Identifier: GPL-2.0
/*
 * Building the batch: the frames that the next sock_sendmsg() call takes. Callers hold
 * tx.lock, except for the hello.
 *
 * The rest of a partly batched datagram goes first. Then come the congestion map,
 * transfers, control frames, new datagrams, and lastly a bare ACK. Headers and small payloads
 * are copied into one page fragment; TCP sends a large payload from the datagram's own pages.
 */
#include "tcp.h"

#define RDSX_TCP_FRAME_ROOM	(sizeof(struct rdsx_header) + RDSX_DGRAM_INLINE)
/* This fills TCP's largest skbs, yet does not delay a control frame for long. */
#define RDSX_TCP_BATCH_BYTES	SZ_256K
/* The most datagrams that are taken under one rdsx_tx_lock(). */
#define RDSX_TCP_RUN		32U

static bool rdsx_tcp_batch_has_room(const struct rdsx_tcp_sender *tx)
{
	return !tx->dgram && !tx->zc_dgram && tx->nr_vecs < RDSX_TCP_VECS &&
	       tx->bytes < RDSX_TCP_BATCH_BYTES &&
	       tx->frag.size - tx->frag.offset >= RDSX_TCP_FRAME_ROOM;
}

static void rdsx_tcp_batch_add(struct rdsx_tcp_sender *tx, struct page *page, u32 offset, u32 len)
{
	struct bio_vec *last = tx->nr_vecs ? &tx->vecs[tx->nr_vecs - 1] : NULL;

	tx->bytes += len;
	if (last && last->bv_page == page && last->bv_offset + last->bv_len == offset) {
		last->bv_len += len;
		return;
	}
	get_page(page);
	tx->vecs[tx->nr_vecs++] = (struct bio_vec) {
		.bv_page = page, .bv_offset = offset, .bv_len = len,
	};
}

/* Copies a header and @len bytes of payload into the batch. */
static void rdsx_tcp_batch_frame(struct rdsx_tcp_sender *tx, const struct rdsx_header *header,
				 const void *payload, u32 len)
{
	u8 *to = page_address(tx->frag.page) + tx->frag.offset;

	memcpy(to, header, sizeof(*header));
	if (len)
		memcpy(to + sizeof(*header), payload, len);
	rdsx_tcp_batch_add(tx, tx->frag.page, tx->frag.offset, sizeof(*header) + len);
	tx->frag.offset += sizeof(*header) + len;
	tx->frames++;
}

/* Adds as many pages of tx->dgram as fit in the batch. */
static void rdsx_tcp_batch_pages(struct rdsx_tcp_sender *tx)
{
	struct rdsx_dgram *dgram = tx->dgram;

	if (rdsx_dgram_is_zerocopy(dgram))
		tx->zc_dgram = rdsx_dgram_get(dgram);
	while (tx->next_vec < dgram->nr_vecs && tx->nr_vecs < RDSX_TCP_VECS) {
		const struct bio_vec *vec = &dgram->vecs[tx->next_vec++];

		rdsx_tcp_batch_add(tx, vec->bv_page, vec->bv_offset, vec->bv_len);
	}
	if (tx->next_vec < dgram->nr_vecs)
		return;
	tx->batched = tx->last_sent;
	tx->dgram = NULL;
	rdsx_dgram_put(dgram);
}

static void rdsx_tcp_header_of(struct rdsx_header *header, const struct rdsx_dgram_hdr *hdr,
			       u64 ack)
{
	*header = (struct rdsx_header) { .ack = cpu_to_be64(ack) };
	rdsx_header_fill(header, hdr);
}

static void rdsx_tcp_batch_dgram(struct rdsx_tcp_sender *tx, const struct rdsx_header *header,
				 struct rdsx_dgram *dgram)
{
	rdsx_tcp_batch_frame(tx, header, dgram->data, dgram->vecs ? 0 : dgram->hdr.len);
	if (dgram->vecs) {
		tx->dgram = rdsx_dgram_get(dgram);
		tx->next_vec = 0;
		rdsx_tcp_batch_pages(tx);
	} else {
		tx->batched = tx->last_sent;
	}
}

/* A @type of 0 is a bare ACK. */
static void rdsx_tcp_batch_control(struct rdsx_tcp_link *tl, enum rdsx_control type, u64 seq)
{
	struct rdsx_header header = {
		.seq = cpu_to_be64(seq),
		.ack = cpu_to_be64(tl->tx.ack),
		.credit = type == RDSX_CONTROL_TRANSPORT ? tl->tx.transport_sent : 0,
		.hints = rdsx_tx_hints(&tl->link),
	};

	if (type)
		rdsx_header_control(&header, type, 0);
	if (type == RDSX_CONTROL_PROBE)
		rdsx_tcp_count(TX_PROBES);
	if (header.hints & RDSX_HINT_ALL_ACKED)
		tl->tx.all_acked_due = false;
	rdsx_tcp_batch_frame(&tl->tx, &header, NULL, 0);
}

static bool rdsx_tcp_batch_cong_map(struct rdsx_tcp_link *tl, bool hello)
{
	struct rdsx_dgram *cong_map = rdsx_tx_cong_map(&tl->link);
	struct rdsx_header header;

	if (!cong_map)
		return false;
	rdsx_tcp_header_of(&header, &cong_map->hdr, tl->tx.ack);
	if (hello)
		rdsx_tcp_hello_build(&header, rdsx_link_incarnation(&tl->link));
	rdsx_tcp_batch_dgram(&tl->tx, &header, cong_map);
	rdsx_dgram_put(cong_map);
	return true;
}

static bool rdsx_tcp_batch_begin(struct rdsx_tcp_sender *tx)
{
	return skb_page_frag_refill(RDSX_TCP_FRAME_ROOM, &tx->frag, GFP_KERNEL);
}

/*
 * Batches our congestion map, whose header carries the hello. The work item calls this
 * without tx.lock, since nobody else sends before the link is up.
 * Return: false if memory ran out.
 */
bool rdsx_tcp_batch_hello(struct rdsx_tcp_link *tl)
{
	return rdsx_tcp_batch_begin(&tl->tx) && rdsx_tcp_batch_cong_map(tl, tl->settings.negotiate);
}

static void rdsx_tcp_batch_due(struct rdsx_tcp_link *tl)
{
	struct rdsx_dgram *message = rdsx_tx_next_transfer(&tl->link);
	struct rdsx_header header;
	enum rdsx_control type;
	u64 seq;

	if (!message) {
		type = rdsx_tx_next_control(&tl->link, &seq);
		rdsx_tcp_batch_control(tl, type, seq);
		return;
	}
	rdsx_tcp_header_of(&header, &message->hdr, tl->tx.ack);
	rdsx_tcp_batch_dgram(&tl->tx, &header, message);
	rdsx_dgram_put(message);
}

/*
 * Takes the next datagram, and if that is inline, those after it that the page fragment has
 * room for. The caller holds rdsx_tx_lock(). Return: how many references are in @dgrams.
 */
static unsigned int rdsx_tcp_take(struct rdsx_tcp_link *tl, struct rdsx_dgram **dgrams)
{
	u32 room = tl->tx.frag.size - tl->tx.frag.offset - RDSX_TCP_FRAME_ROOM;
	struct rdsx_dgram *first = rdsx_tx_peek(&tl->link);
	struct rdsx_tx_run run = { .max_len = RDSX_DGRAM_INLINE };

	if (first)
		first = rdsx_tx_take(&tl->link, first);
	if (!first)
		return 0;
	dgrams[0] = rdsx_dgram_get(first);
	if (first->vecs || !rdsx_tx_backlog(&tl->link))
		return 1;
	run.left = min_t(u32, RDSX_TCP_RUN - 1, room / (2 * sizeof(struct rdsx_header)));
	run.room = room - run.left * sizeof(struct rdsx_header);
	return 1 + rdsx_tx_take_run(&tl->link, &run, dgrams + 1, run.left);
}

/* Adds a datagram that has been taken, and consumes a reference to it. */
static void rdsx_tcp_batch_taken(struct rdsx_tcp_link *tl, struct rdsx_dgram *dgram, bool ask)
{
	const struct rdsx_dgram_hdr *hdr = &dgram->hdr;
	struct rdsx_tcp_sender *tx = &tl->tx;
	struct rdsx_header header;

	tx->last_sent = hdr->seq;
	rdsx_tcp_header_of(&header, hdr, tx->ack);
	if (ask)
		header.flags |= RDSX_FLAG_ACK_REQUIRED;
	/* The multipath probe (port 1 to port 0) and its reply carry the path count. */
	if (unlikely(hdr->sport + hdr->dport == RDSX_PORT_RESERVED))
		rdsx_tcp_header_set_npaths(&header);
	else if (unlikely(dgram->has_ctx))
		rdsx_extensions_build(header.ext, &dgram->tx.ctx->ext);
	rdsx_tcp_batch_dgram(tx, &header, dgram);
	rdsx_dgram_put(dgram);
}

/*
 * All senders to the peer wait for rdsx_tx_lock(), so datagrams are only taken under it.
 *
 * Return: whether there were any.
 */
static bool rdsx_tcp_batch_unsent(struct rdsx_tcp_link *tl)
{
	struct rdsx_dgram *dgrams[RDSX_TCP_RUN] __uninitialized;
	struct rdsx_tcp_sender *tx = &tl->tx;
	struct rdsx_link *link = &tl->link;
	unsigned int i, count;
	bool ask;

	rdsx_tx_lock(link);
	count = rdsx_tcp_take(tl, dgrams);
	ask = count ? link->rdsx_peer && rdsx_tx_ack_required(link) : rdsx_tx_probe_due(link);
	rdsx_tx_unlock(link);

	for (i = 0; i < count; i++)
		rdsx_tcp_batch_taken(tl, dgrams[i], ask && i == count - 1);
	if (count) {
		WRITE_ONCE(tx->answered, false);
		tx->all_acked_due = link->rdsx_peer;
	} else if (ask) {
		rdsx_tcp_batch_control(tl, RDSX_CONTROL_PROBE, 0);
	}
	if (ask)
		atomic64_set(&tx->ack_requested, tx->last_sent);
	return count;
}

static void rdsx_tcp_batch_data(struct rdsx_tcp_link *tl)
{
	local_bh_disable();
	while (rdsx_tx_control_due(&tl->link) && rdsx_tcp_batch_has_room(&tl->tx))
		rdsx_tcp_batch_due(tl);
	while (rdsx_tcp_batch_has_room(&tl->tx) && !rdsx_tx_idle(&tl->link) &&
	       rdsx_tcp_batch_unsent(tl))
		;
	local_bh_enable();
}

/* Fills an empty batch. Return: true if there may be more to send than the batch holds. */
bool rdsx_tcp_batch_fill(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_sender *tx = &tl->tx;
	struct rdsx_link *link = &tl->link;
	bool ack_due;

	lockdep_assert_held(&tx->lock);
	if (tx->dgram)
		rdsx_tcp_batch_pages(tx);
	if (unlikely(!rdsx_tcp_batch_begin(tx)))
		goto no_memory;
	if (!rdsx_tcp_batch_has_room(tx))
		return true;

	/*
	 * Clear the flag before reading the ACK number. The receiver stores the number and
	 * then sets the flag. In the other order it could do both between our two steps,
	 * and we would clear its request but send the old number. The exchange pairs with
	 * the release in rdsx_tcp_recv_deliver().
	 */
	ack_due = atomic_xchg(&tx->ack_due, 0);
	tx->ack = link->rdsx_peer ? atomic64_read(&tl->rx.ack) : 0;

	if (unlikely(tx->transport_sent != READ_ONCE(link->default_type)) && tl->extended) {
		tx->transport_sent = READ_ONCE(link->default_type);
		rdsx_tcp_batch_control(tl, RDSX_CONTROL_TRANSPORT, 0);
		return true;
	}
	/* A plain peer would take a bare ACK for a datagram, so it gets a congestion map. */
	if (unlikely(rdsx_tx_cong_map_due(link) || (ack_due && !link->rdsx_peer)) &&
	    !rdsx_tcp_batch_cong_map(tl, false))
		rdsx_link_wake_at(link, jiffies + RDSX_MEMORY_RETRY);
	if (rdsx_tcp_batch_has_room(tx))
		rdsx_tcp_batch_data(tl);
	if (ack_due && link->rdsx_peer && !tx->frames) {
		rdsx_tcp_batch_control(tl, 0, 0);
		rdsx_tcp_count(ACK_SENT);
	}
	return !rdsx_tcp_batch_has_room(tx);

no_memory:
	rdsx_link_wake_at(link, jiffies + RDSX_MEMORY_RETRY);
	return false;
}

void rdsx_tcp_batch_clear(struct rdsx_tcp_sender *tx)
{
	while (tx->nr_vecs)
		put_page(tx->vecs[--tx->nr_vecs].bv_page);
	if (tx->zc_dgram)
		rdsx_dgram_put(tx->zc_dgram);
	tx->zc_dgram = NULL;
	tx->bytes = 0;
	tx->done = 0;
	tx->frames = 0;
}
