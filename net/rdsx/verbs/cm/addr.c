// SPDX-License-Identifier: GPL-2.0
/* Finding the RDMA device that has a local address. */
#include <linux/netdevice.h>
#include <rdma/ib_cache.h>

#include "cm.h"

/* How long a new address may take to reach a GID table. It never reaches a full table. */
#define RDSX_GID_TIMEOUT	(2 * HZ)

/*
 * Return: a CM ID that is bound to the address, on a device of the fabric; or an
 * ERR_PTR(), which is -EPROTOTYPE if a device of another fabric has the address.
 */
struct rdma_cm_id *rdsx_verbs_id_bind(const struct rdsx_fabric *fabric, const struct in6_addr *addr,
				      u32 scope, u16 port, rdma_cm_event_handler handler,
				      void *context)
{
	struct sockaddr_storage name = {};
	struct rdma_cm_id *id;
	int err;

	if (!rdsx_addr_family_enabled(addr))
		return ERR_PTR(-EADDRNOTAVAIL);
	id = rdma_create_id(&init_net, handler, context, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return id;

	rdsx_addr_export(&name, addr, port, scope);
	err = rdma_bind_addr(id, (struct sockaddr *)&name);
	if (!err && !(id->device && rdsx_verbs_device_usable(id->device)))
		err = -ENODEV;
	if (!err && !fabric->owns(id->device, id->port_num))
		err = -EPROTOTYPE;
	if (err) {
		rdma_destroy_id(id);
		return ERR_PTR(err);
	}
	return id;
}

struct rdsx_gid_query {
	const struct rdsx_fabric	*fabric;
	const struct in6_addr		*addr;
	u32				scope;
};

static int rdsx_verbs_netdev_has_addr(struct net_device *netdev, struct netdev_nested_priv *priv)
{
	const struct rdsx_gid_query *query = priv->data;

	return net_eq(dev_net(netdev), &init_net) &&
	       (!query->scope || query->scope == netdev->ifindex) &&
	       rdsx_addr_on_netdev(query->addr, netdev);
}

/* A RoCE port gets a GID for each address of its netdev, and of that netdev's upper devices. */
static bool rdsx_verbs_port_expects_gid(struct ib_device *ib_dev, u32 port,
					struct rdsx_gid_query *query)
{
	struct netdev_nested_priv priv = { .data = query };
	const struct ib_gid_attr *default_gid;
	struct net_device *netdev;
	bool found;

	if (!rdma_protocol_roce(ib_dev, port) || !query->fabric->owns(ib_dev, port))
		return false;
	default_gid = rdma_get_gid_attr(ib_dev, port, 0);
	if (IS_ERR(default_gid))
		return false;

	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(default_gid);
	found = !IS_ERR(netdev) &&
		(rdsx_verbs_netdev_has_addr(netdev, &priv) ||
		 netdev_walk_all_upper_dev_rcu(netdev, rdsx_verbs_netdev_has_addr, &priv));
	rcu_read_unlock();
	rdma_put_gid_attr(default_gid);
	return found;
}

static bool rdsx_verbs_device_expects_gid(struct ib_device *ib_dev, void *query)
{
	u32 port;

	rdma_for_each_port(ib_dev, port)
		if (rdsx_verbs_port_expects_gid(ib_dev, port, query))
			return true;
	return false;
}

static int rdsx_verbs_ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

/* Return: 0 if a device of the fabric has the address now, or an error of rdsx_verbs_id_bind(). */
int rdsx_verbs_probe_addr(const struct rdsx_fabric *fabric, const struct in6_addr *addr, u32 scope)
{
	struct rdma_cm_id *id = rdsx_verbs_id_bind(fabric, addr, scope, 0,
						   rdsx_verbs_ignore_event, NULL);

	if (IS_ERR(id))
		return PTR_ERR(id);
	rdma_destroy_id(id);
	return 0;
}

/*
 * This implements ->check_addr(). The RDMA core fills a GID table from a work queue, so the
 * table may lack an address that has just been added. This function waits for the GID.
 */
int rdsx_verbs_fabric_check_addr(const struct rdsx_fabric *fabric, const struct in6_addr *addr,
				 u32 scope)
{
	struct rdsx_gid_query query = { .fabric = fabric, .addr = addr, .scope = scope };
	unsigned long deadline = jiffies + RDSX_GID_TIMEOUT;

	for (;;) {
		int err = rdsx_verbs_probe_addr(fabric, addr, scope);

		if (!err || err == -ENOMEM)
			return err;
		if (err == -EPROTOTYPE ||
		    !rdsx_verbs_devices_any(rdsx_verbs_device_expects_gid, &query))
			return -EADDRNOTAVAIL;
		if (time_after(jiffies, deadline))
			break;
		schedule_timeout_killable(DIV_ROUND_UP(HZ, 200));
		if (fatal_signal_pending(current))
			return -EINTR;
	}
	pr_warn_ratelimited("%pI6c cannot use RoCE: its device has no GID for it, and its GID table may be full\n",
			    addr);
	return -EADDRNOTAVAIL;
}
