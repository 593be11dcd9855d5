// SPDX-License-Identifier: GPL-2.0
/* Sockets and payloads. */
#include <errno.h>
#include <stdio.h>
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

void reset_all(const union addr *addr)
{
	struct {
		u8 tos;
		struct in_addr local, remote;
	} reset = { .local = addr->v4.sin_addr };
	int fd = rds_open();

	if (setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &reset, sizeof(reset)))
		die_errno("reset connections");
	close(fd);
}

void announce(const char *text)
{
	puts(text);
	fflush(stdout);
}

void await_gate(void)
{
	while (opt.gate && access(opt.gate, F_OK))
		usleep(50000);
}

/* The stream, the number, and then words that depend on both and on their place. */
static u32 payload_word(u32 stream, u64 number, u32 index)
{
	if (index < 2)
		return index ? number : stream;
	return (stream * 0x9e3779b1 + number) * 0x85ebca6b + index * 0xc2b2ae35;
}

/* @data has room up to the next multiple of four. */
void payload_fill(void *data, u32 size, u32 stream, u64 number)
{
	for (u32 *word = data, i = 0; i < (size + 3) / 4; i++)
		word[i] = payload_word(stream, number, i);
}

u32 payload_stream(const void *data, u32 size)
{
	return size < sizeof(u32) ? 0 : *(const u32 *)data;
}

void payload_check(const void *data, size_t len, u32 stream, u64 number)
{
	const u32 *word = data;

	if (len != opt.size)
		fail("stream %u, number %llu: %zu bytes, not %u", stream, number, len, opt.size);
	for (u32 i = 0; i < len / 4; i++) {
		if (word[i] == payload_word(stream, number, i))
			continue;
		if (i == 1)
			fail("stream %u: got number %u, expected %llu", stream, word[i], number);
		fail("stream %u, number %llu: wrong bytes at offset %u", stream, number, i * 4);
	}
}
