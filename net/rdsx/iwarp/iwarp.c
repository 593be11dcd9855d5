// SPDX-License-Identifier: GPL-2.0
/*
 * The fabric description of iWARP.
 *
 * iWARP has no RNR retry, so it needs credits and thus an rdsx peer. The rdsx handshake also
 * meets iWARP's rule that the initiator sends first: the acceptor waits for HELLO.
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
	.name			= "iwarp",
	.short_name		= "iw",
	.type			= RDS_TRANS_IWARP,
	.owner			= THIS_MODULE,
	.info_list		= RDS_INFO_IWARP_CONNECTIONS,
	/* An iWARP listener takes a TCP port, and IB's IPv6 port is that of RDS over TCP. */
	.ipv6_port		= RDSX_CM_PORT,
	.needs_credits		= true,
	/* siw opens its TCP connection inside rdma_connect(). */
	.connect_blocks		= true,
	/* siw hands the pages of such a WR to TCP one by one, and TCP reads them later. */
	.reads_after_completion	= true,
	/* siw sends its REP before it starts to read from the new connection. */
	.needs_hello_retry	= true,
	.owns			= rdsx_iw_owns,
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
