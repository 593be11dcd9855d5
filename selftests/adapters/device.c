// SPDX-License-Identifier: GPL-2.0
/* Registering a device with our operations in front of its driver's, and its attributes. */
#include "strict.h"

/* With this vendor, vendor_part_id is the RDMA_DRIVER_* value of the imitated driver. */
#define STRICT_VENDOR_ID	0xffffff

static int strict_query_device(struct ib_device *dev, struct ib_device_attr *attr,
			       struct ib_udata *udata)
{
	struct strict_fabric *fabric = strict_fabric(dev);
	const struct strict_profile *profile = fabric->profile;
	int err = fabric->stock.query_device(dev, attr, udata);

	if (err)
		return err;
	attr->vendor_id = STRICT_VENDOR_ID;
	attr->vendor_part_id = profile->driver_id;
	attr->max_send_sge = min(attr->max_send_sge, profile->max_send_sge);
	attr->max_recv_sge = min(attr->max_recv_sge, profile->max_recv_sge);
	attr->max_sge_rd = min(attr->max_sge_rd, profile->max_sge_rd);
	attr->max_sgl_rd = profile->max_sgl_rd;
	attr->max_qp_wr = min(attr->max_qp_wr, profile->max_qp_wr);
	attr->max_qp_rd_atom = min(attr->max_qp_rd_atom, profile->max_ird);
	attr->max_qp_init_rd_atom = min(attr->max_qp_init_rd_atom, profile->max_ord);
	attr->max_fast_reg_page_list_len =
		min_t(u32, attr->max_fast_reg_page_list_len, profile->max_pages);
	if (!profile->max_pages)
		attr->device_cap_flags &= ~IB_DEVICE_MEM_MGT_EXTENSIONS;
	/* irdma_sc_mr_fast_register() takes any size that irdma lacks for 4 KiB. */
	if (strict_has(fabric, STRICT_SMALL_PAGES))
		attr->page_size_cap &= profile->page_size_cap;
	if (!profile->atomics)
		attr->atomic_cap = IB_ATOMIC_NONE;
	/* bnxt_re_query_device() claims masked atomics, and mlx5_ib_query_device() does not. */
	if (strict_has(fabric, STRICT_MASKED_REFUSED) && profile->driver_id != RDMA_DRIVER_MLX5)
		attr->masked_atomic_cap = attr->atomic_cap;
	return 0;
}

int strict_register_device(struct ib_device *dev, const char *name)
{
	struct strict_fabric *fabric = strict_fabric(dev);
	struct ib_device_ops *ops = &dev->ops;

	fabric->stock = *ops;
	ops->query_device = strict_query_device;
	ops->dealloc_pd = strict_dealloc_pd;
	ops->create_cq = strict_create_cq;
	ops->destroy_cq = strict_destroy_cq;
	ops->poll_cq = strict_poll_cq;
	ops->create_qp = strict_create_qp;
	ops->modify_qp = strict_modify_qp;
	ops->query_qp = strict_query_qp;
	ops->destroy_qp = strict_destroy_qp;
	ops->post_send = strict_post_send;
	ops->post_recv = strict_post_recv;
	ops->alloc_mr = strict_alloc_mr;
	ops->map_mr_sg = strict_map_mr_sg;
	ops->dereg_mr = strict_dereg_mr;
	if (ops->iw_connect) {
		ops->iw_connect = strict_iw_connect;
		ops->iw_accept = strict_iw_accept;
	}
	return ib_register_device(dev, name, strict_dma_device());
}
EXPORT_SYMBOL_GPL(strict_register_device);
