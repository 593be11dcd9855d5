// SPDX-License-Identifier: GPL-2.0
/* Congestion maps on the wire: sending ours, and storing the peer's. */
#include "conn.h"

/*
 * Kicks every connection of a local address whose congestion map has changed. This is a
 * work item because an address may have thousands of connections.
 */
void rdsx_cong_queue_updates(struct work_struct *work)
{
	struct rdsx_laddr *laddr = container_of(work, struct rdsx_laddr, cong_work);
	struct rdsx_conn *conn;

	mutex_lock(&laddr->lock);
	list_for_each_entry(conn, &laddr->conn_list, laddr_node) {
		rdsx_conn_transmit(conn);
		cond_resched();
	}
	mutex_unlock(&laddr->lock);
}

/* Return: whether the current version of our congestion map has yet to be sent. */
bool rdsx_tx_cong_map_due(const struct rdsx_link *link)
{
	const struct rdsx_conn *conn = link->conn;

	return conn->cong_map_due || conn->cong_version != atomic_read(&conn->laddr->cong_version);
}
EXPORT_SYMBOL_GPL(rdsx_tx_cong_map_due);

static void rdsx_cong_map_sent(struct rdsx_conn *conn, int version, bool congested)
{
	conn->cong_version = version;
	conn->cong_map_due = false;
	conn->cong_sent = congested;
	rdsx_count(conn->rn, CONG_UPDATE_QUEUED);
}

/*
 * Lists the congested ports in @ports, and records the map as sent.
 *
 * The acquire pairs with the barrier in rdsx_cong_set_port(), which changes the map before
 * it raises the version. The list is thus at least as new as the version recorded, and a
 * change that races with the scan leaves another update due.
 *
 * Return: the number of ports, or -ENOSPC if there are more than @max.
 */
int rdsx_tx_cong_ports(struct rdsx_link *link, __be16 *ports, unsigned int max)
{
	struct rdsx_laddr *laddr = link->conn->laddr;
	int version = atomic_read_acquire(&laddr->cong_version);
	unsigned int end = atomic_read(&laddr->cong_ports) ? U16_MAX + 1 : 0;
	unsigned int count = 0, port = 0;

	while ((port = find_next_bit_le(laddr->cong_map, end, port)) < end) {
		if (count == max)
			return -ENOSPC;
		ports[count++] = cpu_to_be16(port++);
	}
	rdsx_cong_map_sent(link->conn, version, count);
	return count;
}
EXPORT_SYMBOL_GPL(rdsx_tx_cong_ports);

/*
 * Copies the whole congestion map into a datagram, and records the map as sent. The version
 * is read first, as in rdsx_tx_cong_ports().
 *
 * Return: the datagram, or NULL if memory ran out.
 */
struct rdsx_dgram *rdsx_tx_cong_map(struct rdsx_link *link)
{
	static const struct rdsx_dgram_hdr hdr = { .len = RDSX_CONG_MAP_BYTES,
						   .flags = RDSX_FLAG_CONG_MAP };
	struct rdsx_laddr *laddr = link->conn->laddr;
	int version = atomic_read_acquire(&laddr->cong_version);
	struct rdsx_dgram *cong_map = rdsx_dgram_alloc(&hdr, GFP_ATOMIC | __GFP_NOWARN);

	if (!cong_map)
		return NULL;
	if (rdsx_dgram_append(cong_map, laddr->cong_map, hdr.len) < hdr.len) {
		rdsx_dgram_put(cong_map);
		return NULL;
	}
	rdsx_cong_map_sent(link->conn, version, atomic_read(&laddr->cong_ports));
	return cong_map;
}
EXPORT_SYMBOL_GPL(rdsx_tx_cong_map);

/* The state of a word-by-word update of our copy of the peer's congestion map. */
struct rdsx_cong_map_update {
	struct rdsx_conn	*conn;
	u64			cleared;
	bool			congested;
};

static int rdsx_cong_map_store(struct rdsx_cong_map_update *update, unsigned int index, u64 word)
{
	struct rdsx_conn *conn = update->conn;
	__le64 *cong_map = conn->peer_cong_map;

	if (!cong_map) {
		if (!word)
			return 0;
		cong_map = kzalloc(RDSX_CONG_MAP_BYTES, GFP_ATOMIC | __GFP_NOWARN);
		if (!cong_map)
			return -ENOMEM;
		/* Publishes the zeroed map to rdsx_conn_peer_cong_map(), which takes no lock. */
		smp_store_release(&conn->peer_cong_map, cong_map);
	}
	update->cleared |= le64_to_cpu(cong_map[index]) & ~word;
	update->congested |= word != 0;
	WRITE_ONCE(cong_map[index], cpu_to_le64(word));
	return 0;
}

static void rdsx_cong_map_stored(struct rdsx_cong_map_update *update)
{
	WRITE_ONCE(update->conn->peer_congested, update->congested);
	trace_rdsx_peer_congestion(&update->conn->tuple, update->congested);
	if (update->cleared)
		rdsx_cong_wake(update->conn->rn, false, update->cleared);
}

/* Stores the peer's whole congestion map. Return: 0, or -ENOMEM if nothing was stored. */
int rdsx_rx_cong_map(struct rdsx_link *link, const struct rdsx_dgram *cong_map)
{
	struct rdsx_cong_map_update update = { .conn = link->conn };
	unsigned int index;
	__le64 words[32];

	for (index = 0; index < RDSX_CONG_MAP_WORDS; index++) {
		if (index % ARRAY_SIZE(words) == 0)
			rdsx_dgram_read(cong_map, index * sizeof(*words), words, sizeof(words));
		if (rdsx_cong_map_store(&update, index,
					le64_to_cpu(words[index % ARRAY_SIZE(words)])))
			return -ENOMEM;
	}
	rdsx_cong_map_stored(&update);
	rdsx_count(link->conn->rn, CONG_UPDATE_RECEIVED);
	return 0;
}
EXPORT_SYMBOL_GPL(rdsx_rx_cong_map);

static int rdsx_cong_map_store_ports(struct rdsx_conn *conn, const __be16 *ports,
				     unsigned int count)
{
	struct rdsx_cong_map_update update = { .conn = conn };
	unsigned int index;

	if (!count && !conn->peer_congested)
		return 0;
	for (index = 0; index < RDSX_CONG_MAP_WORDS; index++) {
		u64 word = 0;

		for (; count && be16_to_cpu(*ports) / 64 == index; ports++, count--)
			word |= BIT_ULL(be16_to_cpu(*ports) % 64);
		if (rdsx_cong_map_store(&update, index, word))
			return -ENOMEM;
	}
	rdsx_cong_map_stored(&update);
	return 0;
}

/* Like rdsx_rx_cong_map(), for a map given as its congested ports in rising order. */
int rdsx_rx_cong_ports(struct rdsx_link *link, const __be16 *ports, unsigned int count)
{
	int err = rdsx_cong_map_store_ports(link->conn, ports, count);

	if (!err)
		rdsx_count(link->conn->rn, CONG_UPDATE_RECEIVED);
	return err;
}
EXPORT_SYMBOL_GPL(rdsx_rx_cong_ports);

/* The work item forgets the congestion of both ends once a connection is down and idle. */
void rdsx_cong_map_reset(struct rdsx_conn *conn)
{
	conn->cong_sent = false;
	rdsx_cong_map_store_ports(conn, NULL, 0);
}
