// SPDX-License-Identifier: GPL-2.0
/*
 * The adapters' limits, from their drivers in Linux 6.12. Where firmware sets a limit, a
 * profile has a usual value, or STRICT_ANY if none is known.
 */
#include <linux/sizes.h>

#include "strict.h"

static const char * const strict_quirk_names[STRICT_NR_QUIRKS] = {
	[STRICT_INLINE_EMPTY]	= "inline_empty",
	[STRICT_INLINE_TAIL]	= "inline_tail",
	[STRICT_QUERY_NO_DEPTH]	= "query_no_depth",
	[STRICT_LOWEST_KEY]	= "lowest_key",
	[STRICT_NO_EARLY_FLUSH]	= "no_early_flush",
	[STRICT_SWAPS_PAGES]	= "swaps_pages",
	[STRICT_NO_LOCAL_INV]	= "no_local_inv",
	[STRICT_MASKED_REFUSED]	= "masked_refused",
	[STRICT_LARGE_QP]	= "large_qp",
	[STRICT_CQE_SHORT]	= "cqe_short",
	[STRICT_SMALL_PAGES]	= "small_pages",
	[STRICT_REFUSAL_EVENT]	= "refusal_event",
};

const struct strict_profile strict_roce_profiles[] = {
	{
		.name = "mlx5", .driver_id = RDMA_DRIVER_MLX5,
		.quirks = BIT(STRICT_MASKED_REFUSED) | BIT(STRICT_LARGE_QP),
		.max_send_sge = 30, .max_recv_sge = 32, .max_sge_rd = 30, .max_sgl_rd = 3,
		.max_inline = STRICT_ANY, .max_pages = 65536, .max_qp_wr = 8192,
		.max_ird = 16, .max_ord = 16, .atomics = true,
	}, {
		.name = "mlx4", .driver_id = RDMA_DRIVER_MLX4,
		.max_send_sge = 32, .max_recv_sge = 32, .max_sge_rd = 30,
		.max_inline = 0, .max_pages = 511, .max_qp_wr = 16351,
		.max_ird = 16, .max_ord = 16, .atomics = true,
	}, {
		.name = "bnxt_re", .driver_id = RDMA_DRIVER_BNXT_RE,
		.quirks = BIT(STRICT_INLINE_EMPTY) | BIT(STRICT_MASKED_REFUSED),
		.max_send_sge = 6, .max_recv_sge = 6, .max_sge_rd = 6,
		.max_inline = 96, .max_pages = 512, .max_qp_wr = 4351,
		.max_ird = 126, .max_ord = 126, .atomics = true,
	}, {
		.name = "hns", .driver_id = RDMA_DRIVER_HNS,
		.quirks = BIT(STRICT_INLINE_TAIL) | BIT(STRICT_LOWEST_KEY) |
			  BIT(STRICT_NO_LOCAL_INV) | BIT(STRICT_CQE_SHORT),
		.max_send_sge = STRICT_ANY, .max_recv_sge = STRICT_ANY, .max_sge_rd = STRICT_ANY,
		.max_inline = STRICT_ANY, .max_pages = 512, .max_qp_wr = STRICT_ANY,
		.max_ird = STRICT_ANY, .max_ord = STRICT_ANY, .atomics = true,
	}, {
		.name = "hns_hip08", .driver_id = RDMA_DRIVER_HNS,
		.quirks = BIT(STRICT_LOWEST_KEY) | BIT(STRICT_NO_LOCAL_INV) | BIT(STRICT_CQE_SHORT),
		.max_send_sge = STRICT_ANY, .max_recv_sge = STRICT_ANY, .max_sge_rd = STRICT_ANY,
		.max_inline = 32, .max_pages = 0, .max_qp_wr = STRICT_ANY,
		.max_ird = STRICT_ANY, .max_ord = STRICT_ANY, .atomics = true,
	}, {
		/* The E810 */
		.name = "irdma", .driver_id = RDMA_DRIVER_IRDMA,
		.quirks = BIT(STRICT_SMALL_PAGES),
		.max_send_sge = 13, .max_recv_sge = 13, .max_sge_rd = 13,
		.max_inline = 101, .max_pages = 262144, .max_qp_wr = 4063,
		.max_ird = 127, .max_ord = 255, .page_size_cap = SZ_4K | SZ_2M | SZ_1G,
	}, {
		.name = "qedr", .driver_id = RDMA_DRIVER_QEDR,
		.quirks = BIT(STRICT_LOWEST_KEY) | BIT(STRICT_NO_EARLY_FLUSH),
		.max_send_sge = 4, .max_recv_sge = 4, .max_sge_rd = 4,
		.max_inline = 256, .max_pages = STRICT_ANY, .max_qp_wr = STRICT_ANY,
		.max_ird = STRICT_ANY, .max_ord = STRICT_ANY, .atomics = true,
	}, {
		.name = "hfi1", .driver_id = RDMA_DRIVER_HFI1,
		.max_send_sge = 96, .max_recv_sge = 96, .max_sge_rd = 96,
		.max_inline = 0, .max_pages = STRICT_ANY, .max_qp_wr = 16383,
		.max_ird = 16, .max_ord = 16, .atomics = true,
	},
	{}
};

/* MPA revision 2 takes 4 bytes of the private data. */
const struct strict_profile strict_iwarp_profiles[] = {
	{
		.name = "cxgb4", .driver_id = RDMA_DRIVER_CXGB4,
		.quirks = BIT(STRICT_QUERY_NO_DEPTH) | BIT(STRICT_SWAPS_PAGES) |
			  BIT(STRICT_REFUSAL_EVENT),
		.max_send_sge = 17, .max_recv_sge = 4, .max_sge_rd = 1,
		.max_inline = 280, .max_pages = 128, .max_qp_wr = STRICT_ANY,
		.max_ird = 32, .max_ord = 32, .max_private_data = 256 - 4,
	}, {
		/* The X722 */
		.name = "irdma", .driver_id = RDMA_DRIVER_IRDMA,
		.quirks = BIT(STRICT_QUERY_NO_DEPTH) | BIT(STRICT_REFUSAL_EVENT) |
			  BIT(STRICT_SMALL_PAGES),
		.max_send_sge = 3, .max_recv_sge = 3, .max_sge_rd = 1,
		.max_inline = 48, .max_pages = 262144, .max_qp_wr = 895,
		.max_ird = 63, .max_ord = 127, .max_private_data = 512 - 4,
		.page_size_cap = SZ_4K | SZ_2M,
	}, {
		/* The X722 as a kernel with large pages sees it: it has only smaller ones. */
		.name = "irdma_large_pages", .driver_id = RDMA_DRIVER_IRDMA,
		.quirks = BIT(STRICT_SMALL_PAGES),
		.max_send_sge = 3, .max_recv_sge = 3, .max_sge_rd = 1,
		.max_inline = 48, .max_pages = 262144, .max_qp_wr = 895,
		.max_ird = 63, .max_ord = 127, .max_private_data = 512 - 4,
		.page_size_cap = PAGE_SIZE / 2 | SZ_2M,
	}, {
		.name = "qedr", .driver_id = RDMA_DRIVER_QEDR,
		.quirks = BIT(STRICT_LOWEST_KEY) | BIT(STRICT_QUERY_NO_DEPTH),
		.max_send_sge = 4, .max_recv_sge = 4, .max_sge_rd = 4,
		.max_inline = 128, .max_pages = STRICT_ANY, .max_qp_wr = STRICT_ANY,
		.max_ird = STRICT_ANY, .max_ord = STRICT_ANY, .max_private_data = 512 - 4,
	}, {
		.name = "erdma", .driver_id = RDMA_DRIVER_ERDMA,
		.max_send_sge = 6, .max_recv_sge = 1, .max_sge_rd = 1,
		.max_inline = 96, .max_pages = 512, .max_qp_wr = 8192,
		.max_ird = 128, .max_ord = 128, .max_private_data = 512, .atomics = true,
	},
	{}
};

/* @words is a profile's name, then those of its quirks that are wanted, if not all. */
int strict_profile_choose(struct strict_fabric *fabric, char *words)
{
	const struct strict_profile *profile = fabric->profiles;
	const char *word = strsep(&words, " ");
	unsigned long quirks;
	int quirk;

	while (profile->name && strcmp(profile->name, word))
		profile++;
	if (!profile->name)
		return -ENODEV;

	quirks = words ? 0 : profile->quirks;
	while ((word = strsep(&words, " "))) {
		if (!strcmp(word, "none"))
			continue;
		quirk = match_string(strict_quirk_names, STRICT_NR_QUIRKS, word);
		if (quirk < 0 || !test_bit(quirk, &profile->quirks))
			return -EINVAL;
		quirks |= BIT(quirk);
	}
	fabric->profile = profile;
	fabric->quirks = quirks;
	return 0;
}
