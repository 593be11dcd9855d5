// SPDX-License-Identifier: GPL-2.0
#include <linux/netdevice.h>

#ifdef NEW
struct net_device *(*probe)(int sizeof_priv) = alloc_netdev_dummy;
#else
enum { alloc_netdev_dummy };
#endif
