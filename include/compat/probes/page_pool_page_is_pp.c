// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

/* Some stable kernels have the function, but not the header that drops such a reference. */
#ifdef NEW
#include <linux/skbuff_ref.h>

void *probe = page_pool_page_is_pp;
#elif __has_include("linux/skbuff_ref.h")
enum { page_pool_page_is_pp };
#endif
