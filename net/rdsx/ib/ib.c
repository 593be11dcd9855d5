// SPDX-License-Identifier: GPL-2.0
/* The fabric description of InfiniBand and RoCE, where the peer may be the kernel's RDS. */
#include <linux/module.h>
#include <net/rdsx/fabric.h>
#include <net/rdsx/transport.h>

#define RDSX_IB_IPV6_PORT	16385
/* 4.096 us << 16 is 0.27 s. With the retries, a QP outlasts an outage of two seconds. */
#define RDSX_IB_ACK_TIMEOUT	16
#define RDSX_IB_RETRIES		7
#define RDSX_IB_RNR_FOR_EVER	7
#define RDSX_IB_SL_MASK		0xf

static struct rdsx_verbs_transport *rdsx_ib_transport;

static bool rdsx_ib_owns(const struct ib_device *device, u32 port)
{
	return rdma_cap_ib_cm(device, port);
}

static int rdsx_ib_prepare(struct rdma_cm_id *id)
{
	return rdma_set_ack_timeout(id, RDSX_IB_ACK_TIMEOUT);
}

static int rdsx_ib_tune(struct rdma_cm_id *id, struct rdma_conn_param *param, u8 tos,
			bool passive, bool credits)
{
	/*
	 * A TOS chooses its SL as in the kernel's RDS. TOS 0 keeps the SL that rdma_cm has from the
	 * subnet manager or from default_roce_tos, which may be the only lossless one.
	 */
	if (!passive && tos)
		id->route.path_rec->sl = tos & RDSX_IB_SL_MASK;
	param->retry_count = RDSX_IB_RETRIES;
	/*
	 * This count applies to the peer's QP. Without credits, RNR retries are the only flow
	 * control. With credits, a retry would only hide a bug.
	 */
	param->rnr_retry_count = credits ? 0 : RDSX_IB_RNR_FOR_EVER;
	return rdma_set_min_rnr_timer(id, IB_RNR_TIMER_000_32);
}

static const struct rdsx_fabric rdsx_ib_fabric = {
	.name		= "infiniband",
	.short_name	= "ib",
	.type		= RDS_TRANS_IB,
	.owner		= THIS_MODULE,
	.info_list	= RDS_INFO_IB_CONNECTIONS,
	.info6_list	= RDS6_INFO_IB_CONNECTIONS,
	.ipv6_port	= RDSX_IB_IPV6_PORT,
	.owns		= rdsx_ib_owns,
	.prepare	= rdsx_ib_prepare,
	.tune		= rdsx_ib_tune,
};

static int __init rdsx_ib_init(void)
{
	rdsx_ib_transport = rdsx_fabric_register(&rdsx_ib_fabric);
	return PTR_ERR_OR_ZERO(rdsx_ib_transport);
}

static void __exit rdsx_ib_exit(void)
{
	rdsx_fabric_unregister(rdsx_ib_transport);
}

module_init(rdsx_ib_init);
module_exit(rdsx_ib_exit);

MODULE_DESCRIPTION("Reliable Datagram Sockets over InfiniBand and RoCE");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDSX_TRANSPORT(RDS_TRANS_IB);
