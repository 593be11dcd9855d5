// SPDX-License-Identifier: GPL-2.0
/*
 * A listener for each address of the host that an RDMA device has.
 *
 * A wildcard listener would be less code, but it spans all fabrics, and its
 * failure on one device makes rdma_cm give that device up for everybody.
 */
#include <linux/hashtable.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "cm.h"

#define RDSX_BACKLOG		1024
/*
 * An address may become usable only some time after it appears, as when it passes duplicate
 * address detection. So listening is retried at doubling intervals.
 */
#define RDSX_LISTEN_TRIES	10
#define RDSX_LISTEN_DELAY	DIV_ROUND_UP(HZ, 50)

struct rdsx_listener {
	struct hlist_node		node;
	struct rdsx_rdma_addr		local;
	/* The sum of the ifindexes that have the address. If it changes, the address has moved. */
	unsigned long			ifindex_sum;
	unsigned long			scan_sum;	/* that sum so far in this scan */
	bool				stale;		/* the CM handler sets it, unlocked */
	unsigned int			tries;
	struct rdsx_verbs_transport	*vt;
	struct rdma_cm_id		*id;		/* NULL while not listening */
	struct rdsx_device_mrs __rcu	*mrs;		/* of the device of @id */
	struct rcu_head			rcu;
};

/*
 * Protects the listeners and rdsx_verbs_transports. rdma_destroy_id() runs under this lock
 * and waits for the CM handlers, so no CM handler may take it. RCU suffices to find a listener.
 */
static DEFINE_MUTEX(rdsx_listen_lock);
static DEFINE_HASHTABLE(rdsx_listeners, 10);
static LIST_HEAD(rdsx_verbs_transports);
/* Set after a change that may help the addresses that have used up their tries. */
static atomic_t rdsx_listen_retry_all;

static void rdsx_verbs_listen_work(struct work_struct *work);
static DECLARE_DELAYED_WORK(rdsx_listen_dwork, rdsx_verbs_listen_work);

static void rdsx_verbs_listen_schedule(bool retry_all)
{
	if (retry_all)
		atomic_set(&rdsx_listen_retry_all, 1);
	mod_delayed_work(system_dfl_wq, &rdsx_listen_dwork, 0);
}

static int rdsx_verbs_listen_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdsx_listener *listener = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return rdsx_verbs_handle_req(listener->vt, listener->local.scope, id, event);

	/* Other events mean that a bond has failed over, or that the device is going away. */
	WRITE_ONCE(listener->stale, true);
	rdsx_verbs_listen_schedule(true);
	return 0;
}

static void rdsx_verbs_listener_stop(struct rdsx_listener *listener)
{
	struct rdsx_device_mrs *mrs;

	mrs = rcu_replace_pointer(listener->mrs, NULL, lockdep_is_held(&rdsx_listen_lock));
	if (mrs)
		rdsx_verbs_reg_remove_addr(&mrs->queue, &listener->local.addr,
					   listener->local.scope);
	if (listener->id)
		rdma_destroy_id(listener->id);
	rdsx_rdma_addr_del(&listener->local);
	listener->id = NULL;
	WRITE_ONCE(listener->vt, NULL);
	listener->stale = false;
	listener->tries = 0;
}

static int rdsx_verbs_listener_start(struct rdsx_listener *listener,
				     struct rdsx_verbs_transport *vt)
{
	u16 port = rdsx_verbs_fabric_port(vt->fabric, !ipv6_addr_v4mapped(&listener->local.addr));
	struct rdsx_device *dev;
	struct rdma_cm_id *id;
	int err;

	WRITE_ONCE(listener->vt, vt);
	id = rdsx_verbs_id_bind(vt->fabric, &listener->local.addr, listener->local.scope, port,
				rdsx_verbs_listen_event, listener);
	if (IS_ERR(id))
		return PTR_ERR(id);
	err = rdma_listen(id, RDSX_BACKLOG);
	if (err) {
		rdma_destroy_id(id);
		return err;
	}
	listener->id = id;
	/* The device's removal waits for rdsx_listen_lock. */
	dev = rdsx_verbs_device_usable(id->device);
	rcu_assign_pointer(listener->mrs, dev ? dev->mrs : NULL);
	return 0;
}

/* Return: how soon to try again, or MAX_JIFFY_OFFSET for not at all. */
static unsigned long rdsx_verbs_listener_try(struct rdsx_listener *listener)
{
	struct rdsx_rdma_addr *local = &listener->local;
	struct rdsx_verbs_transport *vt;

	if (listener->id || listener->tries == RDSX_LISTEN_TRIES)
		return MAX_JIFFY_OFFSET;

	list_for_each_entry(vt, &rdsx_verbs_transports, node) {
		int err = rdsx_verbs_listener_start(listener, vt);

		/* A socket may bind to the fabric even if another program has the CM port. */
		if (err == -EADDRINUSE)
			err = rdsx_verbs_probe_addr(vt->fabric, &local->addr, local->scope) ?:
			      -EADDRINUSE;
		if (!err || err == -EADDRINUSE)
			rdsx_rdma_addr_add(local, vt->fabric->type);
		if (!err)
			return MAX_JIFFY_OFFSET;
		/* Peers depend on this address, so these two errors are retried without limit. */
		if (err == -EADDRINUSE)
			pr_warn_ratelimited("cannot listen on %pI6c: another program has the port\n",
					    &listener->local.addr);
		if (err == -EADDRINUSE || err == -ENOMEM)
			return err == -ENOMEM ? HZ : 30 * HZ;
	}
	/* An earlier try may have added the address, on a device that has gone since. */
	rdsx_rdma_addr_del(local);
	return RDSX_LISTEN_DELAY << listener->tries++;
}

static struct rdsx_listener *rdsx_verbs_listener_find(const struct in6_addr *addr, u32 scope)
{
	struct rdsx_listener *listener;

	hash_for_each_possible_rcu(rdsx_listeners, listener, node, ipv6_addr_hash(addr),
				   lockdep_is_held(&rdsx_listen_lock))
		if (ipv6_addr_equal(&listener->local.addr, addr) && listener->local.scope == scope)
			break;
	return listener;
}

static u32 rdsx_verbs_addr_scope(const struct in6_addr *addr, int ifindex)
{
	return ipv6_addr_type(addr) & IPV6_ADDR_LINKLOCAL ? ifindex : 0;
}

/* Return: false if memory ran out. */
static bool rdsx_verbs_listen_scan_addr(const struct in6_addr *addr, int ifindex)
{
	u32 scope = rdsx_verbs_addr_scope(addr, ifindex);
	struct rdsx_listener *listener = rdsx_verbs_listener_find(addr, scope);

	if (!listener) {
		listener = kzalloc(sizeof(*listener), GFP_ATOMIC | __GFP_NOWARN);
		if (!listener)
			return false;
		listener->local.addr = *addr;
		listener->local.scope = scope;
		hash_add_rcu(rdsx_listeners, &listener->node, ipv6_addr_hash(addr));
	}
	listener->scan_sum += ifindex;
	return true;
}

static bool rdsx_verbs_listen_scan_ipv4(struct net_device *netdev)
{
	struct in_device *in_dev = __in_dev_get_rcu(netdev);
	const struct in_ifaddr *ifa;
	struct in6_addr addr;
	bool all = true;

	if (!in_dev)
		return true;
	in_dev_for_each_ifa_rcu(ifa, in_dev) {
		ipv6_addr_set_v4mapped(ifa->ifa_local, &addr);
		all &= rdsx_verbs_listen_scan_addr(&addr, netdev->ifindex);
	}
	return all;
}

static bool rdsx_verbs_listen_scan_ipv6(struct net_device *netdev)
{
	struct inet6_dev *idev = IS_ENABLED(CONFIG_IPV6) ? __in6_dev_get(netdev) : NULL;
	struct inet6_ifaddr *ifa;
	bool all = true;

	if (!idev)
		return true;
	read_lock_bh(&idev->lock);
	list_for_each_entry(ifa, &idev->addr_list, if_list)
		all &= rdsx_verbs_listen_scan_addr(&ifa->addr, netdev->ifindex);
	read_unlock_bh(&idev->lock);
	return all;
}

static bool rdsx_verbs_listen_scan_netdev(struct net_device *netdev)
{
	bool all = rdsx_verbs_listen_scan_ipv4(netdev);

	return rdsx_verbs_listen_scan_ipv6(netdev) && all;
}

/* Computes scan_sum for each address, and adds new listeners. Return: false if memory ran out. */
static bool rdsx_verbs_listen_scan(void)
{
	return list_empty(&rdsx_verbs_transports) ||
	       rdsx_verbs_netdevs_walk(rdsx_verbs_listen_scan_netdev);
}

static void rdsx_verbs_listen_update(bool retry_all)
{
	unsigned long again = rdsx_verbs_listen_scan() ? MAX_JIFFY_OFFSET : HZ;
	struct rdsx_listener *listener;
	struct hlist_node *next;
	unsigned int bucket;

	lockdep_assert_held(&rdsx_listen_lock);
	hash_for_each_safe(rdsx_listeners, bucket, next, listener, node) {
		if (listener->ifindex_sum && listener->ifindex_sum != listener->scan_sum) {
			rdsx_verbs_listener_stop(listener);
			rdsx_verbs_devices_remove_addr(&listener->local.addr,
						       listener->local.scope);
		}
		if (!listener->scan_sum) {
			hash_del_rcu(&listener->node);
			kfree_rcu(listener, rcu);
			continue;
		}
		listener->ifindex_sum = listener->scan_sum;
		listener->scan_sum = 0;
		if (READ_ONCE(listener->stale))
			rdsx_verbs_listener_stop(listener);
		if (retry_all)
			listener->tries = 0;
		again = min(again, rdsx_verbs_listener_try(listener));
	}
	if (again != MAX_JIFFY_OFFSET)
		queue_delayed_work(system_dfl_wq, &rdsx_listen_dwork, again);
}

static void rdsx_verbs_listen_work(struct work_struct *work)
{
	mutex_lock(&rdsx_listen_lock);
	rdsx_verbs_listen_update(atomic_xchg(&rdsx_listen_retry_all, 0));
	mutex_unlock(&rdsx_listen_lock);
}

void rdsx_verbs_listen_add_transport(struct rdsx_verbs_transport *vt)
{
	mutex_lock(&rdsx_listen_lock);
	list_add_tail(&vt->node, &rdsx_verbs_transports);
	rdsx_verbs_listen_update(true);
	mutex_unlock(&rdsx_listen_lock);
}

/* On return, no CM handler is processing a REQ for @vt, and no RCU reader has it. */
void rdsx_verbs_listen_remove_transport(struct rdsx_verbs_transport *vt)
{
	struct rdsx_listener *listener;
	unsigned int bucket;

	mutex_lock(&rdsx_listen_lock);
	list_del(&vt->node);
	hash_for_each(rdsx_listeners, bucket, listener, node)
		if (listener->vt == vt)
			rdsx_verbs_listener_stop(listener);
	rdsx_verbs_listen_update(false);
	mutex_unlock(&rdsx_listen_lock);
	synchronize_rcu_expedited();
}

/* The caller holds the RCU read lock. Return: the MRs of a local address's device, or NULL. */
struct rdsx_device_mrs *rdsx_verbs_listen_mrs(const struct in6_addr *addr, u32 scope)
{
	struct rdsx_listener *listener = rdsx_verbs_listener_find(addr, scope);

	return listener ? rcu_dereference(listener->mrs) : NULL;
}

/* Counts a new MR for the transport of a local address. */
void rdsx_verbs_listen_count_region(const struct in6_addr *addr, u32 scope)
{
	struct rdsx_verbs_transport *vt;
	struct rdsx_listener *listener;

	rcu_read_lock();
	listener = rdsx_verbs_listener_find(addr, scope);
	vt = listener ? READ_ONCE(listener->vt) : NULL;
	if (vt)
		rdsx_verbs_transport_count(vt, REGIONS_REGISTERED, 1);
	rcu_read_unlock();
}

static bool rdsx_verbs_listening(const struct in6_addr *addr, u32 scope)
{
	bool listening;

	rcu_read_lock();
	listening = rdsx_verbs_listen_mrs(addr, scope);
	rcu_read_unlock();
	return listening;
}

/* Return: whether a local address has a device, and a listener on it. */
bool rdsx_verbs_listen_device(const struct in6_addr *addr, u32 scope)
{
	if (likely(rdsx_verbs_listening(addr, scope)))
		return true;
	/* A socket can bind to a new address before the next try is due. */
	mutex_lock(&rdsx_listen_lock);
	if (!rdsx_verbs_listening(addr, scope))
		rdsx_verbs_listen_update(true);
	mutex_unlock(&rdsx_listen_lock);
	return rdsx_verbs_listening(addr, scope);
}

/* A device is new, or its GID table has changed. */
void rdsx_verbs_listen_device_changed(void)
{
	rdsx_verbs_listen_schedule(true);
}

/* The caller has unlinked the device, so no listener can start on it again. */
void rdsx_verbs_listen_remove_device(const struct ib_device *ib_dev)
{
	struct rdsx_listener *listener;
	unsigned int bucket;

	mutex_lock(&rdsx_listen_lock);
	hash_for_each(rdsx_listeners, bucket, listener, node)
		if (listener->id && listener->id->device == ib_dev)
			rdsx_verbs_listener_stop(listener);
	mutex_unlock(&rdsx_listen_lock);
	/* Another device may have the same addresses. */
	rdsx_verbs_listen_schedule(true);
}

static void rdsx_verbs_address_changed(const struct net_device *netdev,
				       const struct in6_addr *addr, unsigned long event)
{
	if (rdsx_verbs_netdevs_contain(netdev)) {
		rdsx_verbs_listen_schedule(event == NETDEV_UP);
	} else if (event == NETDEV_DOWN && net_eq(dev_net(netdev), &init_net)) {
		/* While this netdev had the address too, rdma_cm may have found only that. */
		rcu_read_lock();
		if (rdsx_verbs_listener_find(addr, rdsx_verbs_addr_scope(addr, netdev->ifindex)))
			rdsx_verbs_listen_schedule(true);
		rcu_read_unlock();
	}
}

static int rdsx_verbs_ipv4_changed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct in_ifaddr *ifa = data;
	struct in6_addr addr;

	ipv6_addr_set_v4mapped(ifa->ifa_local, &addr);
	rdsx_verbs_address_changed(ifa->ifa_dev->dev, &addr, event);
	return NOTIFY_DONE;
}

static int rdsx_verbs_ipv6_changed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct inet6_ifaddr *ifa = data;

	rdsx_verbs_address_changed(ifa->idev->dev, &ifa->addr, event);
	return NOTIFY_DONE;
}

static int rdsx_verbs_netdev_changed(struct notifier_block *block, unsigned long event, void *data)
{
	if (event == NETDEV_REGISTER || event == NETDEV_UP || event == NETDEV_CHANGE ||
	    event == NETDEV_CHANGEADDR || event == NETDEV_CHANGEUPPER)
		rdsx_verbs_listen_schedule(true);
	return NOTIFY_DONE;
}

static struct notifier_block rdsx_ipv4_notifier = { .notifier_call = rdsx_verbs_ipv4_changed };
static struct notifier_block rdsx_ipv6_notifier = { .notifier_call = rdsx_verbs_ipv6_changed };
static struct notifier_block rdsx_netdev_notifier = { .notifier_call = rdsx_verbs_netdev_changed };

int rdsx_verbs_listen_init(void)
{
	int err = register_netdevice_notifier_net(&init_net, &rdsx_netdev_notifier);

	if (err)
		return err;
	/* These two calls fail only for a notifier block that is registered already. */
	register_inetaddr_notifier(&rdsx_ipv4_notifier);
	register_inet6addr_notifier(&rdsx_ipv6_notifier);
	return 0;
}

/* No listener is left: the removal of the last transport has freed them all. */
void rdsx_verbs_listen_exit(void)
{
	unregister_inet6addr_notifier(&rdsx_ipv6_notifier);
	unregister_inetaddr_notifier(&rdsx_ipv4_notifier);
	unregister_netdevice_notifier_net(&init_net, &rdsx_netdev_notifier);
	cancel_delayed_work_sync(&rdsx_listen_dwork);
	rdsx_verbs_answers_exit();
	rdsx_verbs_netdevs_exit();
}
