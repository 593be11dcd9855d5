// SPDX-License-Identifier: GPL-2.0
/* The pulse and its echo on TIPC, whose failover the benchmark sets beside ours. */
#include <linux/tipc.h>
#include <stdio.h>
#include <string.h>

#include "drive.h"

static int tipc_open(struct sockaddr_tipc *service)
{
	int fd = socket(AF_TIPC, SOCK_RDM, 0);

	if (fd < 0)
		die_errno("open a TIPC socket");
	*service = (struct sockaddr_tipc){
		.family = AF_TIPC,
		.addrtype = TIPC_SERVICE_ADDR,
		.scope = TIPC_CLUSTER_SCOPE,
		.addr.name.name.type = opt.port,
	};
	return fd;
}

void run_tipc_echo(void)
{
	void *data = xcalloc(1, TIPC_MAX_USER_MSG_SIZE);
	struct sockaddr_tipc addr;
	int fd = tipc_open(&addr);

	if (bind(fd, (struct sockaddr *)&addr, sizeof(addr)))
		die_errno("bind a TIPC socket");
	puts("ready");
	for (;;) {
		socklen_t size = sizeof(addr);
		ssize_t len = recvfrom(fd, data, TIPC_MAX_USER_MSG_SIZE, 0,
				       (struct sockaddr *)&addr, &size);

		if (len < 0 || sendto(fd, data, len, 0, (struct sockaddr *)&addr, size) != len)
			fail("echo: %m");
	}
}

void run_tipc_pulse(void)
{
	struct sockaddr_tipc service;
	struct flow flow = { .fd = tipc_open(&service), .to_len = sizeof(service) };

	memcpy(&flow.to, &service, sizeof(service));
	pulse_flows(&flow, 1);
}
