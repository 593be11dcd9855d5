// SPDX-License-Identifier: GPL-2.0
/*
 * The DMA device. It is behind no IOMMU, so a DMA address stands for a physical one: that of
 * the user's memory, or with swiotlb=force that of a bounce buffer.
 */
#include <linux/dma-direct.h>
#include <linux/platform_device.h>

#include "strict.h"

static struct platform_device *strict_platform_device;

struct device *strict_dma_device(void)
{
	return &strict_platform_device->dev;
}
EXPORT_SYMBOL_GPL(strict_dma_device);

bool strict_is_cpu_address(u64 addr)
{
	return addr >= TASK_SIZE_MAX;
}

bool strict_is_dma_address(u64 addr)
{
	return !strict_is_cpu_address(addr) &&
	       pfn_valid(PHYS_PFN(dma_to_phys(strict_dma_device(), addr)));
}

/* The drivers pass inline data this way too. Posting has checked the kind of each address. */
void *strict_dma_to_ptr(u64 addr)
{
	if (strict_is_cpu_address(addr))
		return (void *)(uintptr_t)addr;
	return phys_to_virt(dma_to_phys(strict_dma_device(), addr));
}
EXPORT_SYMBOL_GPL(strict_dma_to_ptr);

int __init strict_dma_init(void)
{
	const struct platform_device_info info = {
		.name = KBUILD_MODNAME,
		.id = PLATFORM_DEVID_NONE,
		.dma_mask = DMA_BIT_MASK(64),
	};

	strict_platform_device = platform_device_register_full(&info);
	if (IS_ERR(strict_platform_device))
		return PTR_ERR(strict_platform_device);
	dma_set_max_seg_size(strict_dma_device(), UINT_MAX);
	return 0;
}

void strict_dma_exit(void)
{
	platform_device_unregister(strict_platform_device);
}
