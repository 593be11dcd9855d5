// SPDX-License-Identifier: GPL-2.0
/* RDMA devices: which links use each, and its removal. */
#include <net/ipv6.h>

#include "verbs.h"

/* Covers the list and each device's links. CM handlers take it, so no id is destroyed under it. */
static DEFINE_MUTEX(rdsx_devices_lock);
static LIST_HEAD(rdsx_devices);
static DECLARE_WAIT_QUEUE_HEAD(rdsx_device_released);
static struct ib_client rdsx_client;

static struct rdsx_device *rdsx_device_find(const struct ib_device *ib)
{
	struct rdsx_device *dev;

	lockdep_assert_held(&rdsx_devices_lock);
	list_for_each_entry(dev, &rdsx_devices, node)
		if (dev->ib == ib)
			return dev;
	return NULL;
}

/* NULL for one that we could not add, or that is being removed. It takes no reference. */
struct rdsx_device *rdsx_device_usable(const struct ib_device *ib)
{
	struct rdsx_device *usable;

	mutex_lock(&rdsx_devices_lock);
	usable = rdsx_device_find(ib);
	mutex_unlock(&rdsx_devices_lock);
	return usable;
}

/* If this succeeds, removing the device fails the link and waits for rdsx_device_detach(). */
bool rdsx_device_attach(struct rdsx_qp *qp, const struct ib_device *ib)
{
	mutex_lock(&rdsx_devices_lock);
	qp->dev = rdsx_device_find(ib);
	if (qp->dev) {
		list_add_tail(&qp->dev_node, &qp->dev->qps);
		WRITE_ONCE(qp->dev->nr_qps, qp->dev->nr_qps + 1);
	}
	mutex_unlock(&rdsx_devices_lock);
	return qp->dev;
}

void rdsx_device_detach(struct rdsx_qp *qp)
{
	if (!qp->dev)
		return;
	mutex_lock(&rdsx_devices_lock);
	rdsx_limbo_pass(qp);
	WRITE_ONCE(qp->dev->nr_qps, qp->dev->nr_qps - 1);
	list_del_init_careful(&qp->dev_node);
	mutex_unlock(&rdsx_devices_lock);
	wake_up(&rdsx_device_released);
}

void rdsx_device_visit_qps(struct rdsx_device *dev, void (*visit)(struct rdsx_qp *qp))
{
	struct rdsx_qp *qp;

	mutex_lock(&rdsx_devices_lock);
	list_for_each_entry(qp, &dev->qps, dev_node)
		visit(qp);
	mutex_unlock(&rdsx_devices_lock);
}

/* A QP would outlive its address, and a reconnect is how another device takes over. */
void rdsx_devices_lose_addr(const struct in6_addr *addr, u32 scope)
{
	struct rdsx_device *dev;
	struct rdsx_qp *qp;

	mutex_lock(&rdsx_devices_lock);
	list_for_each_entry(dev, &rdsx_devices, node)
		list_for_each_entry(qp, &dev->qps, dev_node)
			if (ipv6_addr_equal(&qp->link.path.laddr, addr) &&
			    (!scope || scope == qp->link.path.scope))
				rdsx_qp_fail(qp, RDSX_REASON_NO_DEVICE);
	mutex_unlock(&rdsx_devices_lock);
}

bool rdsx_devices_any(bool (*match)(struct ib_device *ib, void *arg), void *arg)
{
	struct rdsx_device *dev;
	bool found = false;

	mutex_lock(&rdsx_devices_lock);
	list_for_each_entry(dev, &rdsx_devices, node)
		found = found || match(dev->ib, arg);
	mutex_unlock(&rdsx_devices_lock);
	return found;
}

static int rdsx_device_add(struct ib_device *ib)
{
	struct rdsx_device *dev;
	struct ib_pd *pd;

	if (ib->attrs.max_send_sge < RDSX_SGE_MIN)
		return -EOPNOTSUPP;
	dev = kzalloc(sizeof(*dev), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;
	pd = ib_alloc_pd(ib, 0);
	if (IS_ERR(pd)) {
		kfree(dev);
		return PTR_ERR(pd);
	}
	dev->ib = ib;
	dev->pd = pd;
	dev->max_inline = RDSX_SLOT_BYTES;
	INIT_LIST_HEAD(&dev->qps);
	spin_lock_init(&dev->regions_lock);
	INIT_LIST_HEAD(&dev->regions);
	rdsx_limbo_init(dev);
	ib_set_client_data(ib, &rdsx_client, dev);

	mutex_lock(&rdsx_devices_lock);
	list_add_tail(&dev->node, &rdsx_devices);
	mutex_unlock(&rdsx_devices_lock);
	rdsx_listen_add_device();
	return 0;
}

static void rdsx_device_remove(struct ib_device *ib, void *data)
{
	struct rdsx_device *dev = data;
	struct rdsx_qp *qp;

	mutex_lock(&rdsx_devices_lock);
	list_del(&dev->node);
	list_for_each_entry(qp, &dev->qps, dev_node)
		rdsx_qp_fail(qp, RDSX_REASON_NO_DEVICE);
	mutex_unlock(&rdsx_devices_lock);

	rdsx_listen_remove_device(ib);
	wait_event(rdsx_device_released, list_empty_careful(&dev->qps));
	rdsx_regions_lose_device(dev);
	rdsx_limbo_exit(dev);
	ib_dealloc_pd(dev->pd);
	kfree(dev);
}

static struct ib_client rdsx_client = {
	.name	= "rdsx",
	.add	= rdsx_device_add,
	.remove	= rdsx_device_remove,
};

int rdsx_devices_init(void)
{
	return ib_register_client(&rdsx_client);
}

void rdsx_devices_exit(void)
{
	ib_unregister_client(&rdsx_client);
}
