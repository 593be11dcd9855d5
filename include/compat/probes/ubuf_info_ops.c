// SPDX-License-Identifier: GPL-2.0
#include <linux/skbuff.h>

#ifdef NEW
size_t probe = sizeof(struct ubuf_info_ops);
#else
enum ubuf_info_ops { PROBE };
#endif
