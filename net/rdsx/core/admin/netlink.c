// SPDX-License-Identifier: GPL-2.0
/*
 * The generic netlink family. A dump is served from a snapshot, so it lists
 * nothing twice, and a slow reader holds no lock.
 */
#include "admin.h"

/* The generated tables are included, since the generator makes the groups static. */
#include "netlink_gen.c"

struct rdsx_conn_record {
	struct rdsx_tuple	tuple;
	struct rdsx_conn_stats	stats;
	struct rdsx_link_status	link;
	struct rdsx_tuple	addrs;		/* of the link, if @off_home */
	/* These are copies of those that @stats points to, which may be freed. */
	struct rdsx_cause	reset_cause;
	struct rdsx_cause	attempt_cause;
	u64			now;		/* in jiffies */
	u64			state_ms;
	u64			queued_bytes;
	u64			unacked_bytes;
	u32			oldest;		/* in jiffies */
	u32			nr_fallen_back;
	u8			type;
	u8			link_type;
	u8			lane;
	bool			off_home;
	u8			state;
	bool			has_dgrams;
	bool			paused;
	bool			peer_congested;
};

struct rdsx_sock_record {
	struct rdsx_endpoint	ep;
	u64			inode;
	u64			unread_bytes;
	u64			unacked_bytes;
	u32			transport;
	bool			congested;
};

struct rdsx_dump {
	struct rdsx_info_buf	buf;
	size_t			sent;
};

static struct genl_family rdsx_genl_family;

static void rdsx_conn_record_dgram(struct rdsx_dgram *dgram, void *arg)
{
	struct rdsx_conn_record *record = arg;

	if (dgram->hdr.segment)
		return;
	if (dgram->tx.state == RDSX_TX_SENT)
		record->unacked_bytes += dgram->hdr.len;
	else
		record->queued_bytes += dgram->hdr.len;
	/* The age is taken for that of an overdue ACK, which a parked datagram does not await. */
	if (dgram->tx.state == RDSX_TX_PARKED)
		return;
	record->has_dgrams = true;
	record->oldest = max_t(u32, record->oldest, jiffies - dgram->tx.queued);
}

/* The caller has zeroed @record. */
static void rdsx_conn_record(struct rdsx_conn *conn, struct rdsx_conn_record *record)
{
	record->tuple = conn->tuple;
	record->type = conn->key.type;
	record->lane = conn->key.lane;
	record->peer_congested = READ_ONCE(conn->peer_congested);

	spin_lock_bh(&conn->lock);
	record->state = conn->state;
	record->now = get_jiffies_64();
	record->state_ms = jiffies64_to_msecs((unsigned long)record->now - conn->changed);
	rdsx_txq_for_each(conn, rdsx_conn_record_dgram, record);
	record->stats = conn->stats;
	if (conn->stats.reset_cause)
		record->reset_cause = *conn->stats.reset_cause;
	if (conn->stats.attempt_cause)
		record->attempt_cause = *conn->stats.attempt_cause;
	if (conn->stats.throttled_since)
		record->stats.throttled_ns += ktime_get_ns() - conn->stats.throttled_since;
	if (conn->fallback)
		record->nr_fallen_back = conn->fallback->nr_socks;
	if (conn->state == RDSX_CONN_UP) {
		record->addrs = conn->link->addrs;
		record->link_type = conn->link->trans->type;
		record->off_home = !rdsx_link_is_home(conn->link) ||
				   record->link_type != record->type;
		rdsx_link_get_status(conn->link, &record->link);
		/* With RNR a refusal holds up other sockets only for a round trip. */
		record->paused = READ_ONCE(conn->link->refusing) &&
				 !(conn->link->features & RDSX_FEATURE_RNR);
	}
	spin_unlock_bh(&conn->lock);
}

static int rdsx_put_conn_u64(struct sk_buff *skb, int attr, u64 value)
{
	return nla_put_u64_64bit(skb, attr, value, RDSX_A_CONN_PAD);
}

static bool rdsx_put_link(struct sk_buff *skb, const struct rdsx_link_status *link)
{
	if (link->has_credits &&
	    (nla_put_u32(skb, RDSX_A_CONN_SEND_CREDITS, link->send_credits) ||
	     nla_put_u32(skb, RDSX_A_CONN_POSTED_CREDITS, link->posted_credits)))
		return false;
	if (link->has_peer_transport &&
	    nla_put_u32(skb, RDSX_A_CONN_PEER_TRANSPORT, link->peer_transport))
		return false;
	if (link->fingerprint &&
	    (rdsx_put_conn_u64(skb, RDSX_A_CONN_FINGERPRINT, link->fingerprint) ||
	     rdsx_put_flag(skb, RDSX_A_CONN_ENCRYPTED, link->encrypted)))
		return false;
	return !((link->device[0] && nla_put_string(skb, RDSX_A_CONN_DEVICE, link->device)) ||
		 nla_put_u8(skb, RDSX_A_CONN_REVISION, link->revision) ||
		 nla_put_u32(skb, RDSX_A_CONN_FEATURES, link->features) ||
		 rdsx_put_conn_u64(skb, RDSX_A_CONN_LAST_RECV_MS, link->last_recv_ms) ||
		 rdsx_put_flag(skb, RDSX_A_CONN_PEER_PAUSED, link->peer_paused) ||
		 rdsx_put_nonzero(skb, RDSX_A_CONN_FRAME_SIZE, link->frame_size) ||
		 rdsx_put_nonzero(skb, RDSX_A_CONN_WINDOW, link->window) ||
		 rdsx_put_nonzero(skb, RDSX_A_CONN_MAX_WINDOW, link->max_window));
}

static bool rdsx_put_cause(struct sk_buff *skb, int attr, const struct rdsx_cause *cause, u64 now)
{
	enum rdsx_source source = cause->source;
	struct nlattr *nest;

	if (source == RDSX_SOURCE_NONE)
		return true;
	nest = nla_nest_start(skb, attr);
	if (!nest ||
	    nla_put_u64_64bit(skb, RDSX_A_CAUSE_AGE_MS, jiffies64_to_msecs(now - cause->when),
			      RDSX_A_CAUSE_PAD) ||
	    nla_put_u32(skb, RDSX_A_CAUSE_REASON, cause->reason) ||
	    nla_put_u32(skb, RDSX_A_CAUSE_SOURCE, source) ||
	    nla_put_string(skb, RDSX_A_CAUSE_TEXT, cause->text) ||
	    rdsx_put_flag(skb, RDSX_A_CAUSE_ORDINARY, cause->ordinary) ||
	    (cause->device[0] && nla_put_string(skb, RDSX_A_CAUSE_DEVICE, cause->device)) ||
	    ((source == RDSX_SOURCE_CM_EVENT || source == RDSX_SOURCE_ASYNC_EVENT) &&
	     nla_put_u32(skb, RDSX_A_CAUSE_EVENT, cause->event)) ||
	    (source != RDSX_SOURCE_ASYNC_EVENT &&
	     nla_put_s32(skb, RDSX_A_CAUSE_STATUS, cause->status)) ||
	    (source == RDSX_SOURCE_COMPLETION &&
	     nla_put_u32(skb, RDSX_A_CAUSE_VENDOR_ERR, cause->vendor_err)) ||
	    rdsx_put_nonzero(skb, RDSX_A_CAUSE_REJECT, cause->reject))
		return false;
	nla_nest_end(skb, nest);
	return true;
}

/* Like the other functions here that put a record, this returns false if the message is full. */
static bool rdsx_put_conn(struct sk_buff *skb, const void *data)
{
	const struct rdsx_conn_record *conn = data;
	const struct rdsx_conn_stats *stats = &conn->stats;

	if (nla_put_in6_addr(skb, RDSX_A_CONN_LADDR, &conn->tuple.laddr) ||
	    nla_put_in6_addr(skb, RDSX_A_CONN_FADDR, &conn->tuple.faddr) ||
	    rdsx_put_nonzero(skb, RDSX_A_CONN_SCOPE, conn->tuple.scope) ||
	    nla_put_u8(skb, RDSX_A_CONN_TOS, conn->tuple.tos) ||
	    nla_put_u32(skb, RDSX_A_CONN_TRANSPORT, conn->type) ||
	    nla_put_string(skb, RDSX_A_CONN_TRANSPORT_NAME, rdsx_transport_name(conn->type)) ||
	    nla_put_u8(skb, RDSX_A_CONN_STATE, conn->state) ||
	    rdsx_put_conn_u64(skb, RDSX_A_CONN_STATE_MS, conn->state_ms) ||
	    rdsx_put_conn_u64(skb, RDSX_A_CONN_QUEUED_BYTES, conn->queued_bytes) ||
	    rdsx_put_conn_u64(skb, RDSX_A_CONN_UNACKED_BYTES, conn->unacked_bytes) ||
	    rdsx_put_conn_u64(skb, RDSX_A_CONN_THROTTLED_US,
			      div_u64(stats->throttled_ns, NSEC_PER_USEC)) ||
	    rdsx_put_conn_u64(skb, RDSX_A_CONN_RESETS, stats->resets) ||
	    rdsx_put_conn_u64(skb, RDSX_A_CONN_FAILED_ATTEMPTS, stats->failed_attempts) ||
	    nla_put_u32(skb, RDSX_A_CONN_REASON, stats->reason) ||
	    nla_put_string(skb, RDSX_A_CONN_REASON_TEXT, rdsx_reason_text(stats->reason)) ||
	    rdsx_put_flag(skb, RDSX_A_CONN_THROTTLED, stats->throttled_since) ||
	    rdsx_put_flag(skb, RDSX_A_CONN_PAUSED, conn->paused) ||
	    rdsx_put_flag(skb, RDSX_A_CONN_PEER_CONGESTED, conn->peer_congested) ||
	    (conn->has_dgrams &&
	     rdsx_put_conn_u64(skb, RDSX_A_CONN_OLDEST_MS, jiffies64_to_msecs(conn->oldest))))
		return false;
	if ((conn->lane && nla_put_u8(skb, RDSX_A_CONN_LANE, conn->lane)) ||
	    rdsx_put_nonzero(skb, RDSX_A_CONN_FALLBACK_SOCKETS, conn->nr_fallen_back))
		return false;
	if (conn->off_home &&
	    (nla_put_in6_addr(skb, RDSX_A_CONN_PATH_LADDR, &conn->addrs.laddr) ||
	     nla_put_in6_addr(skb, RDSX_A_CONN_PATH_FADDR, &conn->addrs.faddr) ||
	     nla_put_u32(skb, RDSX_A_CONN_PATH_TRANSPORT, conn->link_type)))
		return false;
	return rdsx_put_cause(skb, RDSX_A_CONN_RESET_CAUSE, &conn->reset_cause, conn->now) &&
	       rdsx_put_cause(skb, RDSX_A_CONN_ATTEMPT_CAUSE, &conn->attempt_cause, conn->now) &&
	       (conn->state != RDSX_CONN_UP || rdsx_put_link(skb, &conn->link));
}

static bool rdsx_put_sock(struct sk_buff *skb, const void *data)
{
	const struct rdsx_sock_record *sock = data;

	return !(nla_put_in6_addr(skb, RDSX_A_SOCK_ADDR, &sock->ep.addr) ||
		 rdsx_put_nonzero(skb, RDSX_A_SOCK_SCOPE, sock->ep.scope) ||
		 nla_put_u16(skb, RDSX_A_SOCK_PORT, sock->ep.port) ||
		 nla_put_u64_64bit(skb, RDSX_A_SOCK_INODE, sock->inode, RDSX_A_SOCK_PAD) ||
		 nla_put_u64_64bit(skb, RDSX_A_SOCK_UNREAD_BYTES, sock->unread_bytes,
				   RDSX_A_SOCK_PAD) ||
		 nla_put_u64_64bit(skb, RDSX_A_SOCK_UNACKED_BYTES, sock->unacked_bytes,
				   RDSX_A_SOCK_PAD) ||
		 nla_put_u32(skb, RDSX_A_SOCK_TRANSPORT, sock->transport) ||
		 rdsx_put_flag(skb, RDSX_A_SOCK_CONGESTED, sock->congested));
}

static void rdsx_collect_conn(struct rdsx_conn *conn, void *buf)
{
	struct rdsx_conn_record *record = rdsx_info_buf_next(buf);

	if (record)
		rdsx_conn_record(conn, record);
}

static void rdsx_collect_sock(struct rdsx_sock *rs, void *buf)
{
	struct rdsx_sock_record *record = rdsx_info_buf_next(buf);

	if (!record)
		return;
	record->ep = (struct rdsx_endpoint) { rs->laddr->addr, rs->laddr->scope, rs->port };
	record->transport = rs->transport;
	record->inode = sock_i_ino(&rs->sk);
	record->unacked_bytes = rdsx_sock_unacked_bytes(rs);
	spin_lock_bh(&rs->rx_lock);
	record->unread_bytes = rs->rx_bytes;
	record->congested = rs->rx_congested;
	spin_unlock_bh(&rs->rx_lock);
}

static int rdsx_dump_collect(struct rdsx_net *rn, int cmd, struct rdsx_info_buf *buf)
{
	if (cmd == RDSX_CMD_CONN_GET) {
		buf->record_size = sizeof(struct rdsx_conn_record);
		rdsx_conn_for_each(rn, rdsx_collect_conn, buf);
	} else if (cmd == RDSX_CMD_PATH_GET) {
		buf->record_size = sizeof(struct rdsx_path_record);
		rdsx_conn_for_each(rn, rdsx_collect_paths, buf);
	} else if (cmd == RDSX_CMD_HOSTS_GET) {
		buf->record_size = sizeof(struct rdsx_host);
		rdsx_collect_hosts(rn, buf);
	} else if (cmd == RDSX_CMD_REFUSAL_GET) {
		buf->record_size = sizeof(struct rdsx_refusal);
		rdsx_collect_refusals(rn, buf);
	} else {
		buf->record_size = sizeof(struct rdsx_sock_record);
		rdsx_sock_for_each(rn, rdsx_collect_sock, buf);
	}
	return 0;
}

static u8 rdsx_dump_cmd(const struct netlink_callback *cb)
{
	return ((const struct genlmsghdr *)nlmsg_data(cb->nlh))->cmd;
}

int rdsx_nl_dump_start(struct netlink_callback *cb)
{
	struct rdsx_dump *dump = (void *)cb->ctx;

	BUILD_BUG_ON(sizeof(*dump) > sizeof(cb->ctx));
	return rdsx_info_buf_fill(&dump->buf, INT_MAX, rdsx_dump_collect,
				  rdsx_net(sock_net(cb->skb->sk)), rdsx_dump_cmd(cb));
}

static int rdsx_dump_next(struct sk_buff *skb, struct netlink_callback *cb,
			  bool (*put)(struct sk_buff *skb, const void *record))
{
	struct rdsx_dump *dump = (void *)cb->ctx;
	u8 cmd = rdsx_dump_cmd(cb);

	for (; dump->sent < dump->buf.used; dump->sent += dump->buf.record_size) {
		const void *record = dump->buf.buffer + dump->sent;
		void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
					   &rdsx_genl_family, NLM_F_MULTI, cmd);

		if (!header)
			break;
		if (!put(skb, record)) {
			genlmsg_cancel(skb, header);
			break;
		}
		genlmsg_end(skb, header);
	}
	return skb->len;
}

int rdsx_nl_conn_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return rdsx_dump_next(skb, cb, rdsx_put_conn);
}

int rdsx_nl_sock_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return rdsx_dump_next(skb, cb, rdsx_put_sock);
}

int rdsx_nl_hosts_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return rdsx_dump_next(skb, cb, rdsx_put_host);
}

int rdsx_nl_path_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return rdsx_dump_next(skb, cb, rdsx_put_path);
}

int rdsx_nl_refusal_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return rdsx_dump_next(skb, cb, rdsx_put_refusal);
}

int rdsx_nl_dump_done(struct netlink_callback *cb)
{
	struct rdsx_dump *dump = (void *)cb->ctx;

	kvfree(dump->buf.buffer);
	return 0;
}

static bool rdsx_has_listeners(const struct rdsx_conn *conn, unsigned int group)
{
	return !READ_ONCE(conn->rn->dying) &&
	       genl_has_listeners(&rdsx_genl_family, conn->rn->net, group);
}

/* The connection's work item calls this. A listener that misses a change gets ENOBUFS. */
static int rdsx_notify(struct net *net, unsigned int group, u8 cmd,
		       bool (*put)(struct sk_buff *skb, const void *record), const void *record)
{
	struct sk_buff *skb = genlmsg_new(SZ_1K + SZ_512, GFP_KERNEL);
	void *header = skb ? genlmsg_put(skb, 0, 0, &rdsx_genl_family, 0, cmd) : NULL;

	if (!header || WARN_ON_ONCE(!put(skb, record))) {
		nlmsg_free(skb);
		genl_set_err(&rdsx_genl_family, net, 0, group, -ENOBUFS);
		return NOTIFY_DONE;
	}
	genlmsg_end(skb, header);
	genlmsg_multicast_netns(&rdsx_genl_family, net, skb, 0, group, GFP_KERNEL);
	return NOTIFY_OK;
}

static int rdsx_notify_conn(struct notifier_block *block, unsigned long state, void *data)
{
	struct rdsx_conn_record record = {};
	struct rdsx_conn *conn = data;

	if (!rdsx_has_listeners(conn, RDSX_NLGRP_CONN))
		return NOTIFY_DONE;
	rdsx_conn_record(conn, &record);
	return rdsx_notify(conn->rn->net, RDSX_NLGRP_CONN, RDSX_CMD_CONN_NTF, rdsx_put_conn,
			   &record);
}

static int rdsx_notify_path(struct notifier_block *block, unsigned long index, void *data)
{
	struct rdsx_path_record record;
	struct rdsx_conn *conn = data;

	if (!rdsx_has_listeners(conn, RDSX_NLGRP_PATH))
		return NOTIFY_DONE;
	rdsx_path_record(conn, index, &record);
	return rdsx_notify(conn->rn->net, RDSX_NLGRP_PATH, RDSX_CMD_PATH_NTF, rdsx_put_path,
			   &record);
}

static struct notifier_block rdsx_conn_block = { .notifier_call = rdsx_notify_conn };
static struct notifier_block rdsx_path_block = { .notifier_call = rdsx_notify_path };

struct rdsx_reset_request {
	struct nlattr	**attrs;
	bool		found;
};

static bool rdsx_attr_allows(const struct nlattr *attr, const void *value)
{
	return !attr || !memcmp(nla_data(attr), value, nla_len(attr));
}

static void rdsx_reset_if_matched(struct rdsx_conn *conn, void *arg)
{
	struct rdsx_reset_request *request = arg;
	struct nlattr **attrs = request->attrs;
	u32 type = conn->key.type;

	/* The policy has checked the lengths. */
	if (rdsx_attr_allows(attrs[RDSX_A_CONN_LADDR], &conn->tuple.laddr) &&
	    rdsx_attr_allows(attrs[RDSX_A_CONN_FADDR], &conn->tuple.faddr) &&
	    rdsx_attr_allows(attrs[RDSX_A_CONN_SCOPE], &conn->tuple.scope) &&
	    rdsx_attr_allows(attrs[RDSX_A_CONN_TOS], &conn->tuple.tos) &&
	    rdsx_attr_allows(attrs[RDSX_A_CONN_TRANSPORT], &type)) {
		rdsx_conn_reset(conn);
		request->found = true;
	}
}

int rdsx_nl_conn_reset_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct rdsx_reset_request request = { .attrs = info->attrs };

	rdsx_conn_for_each(rdsx_net(genl_info_net(info)), rdsx_reset_if_matched, &request);
	if (request.found)
		return 0;
	GENL_SET_ERR_MSG(info, "no connection matches");
	return -ENOENT;
}

static int rdsx_reply_addr(struct genl_info *info, unsigned int type, u16 port, bool listening)
{
	struct sk_buff *skb = genlmsg_new(SZ_128, GFP_KERNEL);
	void *header;

	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &rdsx_genl_family, 0, RDSX_CMD_ADDR_GET);
	if (!header || nla_put_u32(skb, RDSX_A_ADDR_TRANSPORT, type) ||
	    nla_put_string(skb, RDSX_A_ADDR_TRANSPORT_NAME, rdsx_transport_name(type)) ||
	    nla_put_u16(skb, RDSX_A_ADDR_PORT, port) ||
	    rdsx_put_flag(skb, RDSX_A_ADDR_LISTENING, listening)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

int rdsx_nl_addr_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct net *net = genl_info_net(info);
	struct rdsx_endpoint ep = {};
	unsigned int type;

	if (GENL_REQ_ATTR_CHECK(info, RDSX_A_ADDR_ADDR))
		return -EINVAL;
	ep.addr = nla_get_in6_addr(info->attrs[RDSX_A_ADDR_ADDR]);
	if (info->attrs[RDSX_A_ADDR_SCOPE] && ipv6_addr_type(&ep.addr) & IPV6_ADDR_LINKLOCAL)
		ep.scope = nla_get_u32(info->attrs[RDSX_A_ADDR_SCOPE]);
	if (!rdsx_endpoint_unicast(&ep)) {
		GENL_SET_ERR_MSG(info, "not the address of one interface");
		return -EINVAL;
	}

	if (rdsx_addr_in_vrf(net, &ep.addr, ep.scope)) {
		GENL_SET_ERR_MSG(info, "the address is in a VRF, where RDS does not work");
		return -EADDRNOTAVAIL;
	}
	for (type = 0; type < RDS_TRANS_COUNT; type++) {
		struct rdsx_transport *trans = rdsx_transport_get_for(type, net, &ep);
		bool listening;
		u16 port = 0;

		if (trans == ERR_PTR(-EADDRNOTAVAIL))
			continue;
		if (IS_ERR(trans))
			return PTR_ERR(trans);
		listening = trans->listens && trans->listens(trans, net, &ep.addr, ep.scope,
							     &port);
		module_put(trans->owner);
		return rdsx_reply_addr(info, type, port, listening);
	}
	GENL_SET_ERR_MSG(info, "no loaded transport has this address");
	return -EADDRNOTAVAIL;
}

int rdsx_nl_keys_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct sk_buff *reply = genlmsg_new(SZ_128, GFP_KERNEL);
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &rdsx_genl_family, 0, RDSX_CMD_KEYS_GET);
	if (!header || !rdsx_put_keys(reply, rdsx_net(genl_info_net(info)))) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static struct genl_family rdsx_genl_family __ro_after_init = {
	.name		= RDSX_GENL_NAME,
	.version	= RDSX_GENL_VERSION,
	.module		= THIS_MODULE,
	.netnsok	= true,
	.parallel_ops	= true,
	.ops		= rdsx_nl_ops,
	.n_ops		= ARRAY_SIZE(rdsx_nl_ops),
	.mcgrps		= rdsx_nl_mcgrps,
	.n_mcgrps	= ARRAY_SIZE(rdsx_nl_mcgrps),
};

int __init rdsx_netlink_init(void)
{
	int err = genl_register_family(&rdsx_genl_family);

	if (err)
		return err;
	blocking_notifier_chain_register(&rdsx_conn_state_chain, &rdsx_conn_block);
	blocking_notifier_chain_register(&rdsx_path_state_chain, &rdsx_path_block);
	return 0;
}

void rdsx_netlink_exit(void)
{
	blocking_notifier_chain_unregister(&rdsx_path_state_chain, &rdsx_path_block);
	blocking_notifier_chain_unregister(&rdsx_conn_state_chain, &rdsx_conn_block);
	genl_unregister_family(&rdsx_genl_family);
}
