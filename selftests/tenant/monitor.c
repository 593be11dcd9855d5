// SPDX-License-Identifier: GPL-2.0
/* A socket with RDSX_PEER_MONITOR, which prints what it is told. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "tenant.h"

#define PING_INTERVAL	(20 * NSEC_PER_MSEC)
#define GATE_INTERVAL	(200 * NSEC_PER_MSEC)

static void print_state(const struct rdsx_peer_state *state)
{
	if (state->addr.s6_addr32[3] != opt.there.first.v4.sin_addr.s_addr)
		fail("an event for another address");
	printf("%.0f %s%s\n", wall_seconds() * 1e6, state->reachable ? "reachable" : "unreachable",
	       state->restarted ? "+restarted" : "");
}

/* Return: false if the socket has neither a pong nor an event. */
static bool receive_one(int fd)
{
	struct rds_cmsg control;
	struct msghdr msg = { .msg_control = &control, .msg_controllen = sizeof(control) };
	struct rdsx_peer_state state;
	struct cmsghdr *header;

	if (recvmsg(fd, &msg, MSG_DONTWAIT) < 0) {
		if (errno != EAGAIN)
			die_errno("receive");
		return false;
	}
	header = CMSG_FIRSTHDR(&msg);
	if (header && header->cmsg_type == RDSX_CMSG_PEER_STATE) {
		memcpy(&state, CMSG_DATA(header), sizeof(state));
		print_state(&state);
	}
	return true;
}

static void monitor(bool busy)
{
	struct pollfd readable = { .fd = open_at(&opt.here, 0, 0), .events = POLLIN };
	union addr peer = host_at(&opt.there, 0, 0);

	set_option(readable.fd, RDSX_PEER_MONITOR, 1);
	rds_withdraw_on_close(readable.fd);
	send_to(readable.fd, "", 0, &peer);
	await_acks(readable.fd, opt.patience);
	puts("ready");
	while (!gate_exists()) {
		u64 next = now_ns() + (busy ? PING_INTERVAL : GATE_INTERVAL);

		if (busy)
			try_send(readable.fd, "", 0, &peer, ENOBUFS);
		while (poll_until(&readable, 1, next) && receive_one(readable.fd))
			;
	}
}

void run_monitor(void)
{
	monitor(false);
}

void run_busy(void)
{
	monitor(true);
}
