// SPDX-License-Identifier: GPL-2.0
/* Allocating and freeing a link, and what transports and the work item ask of any link. */
#include "conn.h"

static void rdsx_transfers_init(struct rdsx_link_transfers *transfers)
{
	INIT_LIST_HEAD(&transfers->waiting);
	INIT_LIST_HEAD(&transfers->tx_requests);
	INIT_LIST_HEAD(&transfers->rx_results);
	INIT_LIST_HEAD(&transfers->rx_requests);
}

static void rdsx_link_init(struct rdsx_link *link, struct rdsx_transport *trans,
			   struct rdsx_conn *conn)
{
	refcount_inc(&conn->ref);
	refcount_set(&link->users, 1);
	spin_lock_init(&link->cause_lock);
	link->conn = conn;
	link->trans = trans;
	link->net = conn->rn->net;
	link->tuple = conn->tuple;
	link->addrs = conn->tuple;
	rdsx_link_set_default_type(link);
	rdsx_transfers_init(&link->transfers);
	list_add_tail(&link->trans_node, &trans->links);
}

/* Return: a zeroed link, -ENOPROTOOPT if the transport is not loaded, or -ENOMEM. */
struct rdsx_link *rdsx_link_alloc(struct rdsx_conn *conn, unsigned int type)
{
	struct rdsx_link *link = ERR_PTR(-ENOPROTOOPT);
	struct rdsx_transport *trans;

	mutex_lock(&rdsx_transports_lock);
	trans = rdsx_transport_find(type);
	if (trans)
		link = kzalloc(trans->link_size, GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
	if (!IS_ERR(link))
		rdsx_link_init(link, trans, conn);
	mutex_unlock(&rdsx_transports_lock);
	return link;
}

/* Has the transport connect or accept @link, after @retries attempts that have failed. */
void rdsx_link_open(struct rdsx_link *link, u16 retries)
{
	link->uid = link->conn->share->uid;
	link->retries = retries;
	link->was_up = link->conn->was_up;
	link->since = jiffies;
	if (!link->passive || link->connect_back)
		rdsx_link_choose_key(link);
	rdsx_history_attempt(link);
	link->trans->open(link);
}

void rdsx_link_free(struct rdsx_link *link)
{
	rdsx_transport_del_link(link);
	rdsx_conn_put(link->conn);
	kfree_sensitive(link);
}

/*
 * Return: our incarnation, which is never 0. It tells the peer whether our sequence numbers
 * continue those of the previous link.
 */
u64 rdsx_link_incarnation(const struct rdsx_link *link)
{
	return link->conn->incarnation;
}
EXPORT_SYMBOL_GPL(rdsx_link_incarnation);

/* Writes the RDSX_JOIN_BYTES with which a joined link that we open must begin. */
void rdsx_link_build_join(const struct rdsx_link *link, void *data)
{
	struct rdsx_join join;

	rdsx_link_get_join(link, &join);
	rdsx_join_build(data, &join);
}
EXPORT_SYMBOL_GPL(rdsx_link_build_join);

/* The work item calls this to send a control frame, on a link that is up. */
void rdsx_link_send(struct rdsx_link *link, unsigned int due)
{
	/* Publishes link->take. Pairs with the test in rdsx_tx_next_control(). */
	smp_mb__before_atomic();
	set_bit(due, &link->due);
	link->trans->transmit(link);
}

/* Return: whether a control frame has come since the work item last asked. */
bool rdsx_link_received(struct rdsx_link *link, unsigned int due)
{
	return test_bit(due, &link->received) && test_and_clear_bit(due, &link->received);
}

/* Fills in a zeroed @status, for a link that has been up. */
void rdsx_link_get_status(struct rdsx_link *link, struct rdsx_link_status *status)
{
	lockdep_assert_held(&link->conn->lock);
	status->features = link->features;
	status->fingerprint = link->session.fingerprint;
	status->encrypted = link->session.encrypted;
	status->peer_paused = READ_ONCE(link->peer_paused);
	status->last_recv_ms = jiffies_to_msecs(jiffies - READ_ONCE(link->last_rx));
	if (link->trans->status)
		link->trans->status(link, status);
}
