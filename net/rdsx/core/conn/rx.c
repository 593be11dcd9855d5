// SPDX-License-Identifier: GPL-2.0
/* From a link to the sockets: duplicates are dropped and pings are answered here. */
#include "conn.h"

/* Consumes @ping. */
static void rdsx_rx_ping(struct rdsx_conn *conn, struct rdsx_dgram *ping)
{
	struct rdsx_net *rn = conn->rn;
	u16 port = ping->hdr.sport;

	rdsx_count(rn, RECV_PING);
	/*
	 * A ping from the reserved port comes from the peer's transport, which may be
	 * waiting for the pong. It is answered even if ping_enable is 0.
	 */
	if (port != RDSX_PORT_PING &&
	    (port == RDSX_PORT_RESERVED || READ_ONCE(rn->settings.ping_enable)) &&
	    !rdsx_cong_map_test(conn->peer_cong_map, port) && rdsx_txq_pong(conn, ping)) {
		rdsx_count(rn, SEND_PONG);
		return;
	}
	rdsx_count_drop(rn, RDSX_COUNT_RECV_DROP_PING, &conn->tuple, &ping->hdr);
	rdsx_dgram_put(ping);
}

/*
 * Consumes complete datagrams, in the order of their arrival. This cannot fail,
 * so the link may acknowledge them afterwards.
 */
void rdsx_rx_dgrams(struct rdsx_link *link, struct list_head *dgrams)
{
	struct rdsx_conn *conn = link->conn;
	struct rdsx_dgram *dgram, *next;

	list_for_each_entry_safe(dgram, next, dgrams, node) {
		const struct rdsx_dgram_hdr *hdr = &dgram->hdr;

		if (!rdsx_seq_accept(&conn->rx, hdr)) {
			rdsx_count_drop(conn->rn, RDSX_COUNT_RECV_DROP_OLD_SEQ, &conn->tuple, hdr);
			list_del(&dgram->node);
			rdsx_dgram_put(dgram);
			continue;
		}

		if (hdr->dport == RDSX_PORT_PING) {
			list_del(&dgram->node);
			rdsx_rx_ping(conn, dgram);
			continue;
		}
		dgram->rx.from = link->tuple.faddr;
		dgram->rx.scope = link->tuple.scope;
		dgram->rx.tos = link->tuple.tos;
	}
	rdsx_deliver(conn->laddr, &conn->rx.pause, dgrams);
}
EXPORT_SYMBOL_GPL(rdsx_rx_dgrams);

/*
 * The transport calls this when a link closes with datagrams that it cannot deliver, and
 * that the peer will not retransmit.
 */
void rdsx_rx_abandon(struct rdsx_link *link)
{
	static const struct rdsx_dgram_hdr unknown;

	rdsx_count_drop(link->conn->rn, RDSX_COUNT_RECV_DROP_ABANDONED, &link->tuple, &unknown);
	pr_warn_ratelimited("lost datagrams from %pI6c: cannot take the last of its link\n",
			    &link->tuple.faddr);
}
EXPORT_SYMBOL_GPL(rdsx_rx_abandon);
