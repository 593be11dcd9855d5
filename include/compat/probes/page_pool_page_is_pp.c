// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

#ifdef NEW
void *probe = page_pool_page_is_pp;
#else
enum { page_pool_page_is_pp };
#endif
