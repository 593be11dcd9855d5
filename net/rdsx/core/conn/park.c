// SPDX-License-Identifier: GPL-2.0
/*
 * Parking the datagrams for a congested port, so that others can pass them. Callers hold
 * conn->lock.
 *
 * A datagram is parked when its turn to be sent comes, so a map costs nothing for what is
 * queued. A port's bit stays set in our copy of the map until its queue is empty. That keeps
 * the port's datagrams in order, and refuses new sends, which bounds the queue.
 */
#include "conn.h"

/* Return: the bits that have cleared. */
static u64 rdsx_park_set_word(struct rdsx_conn *conn, unsigned int index, u64 word)
{
	u64 old = le64_to_cpu(conn->peer_cong_map[index]);

	WRITE_ONCE(conn->peer_cong_map[index], cpu_to_le64(word));
	WRITE_ONCE(conn->peer_congested, conn->peer_congested + hweight64(word) - hweight64(old));
	return old & ~word;
}

static void rdsx_park_set_congested(struct rdsx_txq *tx, struct rdsx_port_queue *queue, bool on)
{
	if (queue->congested == on)
		return;
	queue->congested = on;
	rdsx_txq_add_backlog(tx, on ? -queue->bytes : queue->bytes);
	if (!on) {
		rdsx_flow_start(tx, &queue->flow);
		return;
	}
	rdsx_flow_stop(tx, &queue->flow);
	rdsx_segment_release(tx, rdsx_dgram_first(&queue->flow.dgrams));
}

/*
 * Stores a word of the peer's congestion map, which must have been allocated.
 *
 * Return: the bits that have cleared, whose senders the caller must wake.
 */
u64 rdsx_park_store_word(struct rdsx_conn *conn, unsigned int index, u64 word)
{
	u64 old = le64_to_cpu(conn->peer_cong_map[index]), kept = 0;

	lockdep_assert_held(&conn->lock);
	for (; old; old &= old - 1) {
		u16 port = index * 64 + __ffs64(old);
		struct rdsx_port_queue *queue = xa_load(&conn->tx.parked, port);
		u64 bit = BIT_ULL(port % 64);

		if (!queue)
			continue;
		rdsx_park_set_congested(&conn->tx, queue, word & bit);
		kept |= bit;
	}
	return rdsx_park_set_word(conn, index, word | kept);
}

static struct rdsx_port_queue *rdsx_park_create(struct rdsx_txq *tx, u16 port)
{
	struct rdsx_port_queue *queue = kzalloc(sizeof(*queue), GFP_ATOMIC | __GFP_NOWARN);

	if (!queue || xa_insert(&tx->parked, port, queue, GFP_ATOMIC | __GFP_NOWARN)) {
		kfree(queue);
		return NULL;
	}
	rdsx_flow_init(&queue->flow);
	queue->congested = true;
	return queue;
}

/* Accounts for an unsent datagram that the caller has moved to @queue. */
static void rdsx_park_count(struct rdsx_conn *conn, struct rdsx_port_queue *queue,
			    struct rdsx_dgram *dgram)
{
	struct rdsx_sock_peer *sp = dgram->tx.sp;

	rdsx_count(conn->rn, SEND_PARKED);
	rdsx_segment_release(&conn->tx, dgram);
	dgram->tx.state = RDSX_TX_PARKED;
	queue->bytes += rdsx_dgram_space(dgram);
	if (queue->congested)
		rdsx_txq_add_backlog(&conn->tx, -(long)rdsx_dgram_space(dgram));

	if (rdsx_dgram_is_orphan(dgram) && rdsx_dgram_has_rdma_ops(dgram)) {
		WRITE_ONCE(conn->tx.orphan_op_parked, true);
		rdsx_conn_wake(conn);
	}
	if (!sp || !sp->rs || dgram->tx.was_parked)
		return;
	dgram->tx.was_parked = true;
	rdsx_sock_charge_parked(sp->rs, dgram->hdr.len);
	if (dgram->tx.peer_charged)
		rdsx_peer_sndbuf_uncharge(sp, dgram->hdr.len);
	dgram->tx.peer_charged = false;
}

/* Return: whether the peer's last map has @port. Our copy also has it while its queue drains. */
bool rdsx_park_congested(struct rdsx_conn *conn, u16 port)
{
	const struct rdsx_port_queue *queue;

	if (!rdsx_cong_map_test(conn->peer_cong_map, port))
		return false;
	queue = xa_load(&conn->tx.parked, port);
	return !queue || queue->congested;
}

/* Parks an unsent datagram whose port's bit is set. Return: false if memory ran out. */
bool rdsx_park(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	u16 port = rdsx_dgram_port(dgram);
	struct rdsx_port_queue *queue = xa_load(&conn->tx.parked, port) ?:
					rdsx_park_create(&conn->tx, port);

	if (!queue)
		return false;
	list_move_tail(&dgram->node, &queue->flow.dgrams);
	rdsx_park_count(conn, queue, dgram);
	return true;
}

/* Puts an unsent datagram back ahead of its port's others, whether those are parked or not. */
void rdsx_park_return(struct rdsx_conn *conn, struct rdsx_dgram *dgram)
{
	struct rdsx_port_queue *queue = xa_load(&conn->tx.parked, rdsx_dgram_port(dgram));

	dgram->tx.returned = true;
	if (!queue) {
		list_move(&dgram->node, &conn->tx.unsent);
		return;
	}
	/* Only the first datagram of a flow may hold a slot, or slots could run out for good. */
	rdsx_segment_release(&conn->tx, rdsx_dgram_first(&queue->flow.dgrams));
	list_move(&dgram->node, &queue->flow.dgrams);
	rdsx_park_count(conn, queue, dgram);
}

/* Accounts for a datagram that the caller has taken off its port's queue. */
void rdsx_park_remove(struct rdsx_conn *conn, const struct rdsx_dgram *dgram)
{
	struct rdsx_txq *tx = &conn->tx;
	u16 port = rdsx_dgram_port(dgram);
	struct rdsx_port_queue *queue = xa_load(&tx->parked, port);

	queue->bytes -= rdsx_dgram_space(dgram);
	if (!queue->congested)
		rdsx_txq_add_backlog(tx, -(long)rdsx_dgram_space(dgram));
	if (queue->bytes)
		return;

	if (!queue->congested) {
		u64 word = le64_to_cpu(conn->peer_cong_map[port / 64]), bit = BIT_ULL(port % 64);

		rdsx_park_set_word(conn, port / 64, word & ~bit);
		rdsx_cong_wake(conn->rn, conn->peer_cong_map, bit);
	}
	rdsx_flow_stop(tx, &queue->flow);
	xa_erase(&tx->parked, port);
	kfree(queue);
}
