// SPDX-License-Identifier: GPL-2.0
/*
 * The sockets, peers and addresses that the measured operations have no need to touch. They
 * share the operations' local address or connection, and stay until the process exits.
 */
#include <errno.h>
#include <string.h>

#include "tenant.h"

static struct hosts local_range(void)
{
	return (struct hosts){ .first = addr_resolve("address", LOCAL_RANGE, AF_INET) };
}

static int open_bystander(const struct hosts *hosts, u32 index)
{
	int fd = open_at(hosts, index, 0);

	rds_withdraw_on_close(fd);
	return fd;
}

static void add_nothing(u32 count __always_unused)
{
}

static void add_queued(u32 count)
{
	while (count--)
		queue_for_dead_peer(open_bystander(&opt.here, 0));
}

static void add_options(u32 count)
{
	while (count--) {
		int fd = open_bystander(&opt.here, 0);

		set_peer_options(fd);
		ping(fd, &opt.there.first);
	}
}

/* They wait on the measured sender's connection, for the ports after the measured reader's. */
static void block_on_ports(u32 count, u16 ports)
{
	for (u16 i = 1; i <= ports; i++) {
		int reader = open_at(&opt.here, 0, opt.port + i);

		rds_try_buffer(reader, SO_RCVBUF, 0);
		congest(open_bystander(&opt.there, 0), reader);
	}
	while (count--) {
		int fd = open_bystander(&opt.there, 0);

		for (u16 i = 1; i <= ports; i++) {
			union addr to = host_at(&opt.here, 0, opt.port + i);

			if (try_send(fd, "", 1, &to, ENOBUFS))
				fail("a congested port took a datagram");
		}
	}
}

static void add_blocked(u32 count)
{
	block_on_ports(count, 1);
}

static void add_blocked_twice(u32 count)
{
	block_on_ports(count, 2);
}

static void add_dead_peers(u32 count)
{
	int fd = open_bystander(&opt.here, 0);

	rds_need_buffer(fd, SO_SNDBUF, 1 << 24);
	while (count) {
		union addr to = dead_peer(count--);

		send_to(fd, "", 1, &to);
	}
}

static void add_idle_peers(u32 count)
{
	int fd = open_bystander(&opt.here, 0);
	struct hosts peers = local_range();

	while (count--) {
		union addr peer = host_at(&peers, count, 0);

		ping(fd, &peer);
	}
}

/* Each address has a socket, and a connection to the dead peer. */
static void add_addresses(u32 count)
{
	struct hosts addresses = local_range();
	union addr to = dead_peer(0);

	while (count--)
		send_to(open_bystander(&addresses, count), "", 1, &to);
}

void add_bystanders(const char *kind, u32 count)
{
	static const struct {
		const char *name;
		void (*add)(u32 count);
	} kinds[] = {
		{ "none", add_nothing }, { "queued", add_queued }, { "options", add_options },
		{ "blocked", add_blocked }, { "blocked-twice", add_blocked_twice },
		{ "dead-peers", add_dead_peers }, { "idle-peers", add_idle_peers },
		{ "addresses", add_addresses },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(kind, kinds[i].name))
			continue;
		kinds[i].add(count);
		return;
	}
	die_usage("-k: '%s' is no kind of bystander", kind);
}
