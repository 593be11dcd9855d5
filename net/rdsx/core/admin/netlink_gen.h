/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* Do not edit directly, auto-generated from: */
/*	Documentation/netlink/specs/rdsx.yaml */
/* YNL-GEN kernel header */

#ifndef _LINUX_RDSX_GEN_H
#define _LINUX_RDSX_GEN_H

#include <net/netlink.h>
#include <net/genetlink.h>

#include <uapi/linux/rdsx_netlink.h>

/* Ops table for rdsx */
extern const struct genl_split_ops rdsx_nl_ops[12];

int rdsx_nl_dump_start(struct netlink_callback *cb);
int rdsx_nl_dump_done(struct netlink_callback *cb);

int rdsx_nl_conn_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int rdsx_nl_conn_reset_doit(struct sk_buff *skb, struct genl_info *info);
int rdsx_nl_sock_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int rdsx_nl_addr_get_doit(struct sk_buff *skb, struct genl_info *info);
int rdsx_nl_hosts_set_doit(struct sk_buff *skb, struct genl_info *info);
int rdsx_nl_hosts_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int rdsx_nl_drain_doit(struct sk_buff *skb, struct genl_info *info);
int rdsx_nl_undrain_doit(struct sk_buff *skb, struct genl_info *info);
int rdsx_nl_path_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int rdsx_nl_keys_set_doit(struct sk_buff *skb, struct genl_info *info);
int rdsx_nl_keys_get_doit(struct sk_buff *skb, struct genl_info *info);
int rdsx_nl_refusal_get_dumpit(struct sk_buff *skb,
			       struct netlink_callback *cb);

enum {
	RDSX_NLGRP_CONN,
	RDSX_NLGRP_PATH,
};

#endif /* _LINUX_RDSX_GEN_H */
