// SPDX-License-Identifier: GPL-2.0
/* The transports, and their modules. */
#include <stdio.h>
#include <unistd.h>

#include "args.h"
#include "transport.h"

static const struct transport transports[] = {
	{
		.name = "infiniband", .type = RDS_TRANS_IB, .module = "rdsx_ib",
		.software = "rxe", .rdma = true, .traffic = "RoCE's UDP port 4791",
	}, {
		.name = "iwarp", .type = RDS_TRANS_IWARP, .module = "rdsx_iw",
		.software = "siw", .rdma = true, .tcp_port = true, .traffic = "TCP port 18634",
	}, {
		.name = "tcp", .type = RDS_TRANS_TCP, .module = "rdsx_tcp",
		.tcp_port = true, .traffic = "TCP port 16385",
	},
};

/* Return NULL for one that is newer than this program. */
const struct transport *transport_of_type(u32 type)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(transports); i++)
		if (transports[i].type == type)
			return &transports[i];
	return NULL;
}

const char *transport_name(u32 type)
{
	const struct transport *transport = transport_of_type(type);

	return transport ? transport->name : "unknown";
}

const struct transport *transport_parse(const char *flag, const char *name)
{
	const char *names[ARRAY_SIZE(transports)];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(transports); i++)
		names[i] = transports[i].name;
	return &transports[arg_choice(flag, name, names, ARRAY_SIZE(names))];
}

bool module_loaded(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	return !access(path, F_OK);
}
