// SPDX-License-Identifier: GPL-2.0
/*
 * What a device's attributes do not tell about its driver. A feature of the verbs that the
 * kernel's other protocols leave alone is used only on the drivers that are listed for it.
 */
#include "hooks.h"

static enum rdma_driver_id rdsx_verbs_driver_id(const struct ib_device *ib_dev)
{
	return rdsx_verbs_hook_driver_id(ib_dev) ?: ib_dev->ops.driver_id;
}

/*
 * Return: how many bytes a SEND may carry inline. bnxt_re sends no bytes at all for an inline
 * WR of the kernel, and hns lets the next WR overwrite the last ones.
 */
unsigned int rdsx_verbs_driver_max_inline(const struct ib_device *ib_dev)
{
	switch (rdsx_verbs_driver_id(ib_dev)) {
	case RDMA_DRIVER_MLX5:
	case RDMA_DRIVER_RXE:
		return RDSX_SLOT_BYTES;
	case RDMA_DRIVER_SIW:
		return 64;
	default:
		return 0;
	}
}

/*
 * Return: whether an MPA reject always arrives with its private data. siw and erdma may lose
 * that to the FIN behind it, but they report a rejection only after TCP has connected.
 */
bool rdsx_verbs_driver_keeps_reject_data(const struct ib_device *ib_dev)
{
	enum rdma_driver_id id = rdsx_verbs_driver_id(ib_dev);

	return id != RDMA_DRIVER_SIW && id != RDMA_DRIVER_ERDMA;
}

/*
 * Return: whether LOCAL_INV can take the place of ib_dereg_mr(). hns lacks it. hfi1 and qib check
 * an rkey only as an access begins, so the rest of that could come at any later time.
 */
bool rdsx_verbs_driver_has_local_inv(const struct ib_device *ib_dev)
{
	enum rdma_driver_id id = rdsx_verbs_driver_id(ib_dev);

	return id != RDMA_DRIVER_HNS && id != RDMA_DRIVER_HFI1 && id != RDMA_DRIVER_QIB;
}

/* Return: whether a peer's access that has begun may go on after a LOCAL_INV has completed. */
bool rdsx_verbs_driver_lingers(const struct ib_device *ib_dev)
{
	enum rdma_driver_id id = rdsx_verbs_driver_id(ib_dev);

	return id == RDMA_DRIVER_RXE || id == RDMA_DRIVER_SIW;
}

/* Return: whether ib_dereg_mr() waits for an access that lingers. */
bool rdsx_verbs_driver_dereg_waits(const struct ib_device *ib_dev)
{
	return rdsx_verbs_driver_id(ib_dev) == RDMA_DRIVER_RXE;
}

/* Two drivers advertise atomics that their ib_post_send() refuses. */
bool rdsx_verbs_driver_has_atomic(const struct ib_device *ib_dev, enum rdsx_rdma_opcode opcode)
{
	enum rdma_driver_id id = rdsx_verbs_driver_id(ib_dev);

	if (id == RDMA_DRIVER_MLX5)
		return false;
	if (opcode < RDSX_MASKED_ATOMIC_FADD)
		return ib_dev->attrs.atomic_cap != IB_ATOMIC_NONE;
	return id != RDMA_DRIVER_BNXT_RE && ib_dev->attrs.masked_atomic_cap != IB_ATOMIC_NONE;
}
