// SPDX-License-Identifier: GPL-2.0
/* The netlink commands and records for hosts and paths. */
#include "admin.h"

void rdsx_path_record(struct rdsx_conn *conn, unsigned int index, struct rdsx_path_record *record)
{
	record->tuple = conn->tuple;
	record->key = conn->key;
	/* The work item changes a path without a lock, and each member is of use by itself. */
	record->path = data_race(conn->paths->path[index]);
	record->failback_ms = jiffies_to_msecs(rdsx_path_failback_delay(conn, &record->path));
}

void rdsx_collect_paths(struct rdsx_conn *conn, void *buf)
{
	unsigned int i;

	spin_lock_bh(&conn->lock);
	for (i = 0; conn->paths && i < conn->paths->count; i++) {
		struct rdsx_path_record *record = NULL;

		/* A path that is just changing may be shown or not. */
		if (data_race(rdsx_path_shown(conn->paths, &conn->paths->path[i])))
			record = rdsx_info_buf_next(buf);
		if (record)
			rdsx_path_record(conn, i, record);
	}
	spin_unlock_bh(&conn->lock);
}

void rdsx_collect_hosts(struct rdsx_net *rn, struct rdsx_info_buf *buf)
{
	unsigned int i;

	mutex_lock(&rn->hosts_lock);
	for (i = 0; rn->hosts && i < rn->hosts->nr_hosts; i++) {
		struct rdsx_host *record = rdsx_info_buf_next(buf);

		if (record)
			*record = rn->hosts->hosts[i];
	}
	mutex_unlock(&rn->hosts_lock);
}

bool rdsx_put_path(struct sk_buff *skb, const void *data)
{
	const struct rdsx_path_record *record = data;
	const struct rdsx_path *path = &record->path;

	return !(nla_put_in6_addr(skb, RDSX_A_PATH_LADDR, &record->tuple.laddr) ||
		 nla_put_in6_addr(skb, RDSX_A_PATH_FADDR, &record->tuple.faddr) ||
		 nla_put_u8(skb, RDSX_A_PATH_TOS, record->tuple.tos) ||
		 nla_put_u32(skb, RDSX_A_PATH_TRANSPORT, record->key.type) ||
		 nla_put_u8(skb, RDSX_A_PATH_LANE, record->key.lane) ||
		 nla_put_in6_addr(skb, RDSX_A_PATH_PATH_LADDR, &path->laddr) ||
		 nla_put_in6_addr(skb, RDSX_A_PATH_PATH_FADDR, &path->faddr) ||
		 nla_put_u32(skb, RDSX_A_PATH_PATH_TRANSPORT, path->type) ||
		 nla_put_u8(skb, RDSX_A_PATH_STATE, path->state) ||
		 nla_put_u64_64bit(skb, RDSX_A_PATH_STATE_MS,
				   jiffies64_to_msecs(jiffies - path->changed), RDSX_A_PATH_PAD) ||
		 rdsx_put_flag(skb, RDSX_A_PATH_DRAINED, path->drained) ||
		 rdsx_put_nonzero(skb, RDSX_A_PATH_RTT_US, path->rtt_us) ||
		 nla_put_u32(skb, RDSX_A_PATH_FAILURES, path->failures) ||
		 nla_put_u32(skb, RDSX_A_PATH_REASON, path->reason) ||
		 nla_put_string(skb, RDSX_A_PATH_REASON_TEXT, rdsx_reason_text(path->reason)) ||
		 nla_put_u32(skb, RDSX_A_PATH_FAILBACK_MS, record->failback_ms));
}

bool rdsx_put_host(struct sk_buff *skb, const void *data)
{
	const struct rdsx_host *host = data;

	return !(nla_put(skb, RDSX_A_HOST_ADDRS, host->count * sizeof(*host->addrs), host->addrs) ||
		 nla_put_u32(skb, RDSX_A_HOST_DRAINED, host->drained));
}

/* The policy admits no other attribute, so each one is a host. */
#define rdsx_for_each_host_attr(attr, info, left) \
	nlmsg_for_each_attr(attr, (info)->nlhdr, GENL_HDRLEN, left)

static int rdsx_hosts_refuse(struct genl_info *info, unsigned int bad, const char *why)
{
	const struct nlattr *attr;
	int left;

	rdsx_for_each_host_attr(attr, info, left)
		if (!bad--)
			break;
	NL_SET_BAD_ATTR(info->extack, attr);
	info->extack->_msg = why;
	return -EINVAL;
}

static int rdsx_hosts_parse(struct rdsx_hosts *hosts, struct genl_info *info)
{
	struct rdsx_host *host = hosts->hosts;
	const struct nlattr *attr;
	unsigned int bad;
	const char *why;
	int left;

	rdsx_for_each_host_attr(attr, info, left) {
		if (!nla_len(attr) || nla_len(attr) > sizeof(host->addrs) ||
		    nla_len(attr) % sizeof(*host->addrs))
			return rdsx_hosts_refuse(info, host - hosts->hosts,
						 "a host has no address, too many, or part of one");
		host->count = nla_memcpy(host->addrs, attr, sizeof(host->addrs)) /
			      sizeof(*host->addrs);
		host++;
	}
	return rdsx_hosts_check(hosts, &bad, &why) ? rdsx_hosts_refuse(info, bad, why) : 0;
}

int rdsx_nl_hosts_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct rdsx_net *rn = rdsx_net(genl_info_net(info));
	struct rdsx_hosts *hosts = NULL;
	const struct nlattr *attr;
	unsigned int count = 0;
	int left, err;

	rdsx_for_each_host_attr(attr, info, left)
		count++;
	if (count > RDSX_HOSTS_MAX)
		return rdsx_hosts_refuse(info, RDSX_HOSTS_MAX, "too many hosts");
	if (count) {
		hosts = rdsx_hosts_alloc(count);
		err = hosts ? rdsx_hosts_parse(hosts, info) : -ENOMEM;
		if (err) {
			rdsx_hosts_free(hosts);
			return err;
		}
		rdsx_joins_enable(rn);
	}
	rdsx_hosts_replace(rn, hosts);
	rdsx_conn_wake_all(rn);
	return 0;
}

static int rdsx_set_drained(struct genl_info *info, bool on)
{
	struct rdsx_net *rn = rdsx_net(genl_info_net(info));
	struct in6_addr addr;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, RDSX_A_HOST_ADDR))
		return -EINVAL;
	addr = nla_get_in6_addr(info->attrs[RDSX_A_HOST_ADDR]);
	err = rdsx_host_drain(rn, &addr, on);
	if (err == -ENOENT)
		GENL_SET_ERR_MSG(info, "the address is not in the table of hosts");
	else if (err)
		GENL_SET_ERR_MSG(info, "the address is that of another host");
	else
		rdsx_conn_wake_all(rn);
	return err;
}

int rdsx_nl_drain_doit(struct sk_buff *skb, struct genl_info *info)
{
	return rdsx_set_drained(info, true);
}

int rdsx_nl_undrain_doit(struct sk_buff *skb, struct genl_info *info)
{
	return rdsx_set_drained(info, false);
}
