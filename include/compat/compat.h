/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kbuild puts this file ahead of every source file. The rest of the tree is
 * written for the newest kernel and tests no version. The Makefile beside this
 * file says where each HAVE_ comes from.
 */
#if !defined(_RDSX_COMPAT_H) && !defined(RDSX_PROBE)
#define _RDSX_COMPAT_H

/* The kernel's headers would otherwise settle this before a source file can. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <rdsx_features.h>
#include <linux/socket.h>
#include <linux/sockptr.h>
#include <net/net_namespace.h>

/* What bind() and connect() take, in struct proto_ops and as kernel_bind() and so on. */
#ifndef HAVE_SOCKADDR_UNSIZED
#define sockaddr_unsized sockaddr
#endif

#ifndef HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

/* Where sendmsg() lacks this flag, or ignores it as 6.1 does, it copies the pages. */
#ifndef MSG_SPLICE_PAGES
#define MSG_SPLICE_PAGES 0
#endif

#ifndef HAVE_SKB_FRAGS_READABLE
#define skb_frags_readable(skb) ((void)(skb), true)
#endif

/* Linux 6.1 shows a protocol no option of SOL_SOCKET, and ignores this bit. */
#ifndef HAVE_SOCK_CUSTOM_SOCKOPT
#define SOCK_CUSTOM_SOCKOPT 31
#endif

/* free_netdev() of Linux 6.1 takes only a device whose state is still "uninitialized". */
#ifndef HAVE_ALLOC_NETDEV_DUMMY
#include <linux/netdevice.h>

static inline void dummy_netdev_setup(struct net_device *dev)
{
}

#define alloc_netdev_dummy(size) alloc_netdev(size, "dummy#", NET_NAME_UNKNOWN, dummy_netdev_setup)
#endif

#ifndef HAVE_HRTIMER_SETUP
#include <linux/hrtimer.h>

static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifdef HAVE_UBUF_INFO_OPS
#define ubuf_info_set_ops(ubuf, table) ((ubuf)->ops = (table))
#else
struct ubuf_info_ops {
	void (*complete)(struct sk_buff *skb, struct ubuf_info *ubuf, bool success);
};

#define ubuf_info_set_ops(ubuf, table) ((ubuf)->callback = (table)->complete)
#endif

#ifndef HAVE_COPY_SAFE_FROM_SOCKPTR
static inline int copy_safe_from_sockptr(void *dst, size_t size, sockptr_t optval,
					 unsigned int optlen)
{
	if (optlen < size)
		return -EINVAL;
	return copy_from_sockptr(dst, optval, size) ? -EFAULT : 0;
}
#endif

/* Goes before the table that a sysctl's handler takes. */
#ifdef HAVE_CONST_CTL_TABLE
#define SYSCTL_CONST const
#else
#define SYSCTL_CONST
#endif

/* Older kernels find a table's end by an empty entry, so one follows each of ours. */
#ifndef HAVE_REGISTER_NET_SYSCTL_SZ
#define register_net_sysctl_sz(net, path, table, size) \
	((void)(size), register_net_sysctl(net, path, table))
#endif

#endif
