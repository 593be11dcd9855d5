// SPDX-License-Identifier: GPL-2.0
/*
 * The set of netdevs whose addresses an RDMA device may have.
 *
 * A host can have thousands of addresses on other netdevs, and the listeners need not look at
 * those. rdma_bind_addr() has the last word on each address, so a netdev too many costs only
 * time. A netdev therefore stays in the set until it leaves the namespace, which also covers
 * the moment of a bond's failover in which the GID table lacks it.
 */
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/xarray.h>
#include <rdma/ib_cache.h>

#include "cm.h"

/* Indexed by ifindex. An entry holds no reference. */
static DEFINE_XARRAY(rdsx_netdevs);

bool rdsx_verbs_netdevs_contain(const struct net_device *netdev)
{
	/*
	 * A notifier calls this after it has changed an address. Either the notifier finds
	 * the netdev here, or the walk that follows the netdev's addition sees the change.
	 * Pairs with the barrier in rdsx_verbs_netdevs_walk().
	 */
	smp_mb();
	return net_eq(dev_net(netdev), &init_net) && xa_load(&rdsx_netdevs, netdev->ifindex);
}

/* Return: false if memory ran out. */
static bool rdsx_verbs_netdevs_add(const struct net_device *netdev)
{
	if (!net_eq(dev_net(netdev), &init_net) || netdev->flags & IFF_LOOPBACK ||
	    xa_load(&rdsx_netdevs, netdev->ifindex))
		return true;
	return !xa_err(xa_store(&rdsx_netdevs, netdev->ifindex, xa_mk_value(0),
				GFP_ATOMIC | __GFP_NOWARN));
}

static const struct net_device *rdsx_verbs_real_dev(const struct net_device *netdev)
{
	return is_vlan_dev(netdev) ? vlan_dev_real_dev(netdev) : netdev;
}

/*
 * An iWARP port has one GID for all its addresses. rdma_cm accepts the port's netdev and its
 * VLANs or, in older kernels, any netdev whose MAC address is in the GID.
 */
static bool rdsx_verbs_netdevs_add_iwarp(const struct ib_gid_attr *gid)
{
	const struct net_device *own = rdma_read_gid_attr_ndev_rcu(gid);
	struct net_device *netdev;
	bool all = true;

	for_each_netdev_rcu(&init_net, netdev)
		if (!memcmp(netdev->dev_addr, gid->gid.raw, ETH_ALEN) ||
		    (!IS_ERR(own) && rdsx_verbs_real_dev(netdev) == rdsx_verbs_real_dev(own)))
			all &= rdsx_verbs_netdevs_add(netdev);
	return all;
}

static bool rdsx_verbs_netdevs_add_roce(const struct ib_gid_attr *gid)
{
	const struct net_device *netdev = rdma_read_gid_attr_ndev_rcu(gid);

	return IS_ERR(netdev) || rdsx_verbs_netdevs_add(netdev);
}

static bool rdsx_verbs_netdevs_add_ipoib(void)
{
	struct net_device *netdev;
	bool all = true;

	rcu_read_lock();
	for_each_netdev_rcu(&init_net, netdev)
		if (netdev->type == ARPHRD_INFINIBAND)
			all &= rdsx_verbs_netdevs_add(netdev);
	rcu_read_unlock();
	return all;
}

static bool rdsx_verbs_netdevs_add_port(struct ib_device *ib_dev, u32 port)
{
	bool all = true;
	int i;

	if (rdma_protocol_ib(ib_dev, port))
		return rdsx_verbs_netdevs_add_ipoib();

	for (i = 0; i < ib_port_immutable_read(ib_dev, port)->gid_tbl_len; i++) {
		const struct ib_gid_attr *gid = rdma_get_gid_attr(ib_dev, port, i);

		if (IS_ERR(gid))
			continue;
		rcu_read_lock();
		all &= rdma_protocol_roce(ib_dev, port) ? rdsx_verbs_netdevs_add_roce(gid) :
							  rdsx_verbs_netdevs_add_iwarp(gid);
		rcu_read_unlock();
		rdma_put_gid_attr(gid);
	}
	return all;
}

/* This matches no device, so that rdsx_verbs_devices_any() visits them all. */
static bool rdsx_verbs_netdevs_add_device(struct ib_device *ib_dev, void *arg)
{
	bool *all = arg;
	u32 port;

	rdma_for_each_port(ib_dev, port)
		if (!rdsx_verbs_netdevs_add_port(ib_dev, port))
			*all = false;
	return false;
}

/*
 * Brings the set up to date, and calls @visit for each member under the RCU read lock. The
 * caller keeps two walks from running at once.
 *
 * Return: false if memory ran out, here or in @visit.
 */
bool rdsx_verbs_netdevs_walk(bool (*visit)(struct net_device *netdev))
{
	unsigned long ifindex;
	bool all = true;
	void *entry;

	rdsx_verbs_devices_any(rdsx_verbs_netdevs_add_device, &all);
	/* Pairs with the barrier in rdsx_verbs_netdevs_contain(). */
	smp_mb();

	xa_for_each(&rdsx_netdevs, ifindex, entry) {
		struct net_device *netdev;

		rcu_read_lock();
		netdev = dev_get_by_index_rcu(&init_net, ifindex);
		if (netdev)
			all &= visit(netdev);
		else
			xa_erase(&rdsx_netdevs, ifindex);
		rcu_read_unlock();
	}
	return all;
}

void rdsx_verbs_netdevs_exit(void)
{
	xa_destroy(&rdsx_netdevs);
}
