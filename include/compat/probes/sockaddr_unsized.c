// SPDX-License-Identifier: GPL-2.0
#include <linux/net.h>

#ifdef NEW
int (*probe)(struct socket *sock, struct sockaddr_unsized *addr, int len) = kernel_bind;
#else
int (*probe)(struct socket *sock, struct sockaddr *addr, int len) = kernel_bind;
#endif
