// SPDX-License-Identifier: GPL-2.0
/* Sockets, threads, memory and the gate. */
#include <errno.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "drive.h"

union addr host_at(const struct hosts *hosts, u32 index, u16 port)
{
	union addr addr = addr_with_port(&hosts->first, port);

	addr.v4.sin_addr.s_addr = htonl(ntohl(addr.v4.sin_addr.s_addr) + index);
	return addr;
}

/* Its blocking calls give up when patience runs out. */
int open_bound(const union addr *addr, u8 tos)
{
	struct timeval limit = {
		.tv_sec = opt.patience / NSEC_PER_SEC,
		.tv_usec = opt.patience % NSEC_PER_SEC / NSEC_PER_USEC,
	};
	int fd = rds_open_bound(addr);

	set_blocking(fd);
	rds_set_tos(fd, tos);
	if (opt.buffer)
		rds_need_buffers(fd, opt.buffer);
	if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)))
		die_errno("set timeouts");
	return fd;
}

/* A send that ran out of memory has queued nothing, so it can be made again. */
void send_to(int fd, const void *data, size_t len, const union addr *to)
{
	u64 deadline = 0;

	while (sendto(fd, data, len, 0, &to->sa, addr_len(to)) != (ssize_t)len) {
		deadline = deadline ?: now_ns() + opt.patience;
		if (errno != ENOMEM || now_ns() > deadline)
			fail("send to %s: %m", addr_str(to));
		usleep(1000);
	}
}

void allow_sockets(u32 count)
{
	struct rlimit files = { count + 64, count + 64 };

	if (setrlimit(RLIMIT_NOFILE, &files))
		die_errno("prepare for many sockets");
}

/* For the kernel's RDS, which has no SIOCOUTQ: a ping's answer means that all before it came. */
static void await_pong(int fd)
{
	union addr to = host_at(&opt.there, 0, 0);

	if (errno != ENOTTY)
		die_errno("SIOCOUTQ");
	send_to(fd, NULL, 0, &to);
	if (recv(fd, NULL, 0, 0))
		fail("no answer to the closing ping: %m");
}

/* Without closing, which would ask for the ACK that has to come by itself. */
void await_acks(int fd, u64 patience)
{
	int bytes, before = -1;
	u64 changed_at = 0;

	while (!ioctl(fd, SIOCOUTQ, &bytes)) {
		if (!bytes)
			return;
		if (bytes != before)
			changed_at = now_ns();
		if (now_ns() - changed_at > patience)
			fail("%d bytes are never acknowledged", bytes);
		before = bytes;
		usleep(10000);
	}
	await_pong(fd);
}

void run_reset(void)
{
	for (u32 i = 0; i < opt.here.count; i++) {
		struct {
			u8 tos;
			struct in_addr local, remote;
		} reset = { .local = host_at(&opt.here, i, 0).v4.sin_addr };
		int fd = rds_open();

		if (setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &reset, sizeof(reset)))
			die_errno("reset connections");
		close(fd);
	}
}

bool gate_exists(void)
{
	return opt.gate && !access(opt.gate, F_OK);
}

void await_gate(void)
{
	while (opt.gate && !gate_exists())
		usleep(50000);
}

pthread_t start_thread(void *(*run)(void *), void *arg)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, arg))
		fail("cannot start a thread");
	return thread;
}

/* Return: page-aligned room for a payload of opt.size. */
void *alloc_pages(void)
{
	void *memory;

	if (posix_memalign(&memory, getpagesize(), opt.size + sizeof(u32)))
		fail("out of memory");
	return memory;
}
