// SPDX-License-Identifier: GPL-2.0
/* The globals that every layer uses: the workqueues, and the per-namespace state. */
#include <net/netns/generic.h>

#include "base.h"

struct workqueue_struct *rdsx_wq;
/*
 * Deferred frees have their own workqueue, because system calls such as close() wait for
 * them, and connections can fill rdsx_wq with slow work.
 */
struct workqueue_struct *rdsx_release_wq;
unsigned int rdsx_net_id;

struct rdsx_net *rdsx_net(const struct net *net)
{
	return net_generic(net, rdsx_net_id);
}
