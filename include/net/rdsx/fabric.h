/* SPDX-License-Identifier: GPL-2.0 */
/* The interface by which rdsx_ib and rdsx_iw describe their fabric to the verbs transport. */
#ifndef _NET_RDSX_FABRIC_H
#define _NET_RDSX_FABRIC_H

#include <linux/rds.h>
#include <rdma/rdma_cm.h>

/* The RDMA CM port for IPv4, which is the same on every fabric. */
#define RDSX_CM_PORT	18634

struct rdsx_verbs_transport;

/**
 * struct rdsx_fabric - the properties of one kind of RDMA network
 * @name: the transport's name in RDS_INFO_CONNECTIONS
 * @short_name: the sysctl directory under net.rds, and the prefix of the counters' names
 * @type: the value of SO_RDS_TRANSPORT
 * @owner: the module that defines the fabric
 * @info_list: the RDS_INFO_* option that lists IPv4 links
 * @info6_list: the corresponding option for IPv6, or 0
 * @ipv6_port: the RDMA CM port for IPv6
 * @needs_credits: a SEND that finds no receive buffer is fatal, so there is no plain mode
 * @connect_blocks: rdma_connect() may sleep for as long as the peer is silent
 * @reads_after_completion: the driver may still read the buffer of an unsignalled SEND or WRITE
 *	of a page or more after a later one has completed
 * @needs_hello_retry: the passive side may not notice the first frame until another follows
 * @owns: returns whether a device's port belongs to this fabric
 * @prepare: optional; sets up a CM ID before its route is resolved
 * @tune: optional; adjusts a CM ID and its parameters just before rdma_connect() or
 *	rdma_accept(). @credits is false until both sides have agreed to use credits.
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
