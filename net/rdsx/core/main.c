// SPDX-License-Identifier: GPL-2.0
/* Setup and teardown of the module, and of its state in each network namespace. */
#include <linux/module.h>
#include <linux/wait_bit.h>

#include "admin/admin.h"
#include "af/af.h"

static int __net_init rdsx_net_init(struct net *net)
{
	struct rdsx_net *rn = rdsx_net(net);
	int err;

	rn->net = net;
	mutex_init(&rn->lock);
	mutex_init(&rn->hosts_lock);
	rdsx_keys_init(rn);
	INIT_WORK(&rn->netdev_work, rdsx_netdev_work);
	hash_init(rn->laddrs);
	spin_lock_init(&rn->blocked_lock);
	hash_init(rn->blocked);
	rn->generation = get_random_u32();

	rn->counters = __alloc_percpu(RDSX_NR_COUNTERS * sizeof(u64), sizeof(u64));
	if (!rn->counters)
		return -ENOMEM;
	err = rdsx_share_net_init(rn);
	if (err)
		goto free_counters;
	err = rdsx_sysctl_init(rn);
	if (err)
		goto put_share;
	return 0;

put_share:
	rdsx_share_put(rn->share);
free_counters:
	free_percpu(rn->counters);
	return err;
}

/*
 * The namespace has no sockets left, but may have connections. Only its own work item frees
 * a connection, so wake them all. Each connection holds its local address, so all are gone
 * once nr_laddrs is zero.
 */
static void __net_exit rdsx_net_exit(struct net *net)
{
	struct rdsx_net *rn = rdsx_net(net);

	WRITE_ONCE(rn->dying, true);
	cancel_work_sync(&rn->netdev_work);
	rdsx_conn_wake_all(rn);
	wait_var_event(&rn->nr_laddrs, !atomic_read(&rn->nr_laddrs));

	rdsx_sysctl_exit(rn);
	rdsx_keys_exit(rn);
	rdsx_hosts_free(rn->hosts);
	rdsx_share_put(rn->share);
	free_percpu(rn->counters);
}

static struct pernet_operations rdsx_net_ops = {
	.init	= rdsx_net_init,
	.exit	= rdsx_net_exit,
	.id	= &rdsx_net_id,
	.size	= sizeof(struct rdsx_net),
};

static int __init rdsx_init(void)
{
	int err;

	/*
	 * Claim AF_RDS first. If the kernel's RDS is loaded, the load then fails with a
	 * clear message, and not with a puzzling clash of sysctls.
	 */
	err = rdsx_family_claim();
	if (err)
		return err;

	rdsx_conn_work_func = rdsx_conn_work;
	rdsx_wq = alloc_workqueue("rdsx", WQ_UNBOUND, 0);
	if (!rdsx_wq) {
		err = -ENOMEM;
		goto release_family;
	}
	rdsx_release_wq = alloc_workqueue("rdsx_release", WQ_UNBOUND, 0);
	if (!rdsx_release_wq) {
		err = -ENOMEM;
		goto destroy_queue;
	}
	err = rdsx_sock_peers_init();
	if (err)
		goto destroy_release_queue;
	err = register_pernet_subsys(&rdsx_net_ops);
	if (err)
		goto exit_sock_peers;
	err = rdsx_netdev_init();
	if (err)
		goto unregister_pernet;
	err = rdsx_netlink_init();
	if (err)
		goto exit_netdev;
	err = rdsx_family_open();
	if (err)
		goto exit_netlink;
	return 0;

exit_netlink:
	rdsx_netlink_exit();
exit_netdev:
	rdsx_netdev_exit();
unregister_pernet:
	unregister_pernet_subsys(&rdsx_net_ops);
exit_sock_peers:
	rdsx_sock_peers_exit();
destroy_release_queue:
	destroy_workqueue(rdsx_release_wq);
destroy_queue:
	destroy_workqueue(rdsx_wq);
release_family:
	rdsx_family_release();
	return err;
}

static void __exit rdsx_exit(void)
{
	rdsx_family_release();
	rdsx_netlink_exit();
	rdsx_netdev_exit();
	unregister_pernet_subsys(&rdsx_net_ops);
	destroy_workqueue(rdsx_wq);
	destroy_workqueue(rdsx_release_wq);
	rdsx_sock_peers_exit();
	/* Sockets and local addresses are freed by RCU callbacks. */
	rcu_barrier();
	rdsx_family_close();
}

module_init(rdsx_init);
module_exit(rdsx_exit);

MODULE_DESCRIPTION("Reliable Datagram Sockets");
MODULE_LICENSE("GPL");
