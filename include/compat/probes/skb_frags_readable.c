// SPDX-License-Identifier: GPL-2.0
#include <linux/skbuff.h>

#ifdef NEW
bool (*probe)(const struct sk_buff *skb) = skb_frags_readable;
#else
enum { skb_frags_readable };
#endif
