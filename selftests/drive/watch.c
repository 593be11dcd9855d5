// SPDX-License-Identifier: GPL-2.0
/* A socket that monitors its peer must hear that it has gone, and then that it is back. */
#include <linux/rdsx.h>
#include <stdio.h>

#include "drive.h"

static void expect_state(int fd, const union addr *peer, bool reachable)
{
	struct rdsx_peer_state state;

	if (receive_control(fd, NULL, 0, RDSX_CMSG_PEER_STATE, &state, sizeof(state)))
		fail("a datagram came in place of the peer's state");
	if (state.addr.s6_addr32[3] != peer->v4.sin_addr.s_addr || state.reachable != reachable)
		fail("expected %s to be %s", addr_str(peer), reachable ? "back" : "lost");
	puts(reachable ? "back" : "lost");
}

void run_watch(void)
{
	union addr here = host_at(&opt.here, 0, 0), peer = host_at(&opt.there, 0, 0);
	int fd = open_bound(&here, 0), on = 1;

	if (setsockopt(fd, SOL_RDS, RDSX_PEER_MONITOR, &on, sizeof(on)))
		die_errno("RDSX_PEER_MONITOR");
	send_to(fd, "", 0, &peer);
	if (recv(fd, NULL, 0, 0))
		fail("ping: %m");
	puts("ready");
	expect_state(fd, &peer, false);
	expect_state(fd, &peer, true);
}
