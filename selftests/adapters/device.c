// SPDX-License-Identifier: GPL-2.0
/* Putting our operations in front of a driver's, and the attributes of a device. */
#include "strict.h"

/* With this vendor, vendor_part_id is the RDMA_DRIVER_* value of the imitated driver. */
#define STRICT_VENDOR_ID	0xffffff

static int strict_query_device(struct ib_device *dev, struct ib_device_attr *attr,
			       struct ib_udata *udata)
{
	struct strict_fabric *fabric = strict_fabric(dev);
	const struct strict_profile *profile = fabric->profile;
	int err = fabric->stock->query_device(dev, attr, udata);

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
		attr->page_size_cap = profile->page_size_cap;
	if (!profile->atomics)
		attr->atomic_cap = IB_ATOMIC_NONE;
	/* bnxt_re_query_device() claims masked atomics, and mlx5_ib_query_device() does not. */
	if (strict_has(fabric, STRICT_MASKED_REFUSED) && profile->driver_id != RDMA_DRIVER_MLX5)
		attr->masked_atomic_cap = attr->atomic_cap;
	return 0;
}

static const struct ib_device_ops strict_ops = {
	.alloc_mr	= strict_alloc_mr,
	.create_cq	= strict_create_cq,
	.create_qp	= strict_create_qp,
	.dealloc_pd	= strict_dealloc_pd,
	.dereg_mr	= strict_dereg_mr,
	.destroy_cq	= strict_destroy_cq,
	.destroy_qp	= strict_destroy_qp,
	.iw_accept	= strict_iw_accept,
	.iw_connect	= strict_iw_connect,
	.map_mr_sg	= strict_map_mr_sg,
	.modify_qp	= strict_modify_qp,
	.poll_cq	= strict_poll_cq,
	.post_recv	= strict_post_recv,
	.post_send	= strict_post_send,
	.query_device	= strict_query_device,
	.query_qp	= strict_query_qp,
	.req_notify_cq	= strict_req_notify_cq,
};

/* The first call to set an operation wins, so the driver's fill in only the rest. */
void strict_set_device_ops(struct ib_device *dev, const struct ib_device_ops *stock)
{
	ib_set_device_ops(dev, &strict_ops);
	ib_set_device_ops(dev, stock);
	strict_fabric(dev)->stock = stock;
}
EXPORT_SYMBOL_GPL(strict_set_device_ops);
