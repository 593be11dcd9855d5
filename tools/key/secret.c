// SPDX-License-Identifier: GPL-2.0
/* Keeping keys out of core dumps, swap and freed memory, and from other users. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "key.h"

struct block {
	struct block *next;
	size_t size;
	char bytes[];
};

static struct block *blocks;

static void wipe_blocks(void)
{
	for (struct block *block = blocks; block; block = block->next)
		explicit_bzero(block->bytes, block->size);
}

/* A limit on the size of core files would not stop a dump to a pipe. */
void secrets_guard(void)
{
	if (prctl(PR_SET_DUMPABLE, 0) || atexit(wipe_blocks))
		die_errno("cannot protect this process");
}

/* The memory is wiped at exit, so that no error path can forget it. */
void *secret_alloc(size_t size)
{
	struct block *block = xcalloc(1, sizeof(*block) + size);

	block->next = blocks;
	block->size = size;
	blocks = block;
	/* A low limit on locked memory is no reason to leave a host without its key. */
	mlock(block->bytes, size);
	return block->bytes;
}

/* The mode of a terminal or a pipe says nothing about who sees the data. */
bool others_can_read(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && S_ISREG(file.st_mode) && file.st_mode & 0044;
}
