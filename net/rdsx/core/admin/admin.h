/* SPDX-License-Identifier: GPL-2.0 */
/* The administrator's interfaces: sysctls and generic netlink. */
#ifndef _RDSX_ADMIN_H
#define _RDSX_ADMIN_H

#include <net/genetlink.h>

#include "../conn/path.h"

/*
 * The generator writes the ops in their split form, which Linux 6.1 lacks. Each entry is also
 * a struct genl_ops, provided that no command has both a "do" and a "dump";
 * genl_register_family() would refuse the two entries of such a command.
 */
#define genl_split_ops genl_ops
#include "netlink_gen.h"

struct rdsx_path_record {
	struct rdsx_tuple	tuple;
	struct rdsx_conn_key	key;
	struct rdsx_path	path;
	u32			failback_ms;
};

static inline int rdsx_put_flag(struct sk_buff *skb, int attr, bool set)
{
	return set ? nla_put_flag(skb, attr) : 0;
}

static inline int rdsx_put_nonzero(struct sk_buff *skb, int attr, u32 value)
{
	return value ? nla_put_u32(skb, attr, value) : 0;
}

/* sysctl.c */
int rdsx_sysctl_init(struct rdsx_net *rn);
void rdsx_sysctl_exit(struct rdsx_net *rn);

/* paths.c */
void rdsx_path_record(struct rdsx_conn *conn, unsigned int index, struct rdsx_path_record *record);
void rdsx_collect_paths(struct rdsx_conn *conn, void *buf);
void rdsx_collect_hosts(struct rdsx_net *rn, struct rdsx_info_buf *buf);
bool rdsx_put_path(struct sk_buff *skb, const void *data);
bool rdsx_put_host(struct sk_buff *skb, const void *data);

/* keys.c */
void rdsx_collect_refusals(struct rdsx_net *rn, struct rdsx_info_buf *buf);
bool rdsx_put_refusal(struct sk_buff *skb, const void *data);
bool rdsx_put_keys(struct sk_buff *skb, struct rdsx_net *rn);

/* netlink.c */
int rdsx_netlink_init(void);
void rdsx_netlink_exit(void);

#endif
