// SPDX-License-Identifier: GPL-2.0
#include <net/net_namespace.h>

#ifdef NEW
void *probe = register_net_sysctl_sz;
#else
enum { register_net_sysctl_sz };
#endif
