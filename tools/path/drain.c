// SPDX-License-Identifier: GPL-2.0
/* drain and undrain: move connections off a local address, and let them return. */
#include <errno.h>
#include <stdlib.h>

#include "path.h"

#define POLL_INTERVAL	(50 * NSEC_PER_MSEC)

static void send_addr(u8 command, const char *action)
{
	struct nlmsghdr *request = nl_request(command, false);
	int err;

	attr_put_addr(request, RDSX_A_HOST_ADDR, &opts.addr);
	err = nl_exchange(request, NULL, NULL);
	if (err == -ENOENT)
		fail("%s is not in the loaded hosts file; 'rdsx-path show' lists the addresses",
		     addr_str(&opts.addr));
	if (err == -EADDRNOTAVAIL)
		fail("%s is an address of another host; %s it there", addr_str(&opts.addr), action);
	if (err)
		die_refused(action, err);
}

/* A connection with a single path counts too, as maintenance will stop it. A local one does not. */
static bool is_on_addr(const struct conn *conn)
{
	return conn_value(conn, STATE) == RDSX_CONN_UP &&
	       addr_same_host(&conn->path_local, &opts.addr) && !addr_is_local(&conn->remote);
}

static const char *why_stuck(const struct conn *conn, const struct hosts *hosts,
			     const struct paths *paths)
{
	if (!hosts_find(hosts, &conn->remote))
		return "the peer is not in the hosts file";
	if (!(conn_value(conn, FEATURES) & RDSX_CONN_F_JOIN))
		return "the peer takes no further links";
	if (paths_have_spare(paths, conn))
		return "it has a spare, but has not moved yet";
	return "no other path is up";
}

static void report_stuck(const struct conns *stuck)
{
	struct hosts hosts = hosts_read();
	struct paths paths = paths_read();

	for (size_t i = 0; i < stuck->count; i++) {
		const struct conn *conn = &stuck->all[i];

		complain("%s -> %s %s tos %llu lane %llu: %s", addr_str(&conn->local),
			 addr_str(&conn->remote), conn->transport, conn_value(conn, TOS),
			 conn_value(conn, LANE), why_stuck(conn, &hosts, &paths));
	}
	complain("%zu connection%s could not move off %s, which stays drained", stuck->count,
		 stuck->count == 1 ? "" : "s", addr_str(&opts.addr));
	free(paths.all);
	free(hosts.all);
}

int run_drain(void)
{
	u64 deadline = now_ns() + opts.timeout;
	struct conns left;

	send_addr(RDSX_CMD_DRAIN, "drain");
	for (;;) {
		left = conns_read(is_on_addr);
		if (!left.count || now_ns() >= deadline)
			break;
		free(left.all);
		poll_until(NULL, 0, now_ns() + POLL_INTERVAL);
	}
	if (left.count)
		report_stuck(&left);
	free(left.all);
	return left.count ? STATUS_FAILED : STATUS_OK;
}

int run_undrain(void)
{
	send_addr(RDSX_CMD_UNDRAIN, "undrain");
	return STATUS_OK;
}
