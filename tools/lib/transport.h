/* SPDX-License-Identifier: GPL-2.0 */
/* The transports, and their modules. */
#ifndef RDSX_TOOLS_TRANSPORT_H
#define RDSX_TOOLS_TRANSPORT_H

#include "rds.h"

/* A way to carry datagrams. */
struct transport {
	const char *name;
	u32 type;			/* its value of SO_RDS_TRANSPORT */
	const char *module;
	const char *software;		/* the driver that needs no adapter, or NULL */
	bool rdma;			/* needs an RDMA device, and the first namespace */
	bool tcp_port;			/* its listener is a TCP socket */
	const char *traffic;		/* what a firewall must let through */
};

const struct transport *transport_of_type(u32 type);
const char *transport_name(u32 type);
const struct transport *transport_parse(const char *flag, const char *name);
bool module_loaded(const char *name);

#endif
