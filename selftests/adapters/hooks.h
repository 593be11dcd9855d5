/* SPDX-License-Identifier: GPL-2.0 */
/* What the patched rxe and siw call. Kbuild puts this header before each of their files. */
#ifndef _STRICT_HOOKS_H
#define _STRICT_HOOKS_H

#include <rdma/ib_verbs.h>

void strict_set_device_ops(struct ib_device *dev, const struct ib_device_ops *stock);
struct device *strict_dma_device(void);
bool strict_lowest_key(const struct ib_device *dev);
void *strict_dma_to_ptr(u64 addr);

/* Both drivers reach the memory of kernel users through these two functions alone. */
#define ib_virt_dma_to_ptr(addr)	strict_dma_to_ptr(addr)
#define ib_virt_dma_to_page(addr)	virt_to_page(strict_dma_to_ptr(addr))

#endif
