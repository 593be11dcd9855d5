// SPDX-License-Identifier: GPL-2.0
/* RDMA devices: which links use each, and its removal. */
#include <net/ipv6.h>

#include "verbs.h"

/* Covers the list and each device's links. CM handlers take it, so no id is destroyed under it. */
static DEFINE_MUTEX(rdsx_devices_lock);
static LIST_HEAD(rdsx_devices);
static DECLARE_WAIT_QUEUE_HEAD(rdsx_device_released);
static struct ib_client rdsx_client;

static struct rdsx_device *rdsx_verbs_device_find(const struct ib_device *ib_dev)
{
	struct rdsx_device *dev;

	lockdep_assert_held(&rdsx_devices_lock);
	list_for_each_entry(dev, &rdsx_devices, node)
		if (dev->ib_dev == ib_dev)
			return dev;
	return NULL;
}

/* NULL for one that we could not add, or that is being removed. It takes no reference. */
struct rdsx_device *rdsx_verbs_device_usable(const struct ib_device *ib_dev)
{
	struct rdsx_device *usable;

	mutex_lock(&rdsx_devices_lock);
	usable = rdsx_verbs_device_find(ib_dev);
	mutex_unlock(&rdsx_devices_lock);
	return usable;
}

/* If this succeeds, removing the device fails the link and waits for rdsx_verbs_device_detach(). */
bool rdsx_verbs_device_attach(struct rdsx_verbs_link *vl, const struct ib_device *ib_dev)
{
	mutex_lock(&rdsx_devices_lock);
	vl->dev = rdsx_verbs_device_find(ib_dev);
	if (vl->dev) {
		list_add_tail(&vl->dev_node, &vl->dev->links);
		WRITE_ONCE(vl->dev->nr_links, vl->dev->nr_links + 1);
	}
	mutex_unlock(&rdsx_devices_lock);
	return vl->dev;
}

void rdsx_verbs_device_detach(struct rdsx_verbs_link *vl)
{
	if (!vl->dev)
		return;
	mutex_lock(&rdsx_devices_lock);
	rdsx_verbs_siw_flushed(vl);
	WRITE_ONCE(vl->dev->nr_links, vl->dev->nr_links - 1);
	list_del_init_careful(&vl->dev_node);
	mutex_unlock(&rdsx_devices_lock);
	wake_up(&rdsx_device_released);
}

void rdsx_verbs_device_for_each_link(struct rdsx_device *dev,
				     void (*visit)(struct rdsx_verbs_link *vl))
{
	struct rdsx_verbs_link *vl;

	mutex_lock(&rdsx_devices_lock);
	list_for_each_entry(vl, &dev->links, dev_node)
		visit(vl);
	mutex_unlock(&rdsx_devices_lock);
}

/* A QP would outlive its address, and a reconnect is how another device takes over. */
void rdsx_verbs_devices_remove_addr(const struct in6_addr *addr, u32 scope)
{
	struct rdsx_device *dev;
	struct rdsx_verbs_link *vl;

	mutex_lock(&rdsx_devices_lock);
	list_for_each_entry(dev, &rdsx_devices, node)
		list_for_each_entry(vl, &dev->links, dev_node)
			if (ipv6_addr_equal(&vl->link.tuple.laddr, addr) &&
			    (!scope || scope == vl->link.tuple.scope))
				rdsx_verbs_fail(vl, RDSX_REASON_NO_DEVICE);
	mutex_unlock(&rdsx_devices_lock);
}

bool rdsx_verbs_devices_any(bool (*match)(struct ib_device *ib_dev, void *arg), void *arg)
{
	struct rdsx_device *dev;
	bool found = false;

	mutex_lock(&rdsx_devices_lock);
	list_for_each_entry(dev, &rdsx_devices, node)
		found = found || match(dev->ib_dev, arg);
	mutex_unlock(&rdsx_devices_lock);
	return found;
}

static int rdsx_verbs_device_add(struct ib_device *ib_dev)
{
	struct rdsx_device *dev;
	struct ib_pd *pd;

	if (ib_dev->attrs.max_send_sge < RDSX_SGE_MIN)
		return -EOPNOTSUPP;
	dev = kzalloc(sizeof(*dev), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;
	pd = ib_alloc_pd(ib_dev, 0);
	if (IS_ERR(pd)) {
		kfree(dev);
		return PTR_ERR(pd);
	}
	dev->ib_dev = ib_dev;
	dev->pd = pd;
	dev->max_inline = RDSX_SLOT_BYTES;
	INIT_LIST_HEAD(&dev->links);
	spin_lock_init(&dev->mrs_lock);
	INIT_LIST_HEAD(&dev->mrs);
	rdsx_verbs_siw_init(dev);
	ib_set_client_data(ib_dev, &rdsx_client, dev);

	mutex_lock(&rdsx_devices_lock);
	list_add_tail(&dev->node, &rdsx_devices);
	mutex_unlock(&rdsx_devices_lock);
	rdsx_verbs_listen_add_device();
	return 0;
}

static void rdsx_verbs_device_remove(struct ib_device *ib_dev, void *data)
{
	struct rdsx_device *dev = data;
	struct rdsx_verbs_link *vl;

	mutex_lock(&rdsx_devices_lock);
	list_del(&dev->node);
	list_for_each_entry(vl, &dev->links, dev_node)
		rdsx_verbs_fail(vl, RDSX_REASON_NO_DEVICE);
	mutex_unlock(&rdsx_devices_lock);

	rdsx_verbs_listen_remove_device(ib_dev);
	wait_event(rdsx_device_released, list_empty_careful(&dev->links));
	rdsx_verbs_mrs_remove_device(dev);
	rdsx_verbs_siw_exit(dev);
	ib_dealloc_pd(dev->pd);
	kfree(dev);
}

static struct ib_client rdsx_client = {
	.name	= "rdsx",
	.add	= rdsx_verbs_device_add,
	.remove	= rdsx_verbs_device_remove,
};

int rdsx_verbs_devices_init(void)
{
	return ib_register_client(&rdsx_client);
}

void rdsx_verbs_devices_exit(void)
{
	ib_unregister_client(&rdsx_client);
}
