// SPDX-License-Identifier: GPL-2.0
/*
 * Congestion maps on the wire: sending ours, and storing the peer's.
 *
 * Each connection has a map of its own, with only the congested ports that it has brought
 * data for. So a change of congestion costs nothing for the peers that it does not concern.
 */
#include "conn.h"

/*
 * The kernel's RDS has one map for all its connections to an address, so our map on one can
 * erase that on another. A plain peer that goes on sending is therefore told again.
 */
#define RDSX_CONG_MAP_REPEAT	(HZ / 10)

struct rdsx_conn_watcher {
	struct rdsx_cong_watcher	watcher;
	struct rdsx_conn		*conn;	/* a reference */
};

static void rdsx_cong_map_changed(struct rdsx_cong_watcher *watcher, u16 port, bool on)
{
	struct rdsx_conn_watcher *cw = container_of(watcher, struct rdsx_conn_watcher, watcher);
	struct rdsx_conn *conn = cw->conn;

	if (on) {
		refcount_inc(&conn->ref);
		set_bit_le(port, conn->cong_map);
	} else {
		clear_bit_le(port, conn->cong_map);
		if (port == READ_ONCE(conn->rx.refused_port))
			WRITE_ONCE(conn->rx.forced, 0);
	}
	atomic_add(on ? 1 : -1, &conn->cong_ports);
	/*
	 * Publishes the change. Pairs with the exchange in rdsx_cong_map_begin(). A release would
	 * not do, since the exchange may read what another CPU has stored over ours.
	 */
	smp_mb__after_atomic();
	atomic_set(&conn->cong_map_due, 1);
	rdsx_conn_wake(conn);
	if (on)
		return;
	rdsx_conn_put(conn);
	kfree(cw);
}

/*
 * The receive context calls this when the link has brought data for a congested port. If
 * memory runs out, the peer is told after its next datagram.
 */
void rdsx_cong_map_add(struct rdsx_link *link, u16 port)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct rdsx_conn *conn = link->conn;
	struct rdsx_conn_watcher *cw;

	if (rdsx_cong_map_test(conn->cong_map, port)) {
		if (!link->rdsx_peer &&
		    time_after(jiffies, READ_ONCE(conn->cong_sent_at) + RDSX_CONG_MAP_REPEAT) &&
		    !atomic_xchg(&conn->cong_map_due, 1))
			rdsx_conn_wake(conn);
		return;
	}
	if (!conn->cong_map)
		/* Publishes the zeroed map to the transmit context and the work item. */
		smp_store_release(&conn->cong_map, kzalloc(RDSX_CONG_MAP_BYTES, gfp));
	cw = conn->cong_map ? kmalloc(sizeof(*cw), gfp) : NULL;
	if (!cw)
		return;
	cw->watcher.changed = rdsx_cong_map_changed;
	cw->conn = conn;
	if (!rdsx_cong_watch(conn->laddr, port, &cw->watcher))
		kfree(cw);
}

/* Return: whether our congestion map has changed since this link last sent it. */
bool rdsx_tx_cong_map_due(const struct rdsx_link *link)
{
	return atomic_read(&link->conn->cong_map_due) &&
	       !(READ_ONCE(link->stopped) & RDSX_STOP_ALL);
}
EXPORT_SYMBOL_GPL(rdsx_tx_cong_map_due);

/*
 * Records the map as sent. That comes before it is read, so a change that races with the
 * reading leaves another map due.
 *
 * Return: the map, or NULL if it is empty.
 */
static const __le64 *rdsx_cong_map_begin(struct rdsx_conn *conn)
{
	atomic_xchg(&conn->cong_map_due, 0);
	conn->cong_sent = atomic_read(&conn->cong_ports);
	WRITE_ONCE(conn->cong_sent_at, jiffies);
	return conn->cong_sent ? READ_ONCE(conn->cong_map) : NULL;
}

/*
 * Lists the congested ports in @ports, and records the map as sent.
 *
 * Return: the number of ports, or -ENOSPC if there are more than @max.
 */
int rdsx_tx_cong_ports(struct rdsx_link *link, __be16 *ports, unsigned int max)
{
	const __le64 *cong_map = rdsx_cong_map_begin(link->conn);
	unsigned int count = 0, port = 0;

	while (cong_map && (port = find_next_bit_le(cong_map, U16_MAX + 1, port)) <= U16_MAX) {
		if (count == max) {
			atomic_set(&link->conn->cong_map_due, 1);
			return -ENOSPC;
		}
		ports[count++] = cpu_to_be16(port++);
	}
	rdsx_count(link->conn->rn, CONG_UPDATE_QUEUED);
	return count;
}
EXPORT_SYMBOL_GPL(rdsx_tx_cong_ports);

static bool rdsx_cong_map_copy(struct rdsx_dgram *dgram, const void *cong_map)
{
	const void *zeroes = page_address(ZERO_PAGE(0));
	u32 offset;

	for (offset = 0; offset < RDSX_CONG_MAP_BYTES; offset += SZ_4K)
		if (rdsx_dgram_append(dgram, cong_map ? cong_map + offset : zeroes, SZ_4K) < SZ_4K)
			return false;
	return true;
}

/*
 * Copies the whole congestion map into a datagram, and records the map as sent. The map with
 * which a spare begins on TCP is empty, and counts for nothing.
 *
 * Return: the datagram, or NULL if memory ran out.
 */
struct rdsx_dgram *rdsx_tx_cong_map(struct rdsx_link *link)
{
	static const struct rdsx_dgram_hdr hdr = { .len = RDSX_CONG_MAP_BYTES,
						   .flags = RDSX_FLAG_CONG_MAP };
	struct rdsx_dgram *dgram = rdsx_dgram_alloc(&hdr, GFP_ATOMIC | __GFP_NOWARN);
	struct rdsx_conn *conn = link->conn;

	if (dgram && rdsx_cong_map_copy(dgram, link->spare ? NULL : rdsx_cong_map_begin(conn))) {
		rdsx_count(conn->rn, CONG_UPDATE_QUEUED);
		return dgram;
	}
	if (dgram)
		rdsx_dgram_put(dgram);
	atomic_set(&conn->cong_map_due, 1);
	return NULL;
}
EXPORT_SYMBOL_GPL(rdsx_tx_cong_map);

/* The state of a word-by-word update of our copy of the peer's congestion map. */
struct rdsx_cong_map_update {
	struct rdsx_conn	*conn;
	u64			cleared;
	bool			congested;
	int			err;
};

/* Only the first word that has a bit set can fail, so an error leaves our copy as it was. */
static void rdsx_cong_map_store_word(struct rdsx_cong_map_update *update, unsigned int index,
				     u64 word)
{
	struct rdsx_conn *conn = update->conn;

	if (!conn->peer_cong_map) {
		/* Publishes the zeroed map to rdsx_conn_peer_cong_map(), which takes no lock. */
		smp_store_release(&conn->peer_cong_map,
				  kzalloc(RDSX_CONG_MAP_BYTES, GFP_ATOMIC | __GFP_NOWARN));
		update->err = conn->peer_cong_map ? 0 : -ENOMEM;
	}
	update->congested |= word != 0;
	if (conn->peer_cong_map)
		update->cleared |= rdsx_park_store_word(conn, index, word);
}

/* Nearly all words are 0 and stay so. */
static inline void rdsx_cong_map_store(struct rdsx_cong_map_update *update, unsigned int index,
				       u64 word)
{
	const __le64 *old = update->conn->peer_cong_map;

	if (word || (old && old[index]))
		rdsx_cong_map_store_word(update, index, word);
}

static int rdsx_cong_map_stored(const struct rdsx_cong_map_update *update)
{
	struct rdsx_conn *conn = update->conn;

	if (update->cleared)
		rdsx_cong_wake(conn->rn, conn->peer_cong_map, update->cleared);
	if (!update->err)
		trace_rdsx_peer_congestion(&conn->tuple, update->congested);
	return update->err;
}

/* Stores the peer's whole congestion map. Return: 0, or -ENOMEM if nothing was stored. */
int rdsx_rx_cong_map(struct rdsx_link *link, const struct rdsx_dgram *cong_map)
{
	struct rdsx_cong_map_update update = { .conn = link->conn };
	unsigned int index;
	__le64 words[32];

	if (rdsx_link_is_spare(link))
		return 0;
	spin_lock(&link->conn->lock);
	for (index = 0; index < RDSX_CONG_MAP_WORDS && !update.err; index++) {
		if (index % ARRAY_SIZE(words) == 0)
			rdsx_dgram_read(cong_map, index * sizeof(*words), words, sizeof(words));
		rdsx_cong_map_store(&update, index, le64_to_cpu(words[index % ARRAY_SIZE(words)]));
	}
	spin_unlock(&link->conn->lock);
	if (!update.err)
		rdsx_count(link->conn->rn, CONG_UPDATE_RECEIVED);
	return rdsx_cong_map_stored(&update);
}
EXPORT_SYMBOL_GPL(rdsx_rx_cong_map);

static int rdsx_cong_map_store_ports(struct rdsx_conn *conn, const __be16 *ports,
				     unsigned int count)
{
	struct rdsx_cong_map_update update = { .conn = conn };
	unsigned int index;

	if (!count && !READ_ONCE(conn->peer_congested))
		return 0;
	spin_lock_bh(&conn->lock);
	for (index = 0; index < RDSX_CONG_MAP_WORDS && !update.err; index++) {
		u64 word = 0;

		for (; count && be16_to_cpu(*ports) / 64 == index; ports++, count--)
			word |= BIT_ULL(be16_to_cpu(*ports) % 64);
		rdsx_cong_map_store(&update, index, word);
	}
	spin_unlock_bh(&conn->lock);
	return rdsx_cong_map_stored(&update);
}

/* Like rdsx_rx_cong_map(), for a map given as its congested ports in rising order. */
int rdsx_rx_cong_ports(struct rdsx_link *link, const __be16 *ports, unsigned int count)
{
	int err;

	if (rdsx_link_is_spare(link))
		return 0;
	err = rdsx_cong_map_store_ports(link->conn, ports, count);
	if (!err)
		rdsx_count(link->conn->rn, CONG_UPDATE_RECEIVED);
	return err;
}
EXPORT_SYMBOL_GPL(rdsx_rx_cong_ports);

/* Takes all of the peer's ports for clear, because a map that clears them could not reach us. */
void rdsx_cong_map_forget(struct rdsx_conn *conn)
{
	rdsx_cong_map_store_ports(conn, NULL, 0);
}
