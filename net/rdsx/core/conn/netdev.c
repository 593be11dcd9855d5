// SPDX-License-Identifier: GPL-2.0
/* Telling the connections that have several paths about changes of interfaces and addresses. */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "path.h"

void rdsx_netdev_work(struct work_struct *work)
{
	struct rdsx_net *rn = container_of(work, struct rdsx_net, netdev_work);

	atomic_inc(&rn->netdev_seq);
	rdsx_conn_wake_all(rn);
}

static int rdsx_netdev_changed(const struct net_device *dev)
{
	struct rdsx_net *rn = rdsx_net(dev_net(dev));

	if (READ_ONCE(rn->hosts))
		queue_work(rdsx_wq, &rn->netdev_work);
	return NOTIFY_DONE;
}

static int rdsx_netdev_event(struct notifier_block *block, unsigned long event, void *data)
{
	if (event != NETDEV_UP && event != NETDEV_DOWN && event != NETDEV_CHANGE)
		return NOTIFY_DONE;
	return rdsx_netdev_changed(netdev_notifier_info_to_dev(data));
}

static int rdsx_inet_event(struct notifier_block *block, unsigned long event, void *data)
{
	return rdsx_netdev_changed(((struct in_ifaddr *)data)->ifa_dev->dev);
}

static int rdsx_inet6_event(struct notifier_block *block, unsigned long event, void *data)
{
	return rdsx_netdev_changed(((struct inet6_ifaddr *)data)->idev->dev);
}

static struct notifier_block rdsx_netdev_block = { .notifier_call = rdsx_netdev_event };
static struct notifier_block rdsx_inet_block = { .notifier_call = rdsx_inet_event };
static struct notifier_block rdsx_inet6_block = { .notifier_call = rdsx_inet6_event };

int __init rdsx_netdev_init(void)
{
	int err = register_netdevice_notifier(&rdsx_netdev_block);

	if (err)
		return err;
	/* These two calls fail only for a notifier block that is registered already. */
	register_inetaddr_notifier(&rdsx_inet_block);
	register_inet6addr_notifier(&rdsx_inet6_block);
	return 0;
}

void rdsx_netdev_exit(void)
{
	unregister_inet6addr_notifier(&rdsx_inet6_block);
	unregister_inetaddr_notifier(&rdsx_inet_block);
	unregister_netdevice_notifier(&rdsx_netdev_block);
}
