// SPDX-License-Identifier: GPL-2.0
#include <linux/net.h>

#ifdef NEW
int probe = SOCK_CUSTOM_SOCKOPT;
#else
enum { SOCK_CUSTOM_SOCKOPT };
#endif
