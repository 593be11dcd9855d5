// SPDX-License-Identifier: GPL-2.0
/* The list of RDMA devices, and the links that use each. */
#include <net/ipv6.h>

#include "base.h"

/*
 * Protects rdsx_devices and each device's list of links. CM handlers take this lock, and
 * rdma_destroy_id() waits for them, so no CM ID may be destroyed under it.
 */
static DEFINE_MUTEX(rdsx_devices_lock);
static LIST_HEAD(rdsx_devices);
static DECLARE_WAIT_QUEUE_HEAD(rdsx_device_released);

static struct rdsx_device *rdsx_verbs_device_find(const struct ib_device *ib_dev)
{
	struct rdsx_device *dev;

	lockdep_assert_held(&rdsx_devices_lock);
	list_for_each_entry(dev, &rdsx_devices, node)
		if (dev->ib_dev == ib_dev)
			return dev;
	return NULL;
}

/* Return: NULL if the device was never added or is being removed. No reference is taken. */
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
	if (vl->dev)
		list_add_tail(&vl->dev_node, &vl->dev->links);
	mutex_unlock(&rdsx_devices_lock);
	return vl->dev;
}

/* Intervals grow with nr_links, so attempts towards dead peers must not count in it. */
void rdsx_verbs_device_link_up(struct rdsx_verbs_link *vl)
{
	mutex_lock(&rdsx_devices_lock);
	WRITE_ONCE(vl->dev->nr_links, vl->dev->nr_links + 1);
	vl->counted = true;
	mutex_unlock(&rdsx_devices_lock);
}

/* @last_visit runs under rdsx_devices_lock, so no other visit to the link can follow it. */
void rdsx_verbs_device_detach(struct rdsx_verbs_link *vl,
			      void (*last_visit)(struct rdsx_verbs_link *vl))
{
	if (!vl->dev)
		return;
	mutex_lock(&rdsx_devices_lock);
	last_visit(vl);
	if (vl->counted)
		WRITE_ONCE(vl->dev->nr_links, vl->dev->nr_links - 1);
	list_del_init_careful(&vl->dev_node);
	mutex_unlock(&rdsx_devices_lock);
	wake_up(&rdsx_device_released);
}

void rdsx_verbs_device_visit_links(struct rdsx_device *dev,
				   void (*visit)(struct rdsx_verbs_link *vl))
{
	struct rdsx_verbs_link *vl;

	mutex_lock(&rdsx_devices_lock);
	list_for_each_entry(vl, &dev->links, dev_node)
		visit(vl);
	mutex_unlock(&rdsx_devices_lock);
}

/*
 * Fails the links of a local address that has gone or moved. Their QPs would outlive the
 * address, and only a reconnect lets another device take over.
 */
void rdsx_verbs_devices_remove_addr(const struct in6_addr *addr, u32 scope)
{
	struct rdsx_device *dev;
	struct rdsx_verbs_link *vl;

	mutex_lock(&rdsx_devices_lock);
	list_for_each_entry(dev, &rdsx_devices, node)
		list_for_each_entry(vl, &dev->links, dev_node)
			if (ipv6_addr_equal(&vl->link.addrs.laddr, addr) &&
			    (!scope || scope == vl->link.addrs.scope))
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

void rdsx_verbs_device_insert(struct rdsx_device *dev)
{
	mutex_lock(&rdsx_devices_lock);
	list_add_tail(&dev->node, &rdsx_devices);
	mutex_unlock(&rdsx_devices_lock);
}

/* Afterwards no link can attach to the device, and the attached links have failed. */
void rdsx_verbs_device_unlink(struct rdsx_device *dev)
{
	struct rdsx_verbs_link *vl;

	mutex_lock(&rdsx_devices_lock);
	list_del(&dev->node);
	list_for_each_entry(vl, &dev->links, dev_node)
		rdsx_verbs_fail(vl, RDSX_REASON_NO_DEVICE);
	mutex_unlock(&rdsx_devices_lock);
}

void rdsx_verbs_device_wait_links(struct rdsx_device *dev)
{
	wait_event(rdsx_device_released, list_empty_careful(&dev->links));
	/*
	 * The test above reads the list without the lock, so on a weakly ordered CPU
	 * the last link's other stores to the device may still be on their way.
	 * Taking the lock waits for those, before the caller frees the device.
	 */
	mutex_lock(&rdsx_devices_lock);
	mutex_unlock(&rdsx_devices_lock);
}
