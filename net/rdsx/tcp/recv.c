// SPDX-License-Identifier: GPL-2.0
/*
 * Parsing the stream into datagrams. This runs under the socket's lock, mostly in TCP's
 * softirq. Bytes that cannot be handled yet stay in the socket, so TCP's window closes; the
 * work item later continues where parsing stopped.
 */
#include <linux/highmem.h>
#include <page_pool_ref.h>

#include "hooks.h"

/* What a plain peer's closing streams may force on full sockets: a whole receive buffer. */
#define RDSX_TCP_FORCE_BYTES	SZ_8M
/* Smaller pieces are copied, which bounds a datagram's vector. A full Ethernet frame has more. */
#define RDSX_TCP_PAGE_FLIP_MIN	SZ_1K
/* How many times a closing link waits RDSX_MEMORY_RETRY for memory. */
#define RDSX_TCP_DRAIN_TRIES	300

static void rdsx_tcp_recv_fail(struct rdsx_tcp_link *tl, enum rdsx_reason reason)
{
	tl->rx.stopped = true;
	tl->rx.broken = true;
	rdsx_link_fail(&tl->link, reason);
}

static void rdsx_tcp_await_memory(struct rdsx_tcp_link *tl)
{
	WRITE_ONCE(tl->rx.stopped, true);
	rdsx_tcp_count(RX_NO_MEMORY);
	/*
	 * A timer that is pending is left alone, with no barrier. The work item that it starts
	 * must see rx.stopped, which rdsx_tcp_recv_resume() reads without a lock.
	 */
	smp_mb();
	rdsx_link_wake_at(&tl->link, jiffies + RDSX_MEMORY_RETRY);
}

/* A socket has refused a datagram that a plain peer will not send again. */
static void rdsx_tcp_recv_refused(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_receiver *rx = &tl->rx;
	size_t limit = max(tl->settings.rcvbuf, RDSX_TCP_FORCE_BYTES);

	if (rx->draining && rdsx_rx_force(&tl->link, &rx->complete, limit))
		return;
	rx->broken |= rx->draining;
	WRITE_ONCE(rx->stopped, true);
}

static void rdsx_tcp_recv_deliver(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_receiver *rx = &tl->rx;

	if (!list_empty(&rx->complete)) {
		u64 ack;

		/* A woken reader may reply at once on another CPU, and must not coalesce. */
		WRITE_ONCE(tl->tx.answered, true);
		ack = rdsx_rx_dgrams(&tl->link, &rx->complete);
		if (likely(ack))
			atomic64_set(&rx->ack, ack);
		if (unlikely(tl->link.refusing))
			rdsx_tcp_count(RX_WITHHELD);
		if (unlikely(!list_empty(&rx->complete)))
			rdsx_tcp_recv_refused(tl);
	}
	if (rx->ack_wanted) {
		rx->ack_wanted = false;
		/*
		 * Publishes rx->ack. Pairs with the exchange in rdsx_tcp_batch_fill(). Others set
		 * the flag with atomic_or(), since a plain store over ours would undo the release.
		 */
		atomic_set_release(&tl->tx.ack_due, 1);
		rx->wake = true;
	}
}

static void rdsx_tcp_recv_ack(struct rdsx_tcp_link *tl, u64 ack)
{
	struct rdsx_tcp_receiver *rx = &tl->rx;
	u64 ack_requested;

	if (ack <= rx->peer_ack)
		return;
	rdsx_rx_ack(&tl->link, ack);
	/* Only one ACK request is outstanding at a time, so another may wait for this ACK. */
	ack_requested = atomic64_read(&tl->tx.ack_requested);
	rx->wake |= rx->peer_ack < ack_requested && ack_requested <= ack &&
		    rdsx_tx_in_flight(&tl->link);
	rx->peer_ack = ack;
}

static void rdsx_tcp_recv_control(struct rdsx_tcp_link *tl, const struct rdsx_frame *frame)
{
	if (frame->kind == RDSX_FRAME_ACK)
		rdsx_tcp_count(ACK_RECEIVED);
	if (frame->kind == RDSX_FRAME_CONTROL && frame->control == RDSX_CONTROL_TRANSPORT) {
		WRITE_ONCE(tl->rx.peer_transport, frame->credit);
		/* Sockets may be waiting for this, to fall back or to return. */
		tl->rx.wake = true;
	}
	tl->rx.ack_wanted |= frame->hdr.flags & RDSX_FLAG_ACK_REQUIRED;
	/* These two apply to the datagrams that preceded them, so deliver those first. */
	if (frame->hints & RDSX_HINT_ALL_ACKED || frame->control == RDSX_CONTROL_RETRY)
		rdsx_tcp_recv_deliver(tl);
	if (rdsx_rx_control(&tl->link, frame))
		tl->rx.wake = true;
}

/*
 * Handles a complete header. Unless parsing stops, either the frame is finished on return,
 * or rx->dgram is ready for its payload.
 */
static void rdsx_tcp_recv_begin(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_receiver *rx = &tl->rx;
	/* In the first header, the hello takes the place of an rdsx peer's usual fields. */
	bool rdsx_peer = tl->link.rdsx_peer && rx->hello_done;
	struct rdsx_frame frame;
	int err;

	err = rdsx_tcp_header_parse(&frame, &rx->header, rdsx_peer);
	if (unlikely(err)) {
		rdsx_tcp_recv_fail(tl, rdsx_frame_reason(err));
		return;
	}
	if (rdsx_peer)
		rdsx_tcp_recv_ack(tl, frame.ack);
	if (frame.kind != RDSX_FRAME_FRAGMENT) {
		if (rdsx_peer)
			rdsx_tcp_recv_control(tl, &frame);
		rx->header_len = 0;
		return;
	}

	if (rdsx_tcp_hook_hold_frame(tl, &frame.hdr))
		return;
	rx->dgram = rdsx_dgram_alloc(&frame.hdr, GFP_ATOMIC | __GFP_NOWARN);
	if (unlikely(!rx->dgram)) {
		rdsx_tcp_await_memory(tl);
		return;
	}
	rx->dgram->pp_recycle = true;
	rx->missing = frame.size;
	if (unlikely(frame.ext[0]) && tl->link.features & RDSX_FEATURE_TRANSFER) {
		struct rdsx_extensions ext;

		rdsx_extensions_parse(&ext, frame.ext);
		rdsx_dgram_set_extensions(rx->dgram, &ext);
	}
	/* Note when reassembly began. Only a large datagram is worth reading the clock for. */
	if (rx->dgram->vecs)
		rx->dgram->rx.stamp = ktime_get_real();
}

static void rdsx_tcp_recv_end(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_receiver *rx = &tl->rx;
	struct rdsx_dgram *dgram = rx->dgram;

	if (unlikely(dgram->hdr.flags & RDSX_FLAG_CONG_MAP)) {
		if (rdsx_rx_cong_map(&tl->link, dgram)) {
			rdsx_tcp_await_memory(tl);
			return;
		}
		rdsx_dgram_put(dgram);
	} else if (rdsx_rx_is_transfer(&tl->link, dgram)) {
		rdsx_rx_transfer(&tl->link, dgram);
	} else {
		rx->ack_wanted |= tl->link.rdsx_peer && dgram->hdr.flags & RDSX_FLAG_ACK_REQUIRED;
		list_add_tail(&dgram->node, &rx->complete);
	}
	rx->dgram = NULL;
	rx->header_len = 0;
	WRITE_ONCE(rx->hello_done, true);
}

/* Handles the header or the payload if it is complete. This consumes no bytes. */
static void rdsx_tcp_recv_advance(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_receiver *rx = &tl->rx;

	if (!rx->dgram && rx->header_len == sizeof(rx->header))
		rdsx_tcp_recv_begin(tl);
	if (rx->dgram && !rx->missing)
		rdsx_tcp_recv_end(tl);
}

static u32 rdsx_tcp_recv_payload(struct rdsx_tcp_link *tl, const void *data, u32 len,
				 struct page *page)
{
	struct rdsx_dgram *dgram = tl->rx.dgram;
	u32 done;

	/* A datagram's first and last pieces may have any size. */
	if (page && (len >= RDSX_TCP_PAGE_FLIP_MIN || !dgram->filled || len == tl->rx.missing ||
		     rdsx_dgram_ends_at(dgram, page, data - page_address(page))) &&
	    rdsx_dgram_may_keep(dgram, page, len) &&
	    !rdsx_dgram_add_page(dgram, page, data - page_address(page), len)) {
		rdsx_tcp_count(RX_HANDED_ON);
		return len;
	}
	rdsx_tcp_count(RX_COPIED);
	done = rdsx_dgram_append(dgram, data, len);
	if (unlikely(done < len))
		rdsx_tcp_await_memory(tl);
	return done;
}

/*
 * @page is the page of @data if a datagram may keep a reference to it, and otherwise NULL.
 * Return: the number of bytes consumed.
 */
static u32 rdsx_tcp_recv_bytes(struct rdsx_tcp_link *tl, const void *data, u32 len,
			       struct page *page)
{
	struct rdsx_tcp_receiver *rx = &tl->rx;
	u32 used = 0, part;

	while (used < len && !rx->stopped) {
		if (rx->dgram) {
			part = rdsx_tcp_recv_payload(tl, data + used, min(len - used, rx->missing),
						     page);
			rx->missing -= part;
		} else {
			part = min_t(u32, len - used, sizeof(rx->header) - rx->header_len);
			memcpy((void *)&rx->header + rx->header_len, data + used, part);
			rx->header_len += part;
		}
		used += part;
		rdsx_tcp_recv_advance(tl);
		rdsx_tcp_hook_reset(tl);
	}
	return used;
}

static void rdsx_tcp_recv_plaintext(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_record *record = &tl->rx.record;

	if (record->done < record->len)
		record->done += rdsx_tcp_recv_bytes(tl, record->data + record->done,
						    record->len - record->done, NULL);
}

/* A record is copied before its tag is checked, since a sender on this host may own its pages. */
static noinline u32 rdsx_tcp_recv_records(struct rdsx_tcp_link *tl, const void *data, u32 len)
{
	struct rdsx_tcp_record *record = &tl->rx.record;
	u32 used = 0;

	while (used < len && !tl->rx.stopped) {
		u32 part = min(len - used, rdsx_tcp_record_room(record));
		int err;

		memcpy(record->data + record->filled, data + used, part);
		rdsx_tcp_hook_corrupt(record->data + record->filled, part);
		used += part;
		err = rdsx_tcp_record_fill(record, &tl->link.session.rx, part);
		if (unlikely(err))
			rdsx_tcp_recv_fail(tl, err == -EBADMSG ? RDSX_REASON_BAD_TAG :
								 RDSX_REASON_BAD_FRAME);
		else
			rdsx_tcp_recv_plaintext(tl);
	}
	return used;
}

/* Like rdsx_tcp_recv_bytes(), for bytes as they are in the socket. */
static u32 rdsx_tcp_recv_stream(struct rdsx_tcp_link *tl, const void *data, u32 len,
				struct page *page)
{
	if (rdsx_link_encrypted(&tl->link))
		return rdsx_tcp_recv_records(tl, data, len);
	return rdsx_tcp_recv_bytes(tl, data, len, page);
}

/*
 * Return: the head page if a datagram may keep it, or NULL if the data must be copied.
 *
 * The skbs of a sender on this host carry the sender's own pages. A program can change its
 * pages once we have acknowledged them. SKBFL_SHARED_FRAG marks such skbs, but merging skbs
 * may lose the flag, so any page that is mapped to user space is refused too.
 */
static struct page *rdsx_tcp_page_to_keep(const struct sk_buff *skb, struct page *page)
{
	struct folio *folio = page_folio(page);

	if (skb_has_shared_frag(skb) || PageHighMem(page) || folio_mapped(folio))
		return NULL;
	/* A plain reference does not keep a page in its pool. */
	if (!skb->pp_recycle && page_pool_page_is_pp(&folio->page))
		return NULL;
	return &folio->page;
}

static u32 rdsx_tcp_recv_frag(struct rdsx_tcp_link *tl, const struct sk_buff *skb,
			      const skb_frag_t *frag, u32 offset, u32 len)
{
	u32 page_offset, part, seen, used = 0;
	struct page *page;

	skb_frag_foreach_page(frag, skb_frag_off(frag) + offset, len, page, page_offset, part,
			      seen) {
		void *data = kmap_local_page(page);

		used += rdsx_tcp_recv_stream(tl, data + page_offset, part,
					     rdsx_tcp_page_to_keep(skb, page));
		kunmap_local(data);
	}
	return used;
}

/* Parses @skb from @offset to its end. Return: the bytes consumed, fewer if parsing stopped. */
static u32 rdsx_tcp_recv_skb(struct rdsx_tcp_link *tl, const struct sk_buff *skb, u32 offset)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);
	u32 i, used = 0, size = skb_headlen(skb);
	const struct sk_buff *next;

	if (offset < size)
		used += rdsx_tcp_recv_stream(tl, skb->data + offset, size - offset, NULL);
	offset -= min(offset, size);

	for (i = 0; i < shinfo->nr_frags && !tl->rx.stopped; i++) {
		size = skb_frag_size(&shinfo->frags[i]);
		if (offset < size)
			used += rdsx_tcp_recv_frag(tl, skb, &shinfo->frags[i], offset,
						   size - offset);
		offset -= min(offset, size);
	}
	skb_walk_frags(skb, next) {
		if (offset < next->len)
			used += rdsx_tcp_recv_skb(tl, next, offset);
		offset -= min(offset, next->len);
	}
	return used;
}

static int rdsx_tcp_recv_actor(read_descriptor_t *desc, struct sk_buff *skb, unsigned int offset,
			       size_t len)
{
	struct rdsx_tcp_link *tl = desc->arg.data;
	u32 used = 0;

	WRITE_ONCE(tl->link.last_rx, jiffies);
	/* TCP urgent data cuts @len short, and frags in device memory cannot be read. */
	if (unlikely(offset + len != skb->len || !skb_frags_readable(skb)))
		rdsx_tcp_recv_fail(tl, RDSX_REASON_BAD_FRAME);
	else
		used = rdsx_tcp_recv_skb(tl, skb, offset);
	rdsx_tcp_recv_deliver(tl);
	desc->count = !tl->rx.stopped;
	return used;
}

void rdsx_tcp_recv(struct rdsx_tcp_link *tl)
{
	read_descriptor_t desc = { .arg.data = tl, .count = 1 };
	struct rdsx_tcp_receiver *rx = &tl->rx;
	struct rdsx_link *link = &tl->link;

	sock_owned_by_me(tl->sock->sk);
	if (unlikely(rx->stopped))
		return;
	local_bh_disable();
	tcp_read_sock(tl->sock->sk, &desc, rdsx_tcp_recv_actor);
	local_bh_enable();

	/* A ping may have queued a pong, and an ACK or a map may have released datagrams. */
	if (rx->wake || (rdsx_tx_backlog(link) && !READ_ONCE(tl->tx.blocked)))
		rdsx_link_wake(link);
	rx->wake = false;
}

static void rdsx_tcp_recv_restart(struct rdsx_tcp_link *tl)
{
	struct rdsx_tcp_receiver *rx = &tl->rx;

	lock_sock(tl->sock->sk);
	rx->open = true;
	rx->stopped = rx->broken;
	local_bh_disable();
	if (!rx->stopped)
		rdsx_tcp_recv_advance(tl);
	rdsx_tcp_recv_plaintext(tl);
	rdsx_tcp_recv_deliver(tl);
	local_bh_enable();
	rdsx_tcp_recv(tl);
	release_sock(tl->sock->sk);
}

/*
 * The work item calls this for a link that is up. The core wakes it after a refusal, which
 * may be before rx.stopped is set, so it also goes by link.refusing and takes the lock.
 */
void rdsx_tcp_recv_resume(struct rdsx_tcp_link *tl)
{
	if (!tl->rx.open || READ_ONCE(tl->rx.stopped) ||
	    (!tl->link.rdsx_peer && READ_ONCE(tl->link.refusing)))
		rdsx_tcp_recv_restart(tl);
}

/*
 * Delivers what is left in the detached socket of a closing link. A plain peer has freed
 * every datagram that our TCP acknowledged, and will not retransmit it. So those datagrams
 * are delivered even to a full RDS socket, and even if the link never came up;
 * but not where a key is required.
 */
void rdsx_tcp_recv_drain(struct rdsx_tcp_link *tl)
{
	int tries = RDSX_TCP_DRAIN_TRIES;
	struct rdsx_tcp_hello hello;

	if (tl->phase < RDSX_TCP_CONNECTING || tl->link.rdsx_peer || tl->link.joined ||
	    (tl->rx.broken && list_empty(&tl->rx.complete)) || rdsx_key_required(tl->link.net))
		return;
	if (!tl->link.up && (rdsx_tcp_sock_peek(tl->sock, &hello) ||
			     hello.role != RDSX_TCP_ROLE_DATA ||
			     (hello.revision && tl->settings.negotiate)))
		return;
	tl->rx.draining = true;
	rdsx_tcp_recv_restart(tl);
	while (tl->rx.stopped && !tl->rx.broken && tries--) {
		schedule_timeout_uninterruptible(RDSX_MEMORY_RETRY);
		rdsx_tcp_recv_restart(tl);
	}
	if (tl->rx.stopped)
		rdsx_rx_abandon(&tl->link);
}

void rdsx_tcp_recv_exit(struct rdsx_tcp_link *tl)
{
	kvfree_sensitive(tl->rx.record.data, RDSX_TCP_RECORD_BUFFER);
	rdsx_dgram_put_list(&tl->rx.complete);
	if (tl->rx.dgram)
		rdsx_dgram_put(tl->rx.dgram);
}
