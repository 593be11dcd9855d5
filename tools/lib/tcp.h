/* SPDX-License-Identifier: GPL-2.0 */
/* TCP sockets. They do not block, and begin with Nagle's algorithm off. */
#ifndef RDSX_TOOLS_TCP_H
#define RDSX_TOOLS_TCP_H

#include "addr.h"

void tcp_set_nodelay(int fd, int on);
int tcp_listen(const char *flags, const union addr *addr);
int tcp_accept(int listener, union addr *peer);
int tcp_connect(const union addr *from, const union addr *to, u64 deadline, int signals);
int tcp_connect_retry(const union addr *from, const union addr *to, u64 deadline, int signals);

#endif
