// SPDX-License-Identifier: GPL-2.0
/*
 * Many connections at once. Each end has a socket for each address and TOS, and
 * an echo's port is the first plus its TOS, so both directions share a connection.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "drive.h"

#define EVENTS	64

struct mesh {
	int epoll;
	int *fds;
	u32 count;
	void *data;
};

static struct mesh mesh_open(bool echo)
{
	u32 each = opt.tos_count * (echo ? opt.ports : 1);
	struct mesh mesh = { .epoll = epoll_create1(0), .count = opt.here.count * each };

	if (mesh.epoll < 0)
		die_errno("epoll_create1");
	allow_sockets(mesh.count);
	mesh.fds = xcalloc(mesh.count, sizeof(*mesh.fds));
	mesh.data = xcalloc(1, RDS_DATAGRAM_MAX + 4);
	for (u32 i = 0; i < mesh.count; i++) {
		u8 tos = i % opt.tos_count;
		union addr addr = host_at(&opt.here, i / each, echo ? opt.port + i % each : 0);
		struct epoll_event event = { .events = EPOLLIN, .data.u32 = i };

		mesh.fds[i] = open_bound(&addr, tos);
		if (epoll_ctl(mesh.epoll, EPOLL_CTL_ADD, mesh.fds[i], &event))
			die_errno("epoll_ctl");
	}
	return mesh;
}

static int mesh_wait(struct mesh *mesh, struct epoll_event *events, int timeout_ms)
{
	int count = epoll_wait(mesh->epoll, events, EVENTS, timeout_ms);

	if (count < 0)
		die_errno("epoll_wait");
	return count;
}

/* Return: the length, or -1 when the socket is empty. */
static ssize_t mesh_receive(struct mesh *mesh, u32 index, union addr *from)
{
	socklen_t size = sizeof(*from);
	ssize_t len = recvfrom(mesh->fds[index], mesh->data, RDS_DATAGRAM_MAX, MSG_DONTWAIT,
			       &from->sa, &size);

	if (len < 0 && errno != EAGAIN)
		die_errno("receive");
	return len;
}

void run_echo(void)
{
	struct mesh mesh = mesh_open(true);
	struct epoll_event events[EVENTS];
	union addr from;
	ssize_t len;

	puts("ready");
	await_gate();
	for (;;) {
		int count = mesh_wait(&mesh, events, -1);

		while (count--)
			while ((len = mesh_receive(&mesh, events[count].data.u32, &from)) >= 0)
				send_to(mesh.fds[events[count].data.u32], mesh.data, len, &from);
	}
}

/* A connection's stream is its socket's index times the peers, plus the peer's. */
static void round_send(struct mesh *mesh, u64 round)
{
	for (u32 peer = 0; peer < opt.there.count; peer++) {
		for (u32 i = 0; i < mesh->count; i++) {
			union addr to = host_at(&opt.there, peer, opt.port + i % opt.tos_count);

			payload_fill(mesh->data, opt.size, i * opt.there.count + peer, round);
			send_to(mesh->fds[i], mesh->data, opt.size, &to);
		}
	}
}

/* Return: how many echoes the socket had. @rounds counts those of each connection. */
static u32 round_drain(struct mesh *mesh, u32 index, u64 *rounds)
{
	union addr from;
	u32 count = 0;
	ssize_t len;

	for (; (len = mesh_receive(mesh, index, &from)) >= 0; count++) {
		u32 peer = ntohl(from.v4.sin_addr.s_addr) -
			   ntohl(opt.there.first.v4.sin_addr.s_addr);
		u32 stream = index * opt.there.count + peer;

		if (peer >= opt.there.count)
			fail("an echo from %s, which is no peer", addr_str(&from));
		payload_check(mesh->data, len, opt.size, stream, rounds[stream]++);
	}
	return count;
}

static void round_collect(struct mesh *mesh, u64 round, u64 start, u64 *rounds)
{
	static const u32 shares[] = { 50, 90, 100 };
	u32 total = mesh->count * opt.there.count, got = 0, share = 0;
	struct epoll_event events[EVENTS];
	u64 us[ARRAY_SIZE(shares)];

	while (got < total) {
		int count = mesh_wait(mesh, events, opt.patience / NSEC_PER_MSEC);

		if (!count)
			fail("round %llu: only %u of %u echoes came", round, got, total);
		while (count--)
			got += round_drain(mesh, events[count].data.u32, rounds);
		while (share < ARRAY_SIZE(shares) && got * 100 >= total * shares[share])
			us[share++] = (now_ns() - start) / NSEC_PER_USEC;
	}
	printf("round %llu connections %u us50 %llu us90 %llu us100 %llu\n", round, total,
	       us[0], us[1], us[2]);
}

void run_mesh(void)
{
	struct mesh mesh = mesh_open(false);
	u64 *rounds = xcalloc(mesh.count, opt.there.count * sizeof(*rounds));

	for (u64 round = 0; round < opt.count; round++) {
		u64 start = now_ns();

		if (opt.reset)
			run_reset();
		round_send(&mesh, round);
		round_collect(&mesh, round, start, rounds);
	}
}
