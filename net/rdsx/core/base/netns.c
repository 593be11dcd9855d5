// SPDX-License-Identifier: GPL-2.0
/* What every layer needs to find: the work queues, and the state of a namespace. */
#include <net/netns/generic.h>

#include "base.h"

struct workqueue_struct *rdsx_wq;
/* Apart, since users wait for it, and connections can fill the other with slow work. */
struct workqueue_struct *rdsx_release_wq;
unsigned int rdsx_net_id;

struct rdsx_net *rdsx_net(const struct net *net)
{
	return net_generic(net, rdsx_net_id);
}
