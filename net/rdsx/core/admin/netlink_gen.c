// SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
/* Do not edit directly, auto-generated from: */
/*	Documentation/netlink/specs/rdsx.yaml */
/* YNL-GEN kernel source */

#include <net/netlink.h>
#include <net/genetlink.h>

#include "netlink_gen.h"

#include <uapi/linux/rdsx_netlink.h>

/* RDSX_CMD_CONN_RESET - do */
static const struct nla_policy rdsx_conn_reset_nl_policy[RDSX_A_CONN_TRANSPORT + 1] = {
	[RDSX_A_CONN_LADDR] = NLA_POLICY_EXACT_LEN(16),
	[RDSX_A_CONN_FADDR] = NLA_POLICY_EXACT_LEN(16),
	[RDSX_A_CONN_SCOPE] = { .type = NLA_U32, },
	[RDSX_A_CONN_TOS] = { .type = NLA_U8, },
	[RDSX_A_CONN_TRANSPORT] = { .type = NLA_U32, },
};

/* RDSX_CMD_ADDR_GET - do */
static const struct nla_policy rdsx_addr_get_nl_policy[RDSX_A_ADDR_SCOPE + 1] = {
	[RDSX_A_ADDR_ADDR] = NLA_POLICY_EXACT_LEN(16),
	[RDSX_A_ADDR_SCOPE] = { .type = NLA_U32, },
};

/* RDSX_CMD_HOSTS_SET - do */
static const struct nla_policy rdsx_hosts_set_nl_policy[RDSX_A_HOST_ADDRS + 1] = {
	[RDSX_A_HOST_ADDRS] = { .type = NLA_BINARY, },
};

/* RDSX_CMD_DRAIN - do */
static const struct nla_policy rdsx_drain_nl_policy[RDSX_A_HOST_ADDR + 1] = {
	[RDSX_A_HOST_ADDR] = NLA_POLICY_EXACT_LEN(16),
};

/* RDSX_CMD_UNDRAIN - do */
static const struct nla_policy rdsx_undrain_nl_policy[RDSX_A_HOST_ADDR + 1] = {
	[RDSX_A_HOST_ADDR] = NLA_POLICY_EXACT_LEN(16),
};

/* RDSX_CMD_KEYS_SET - do */
static const struct nla_policy rdsx_keys_set_nl_policy[RDSX_A_KEYS_SECRET + 1] = {
	[RDSX_A_KEYS_SECRET] = NLA_POLICY_EXACT_LEN(32),
};

/* Ops table for rdsx */
const struct genl_split_ops rdsx_nl_ops[12] = {
	{
		.cmd	= RDSX_CMD_CONN_GET,
		.start	= rdsx_nl_dump_start,
		.dumpit	= rdsx_nl_conn_get_dumpit,
		.done	= rdsx_nl_dump_done,
		.flags	= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= RDSX_CMD_CONN_RESET,
		.doit		= rdsx_nl_conn_reset_doit,
		.policy		= rdsx_conn_reset_nl_policy,
		.maxattr	= RDSX_A_CONN_TRANSPORT,
		.flags		= GENL_UNS_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd	= RDSX_CMD_SOCK_GET,
		.start	= rdsx_nl_dump_start,
		.dumpit	= rdsx_nl_sock_get_dumpit,
		.done	= rdsx_nl_dump_done,
		.flags	= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= RDSX_CMD_ADDR_GET,
		.doit		= rdsx_nl_addr_get_doit,
		.policy		= rdsx_addr_get_nl_policy,
		.maxattr	= RDSX_A_ADDR_SCOPE,
		.flags		= GENL_CMD_CAP_DO,
	},
	{
		.cmd		= RDSX_CMD_HOSTS_SET,
		.doit		= rdsx_nl_hosts_set_doit,
		.policy		= rdsx_hosts_set_nl_policy,
		.maxattr	= RDSX_A_HOST_ADDRS,
		.flags		= GENL_UNS_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd	= RDSX_CMD_HOSTS_GET,
		.start	= rdsx_nl_dump_start,
		.dumpit	= rdsx_nl_hosts_get_dumpit,
		.done	= rdsx_nl_dump_done,
		.flags	= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= RDSX_CMD_DRAIN,
		.doit		= rdsx_nl_drain_doit,
		.policy		= rdsx_drain_nl_policy,
		.maxattr	= RDSX_A_HOST_ADDR,
		.flags		= GENL_UNS_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= RDSX_CMD_UNDRAIN,
		.doit		= rdsx_nl_undrain_doit,
		.policy		= rdsx_undrain_nl_policy,
		.maxattr	= RDSX_A_HOST_ADDR,
		.flags		= GENL_UNS_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd	= RDSX_CMD_PATH_GET,
		.start	= rdsx_nl_dump_start,
		.dumpit	= rdsx_nl_path_get_dumpit,
		.done	= rdsx_nl_dump_done,
		.flags	= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= RDSX_CMD_KEYS_SET,
		.doit		= rdsx_nl_keys_set_doit,
		.policy		= rdsx_keys_set_nl_policy,
		.maxattr	= RDSX_A_KEYS_SECRET,
		.flags		= GENL_UNS_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd	= RDSX_CMD_KEYS_GET,
		.doit	= rdsx_nl_keys_get_doit,
		.flags	= GENL_CMD_CAP_DO,
	},
	{
		.cmd	= RDSX_CMD_REFUSAL_GET,
		.start	= rdsx_nl_dump_start,
		.dumpit	= rdsx_nl_refusal_get_dumpit,
		.done	= rdsx_nl_dump_done,
		.flags	= GENL_CMD_CAP_DUMP,
	},
};

static const struct genl_multicast_group rdsx_nl_mcgrps[] = {
	[RDSX_NLGRP_CONN] = { "conn", },
	[RDSX_NLGRP_PATH] = { "path", },
};
