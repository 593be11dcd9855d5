// SPDX-License-Identifier: GPL-2.0
/*
 * iWARP. It has no retry for a SEND that finds no buffer, so it needs credits
 * and thus an rdsx peer. That also meets its rule that the initiator speaks
 * first: the acceptor waits for HELLO.
 */
#include <linux/module.h>
#include <net/rdsx/fabric.h>
#include <net/rdsx/transport.h>

static struct rdsx_verbs_transport *rdsx_iw_transport;

static bool rdsx_iw_owns(const struct ib_device *device, u32 port)
{
	return rdma_cap_iw_cm(device, port);
}

static const struct rdsx_fabric rdsx_iw_fabric = {
	.name		= "iwarp",
	.short_name	= "iw",
	.type		= RDS_TRANS_IWARP,
	.owner		= THIS_MODULE,
	.info_list	= RDS_INFO_IWARP_CONNECTIONS,
	/* A listener is a TCP socket here, and IB's port for IPv6 is that of RDS over TCP. */
	.ipv6_port	= RDSX_CM_PORT,
	.needs_credits	= true,
	/* siw opens its TCP connection inside the call, and hands our pages to TCP. */
	.connect_blocks	= true,
	.reads_after_completion	= true,
	/* siw replies before it reads from the new connection. */
	.needs_hello_retry = true,
	.owns		= rdsx_iw_owns,
};

static int __init rdsx_iw_init(void)
{
	rdsx_iw_transport = rdsx_fabric_register(&rdsx_iw_fabric);
	return PTR_ERR_OR_ZERO(rdsx_iw_transport);
}

static void __exit rdsx_iw_exit(void)
{
	rdsx_fabric_unregister(rdsx_iw_transport);
}

module_init(rdsx_iw_init);
module_exit(rdsx_iw_exit);

MODULE_DESCRIPTION("Reliable Datagram Sockets over iWARP");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDSX_TRANSPORT(RDS_TRANS_IWARP);
