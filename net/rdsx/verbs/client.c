// SPDX-License-Identifier: GPL-2.0
/* The ib_client, which sets up and tears down our state for each RDMA device. */
#include "verbs.h"

static struct ib_client rdsx_client;

static void rdsx_verbs_device_fatal(struct rdsx_verbs_link *vl)
{
	rdsx_verbs_fail_event(vl, &(struct ib_event) { .event = IB_EVENT_DEVICE_FATAL });
}

/* The RDMA core calls this from a work item. */
static void rdsx_verbs_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct rdsx_device *dev = container_of(handler, struct rdsx_device, event_handler);

	if (event->event == IB_EVENT_GID_CHANGE)
		rdsx_verbs_listen_device_changed();
	else if (event->event == IB_EVENT_DEVICE_FATAL)
		rdsx_verbs_device_visit_links(dev, rdsx_verbs_device_fatal);
}

static int rdsx_verbs_pds_alloc(struct rdsx_device *dev, struct ib_device *ib_dev)
{
	dev->pd = ib_alloc_pd(ib_dev, 0);
	if (IS_ERR(dev->pd))
		return PTR_ERR(dev->pd);
	dev->empty_pd = ib_alloc_pd(ib_dev, 0);
	if (IS_ERR(dev->empty_pd))
		ib_dealloc_pd(dev->pd);
	return PTR_ERR_OR_ZERO(dev->empty_pd);
}

static int rdsx_verbs_device_add(struct ib_device *ib_dev)
{
	struct rdsx_device *dev;
	int err;

	if (ib_dev->attrs.max_send_sge < RDSX_SGE_MIN)
		return -EOPNOTSUPP;
	dev = kzalloc(sizeof(*dev), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;
	dev->mrs = kzalloc(sizeof(*dev->mrs), GFP_KERNEL);
	if (dev->mrs)
		dev->close_wq = alloc_workqueue("rdsx_close", WQ_UNBOUND, 0);
	err = dev->close_wq ? rdsx_verbs_pds_alloc(dev, ib_dev) : -ENOMEM;
	if (err) {
		if (dev->close_wq)
			destroy_workqueue(dev->close_wq);
		kfree(dev->mrs);
		kfree(dev);
		return err;
	}
	dev->ib_dev = ib_dev;
	INIT_LIST_HEAD(&dev->links);
	INIT_LIST_HEAD(&dev->answer_conns);
	rdsx_verbs_mrs_add_device(dev);
	rdsx_verbs_siw_init(dev);
	ib_set_client_data(ib_dev, &rdsx_client, dev);

	rdsx_verbs_device_insert(dev);
	INIT_IB_EVENT_HANDLER(&dev->event_handler, ib_dev, rdsx_verbs_device_event);
	ib_register_event_handler(&dev->event_handler);
	rdsx_verbs_listen_device_changed();
	return 0;
}

/*
 * The device is unlinked first, so that no link, listener or MR can start to use it during
 * the teardown. Revoking an MR may defer its return to the pool, so rdsx_verbs_siw_exit() comes
 * between those two.
 */
static void rdsx_verbs_device_remove(struct ib_device *ib_dev, void *data)
{
	struct rdsx_device *dev = data;

	rdsx_verbs_device_unlink(dev);
	ib_unregister_event_handler(&dev->event_handler);
	rdsx_verbs_listen_remove_device(ib_dev);
	rdsx_verbs_answers_remove_device(dev);
	rdsx_verbs_device_wait_links(dev);
	destroy_workqueue(dev->close_wq);
	rdsx_verbs_mrs_remove_device(dev);
	rdsx_verbs_siw_exit(dev);
	rdsx_verbs_pool_exit(&dev->mrs->pool);
	ib_dealloc_pd(dev->empty_pd);
	ib_dealloc_pd(dev->pd);
	kfree_rcu(dev->mrs, rcu);
	kfree(dev);
}

static struct ib_client rdsx_client = {
	.name	= "rdsx",
	.add	= rdsx_verbs_device_add,
	.remove	= rdsx_verbs_device_remove,
};

int rdsx_verbs_client_init(void)
{
	return ib_register_client(&rdsx_client);
}

void rdsx_verbs_client_exit(void)
{
	ib_unregister_client(&rdsx_client);
}
