/* SPDX-License-Identifier: GPL-2.0 */
/* References that a page pool counts. Older kernels get plain ones, and the pool loses the page. */
#ifndef _RDSX_PAGE_POOL_REF_H
#define _RDSX_PAGE_POOL_REF_H

#include <linux/mm.h>

#ifdef HAVE_PAGE_POOL_PAGE_IS_PP
#include <linux/skbuff_ref.h>
#include <net/page_pool/helpers.h>
#else
#define page_pool_page_is_pp(page)	((void)(page), false)
#define page_pool_ref_page(page)	get_page(page)
#define page_to_netmem(page)		(page)
#define skb_page_unref(page, recycle)	((void)(recycle), put_page(page))
#endif

#endif
