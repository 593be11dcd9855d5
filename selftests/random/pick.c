// SPDX-License-Identifier: GPL-2.0
/* Random arguments: mostly good ones, so that sockets get somewhere. */
#include <err.h>
#include <sys/mman.h>

#include "random.h"

#define PAGE		4096
#define FIRST_PORT	4000
#define PORTS		3

struct addresses own, others;

static __thread uint64_t state;
/* A page that cannot be touched follows it. */
static __thread char *buffer;

void pick_init(uint64_t seed)
{
	state = seed;
	buffer = mmap(NULL, BUFFER_BYTES + PAGE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buffer == MAP_FAILED || mprotect(buffer + BUFFER_BYTES, PAGE, PROT_NONE))
		err(1, "cannot map a buffer");
}

uint32_t below(uint32_t limit)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 32) * limit >> 32;
}

bool one_in(uint32_t count)
{
	return !below(count);
}

int pick_fd(void)
{
	return FIRST_FD + below(FDS);
}

/* Now and then it ends early, so that a copy faults half-way. */
void *pick_buffer(void)
{
	return one_in(16) ? buffer + BUFFER_BYTES - below(3 * PAGE) : pick_pointer(buffer);
}

/* A bad one has too few bytes behind it to hold an address. */
void *pick_pointer(void *good)
{
	if (!one_in(24))
		return good;
	return (void *)ONE_OF(0, 1, -PAGE, (long)buffer + BUFFER_BYTES - 2);
}

/* At most the size of a union name, or negative as an int. */
socklen_t pick_size(socklen_t good)
{
	return one_in(16) ? ONE_OF(0, 1, good - 1, good + 1, below(sizeof(union name)), -1) : good;
}

static socklen_t finish_name(union name *name)
{
	socklen_t len = name->any.sa_family == AF_INET ? sizeof(name->v4) : sizeof(name->v6);

	/* Both families have it in the same place. */
	name->v4.sin_port = htons(one_in(6) ? ONE_OF(0, 0, 1, 65535) : FIRST_PORT + below(PORTS));
	if (one_in(32))
		name->any.sa_family = ONE_OF(AF_UNIX, AF_RDS, 0xffff);
	return pick_size(len);
}

static union name pick_from(const struct addresses *list)
{
	return list->names[below(list->count)];
}

socklen_t pick_own_name(union name *name)
{
	*name = pick_from(one_in(16) ? &others : &own);
	return finish_name(name);
}

/* Favours the socket's own family and subnet, where a datagram can get through. */
socklen_t pick_destination(int fd, union name *name)
{
	union name bound = {};
	socklen_t len = sizeof(bound);

	getsockname(fd, &bound.any, &len);
	for (int tries = one_in(16) ? 1 : 16; tries; tries--) {
		*name = pick_from(one_in(2) ? &others : &own);
		if (name->any.sa_family != bound.any.sa_family)
			continue;
		if (bound.any.sa_family == AF_INET ?
		    !(ntohl(name->v4.sin_addr.s_addr ^ bound.v4.sin_addr.s_addr) >> 8) :
		    name->v6.sin6_addr.s6_addr32[1] == bound.v6.sin6_addr.s6_addr32[1])
			break;
	}
	return finish_name(name);
}
