/* SPDX-License-Identifier: GPL-2.0 */
/* A kind of RDMA network, described for the verbs engine that runs it. */
#ifndef _NET_RDSX_FABRIC_H
#define _NET_RDSX_FABRIC_H

#include <linux/rds.h>
#include <rdma/rdma_cm.h>

/* For IPv4, on every fabric. */
#define RDSX_CM_PORT	18634

struct rdsx_verbs_transport;

/**
 * struct rdsx_fabric - what sets a fabric apart
 * @name: for RDS_INFO_CONNECTIONS
 * @short_name: its folder under net.rds, and the start of its counters' names
 * @type: its value of SO_RDS_TRANSPORT
 * @owner: its module
 * @info_list: its list of RDS_INFO_* for IPv4
 * @info6_list: that for IPv6, or 0
 * @ipv6_port: where it listens for IPv6
 * @needs_credits: a SEND that finds no buffer is fatal, so there is no plain mode
 * @connect_blocks: rdma_connect() may sleep for as long as the peer is silent
 * @reads_after_completion: an unsignalled SEND of a page or more may be read after a
 *	later one has completed
 * @needs_hello_retry: an acceptor may not notice the first frame until another follows
 * @owns: whether a port of a device belongs to this fabric
 * @prepare: optional; sets up an id before its route is resolved
 * @tune: optional; adjusts an id and its parameters just before it connects or
 *	accepts. @credits is false until both sides have agreed on them.
 */
struct rdsx_fabric {
	const char	*name;
	const char	*short_name;
	unsigned int	type;
	struct module	*owner;
	int		info_list;
	int		info6_list;
	u16		ipv6_port;
	bool		needs_credits;
	bool		connect_blocks;
	bool		reads_after_completion;
	bool		needs_hello_retry;

	bool (*owns)(const struct ib_device *device, u32 port);
	int (*prepare)(struct rdma_cm_id *id);
	int (*tune)(struct rdma_cm_id *id, struct rdma_conn_param *param, u8 tos, bool passive,
		    bool credits);
};

struct rdsx_verbs_transport *rdsx_fabric_register(const struct rdsx_fabric *fabric);
void rdsx_fabric_unregister(struct rdsx_verbs_transport *vt);

#endif
