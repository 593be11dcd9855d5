// SPDX-License-Identifier: GPL-2.0
/*
 * The processes that hold a socket, from the links in /proc/PID/fd. Those that
 * end meanwhile, or that we may not look into, are left out.
 */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sock.h"

struct index {
	struct sock **by_inode;
	size_t count;
};

static int compare_inodes(const void *left, const void *right)
{
	const struct sock * const *a = left, * const *b = right;

	return compare_u64((*a)->inode, (*b)->inode);
}

static void add_process(struct sock *sock, unsigned int pid)
{
	struct process process = { .pid = pid };
	char path[32];

	/* It may hold the socket more than once. */
	if (sock->nr_processes && sock->processes[sock->nr_processes - 1].pid == pid)
		return;
	snprintf(path, sizeof(path), "/proc/%u/comm", pid);
	if (!read_text(path, process.name, sizeof(process.name)))
		return;
	sock->processes = xgrow(sock->processes, sock->nr_processes, sizeof(process));
	sock->processes[sock->nr_processes++] = process;
}

static void scan_process(const struct index *index, unsigned int pid)
{
	struct sock wanted, *key = &wanted, **found;
	const struct dirent *entry;
	char path[32];
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%u/fd", pid);
	fds = opendir(path);
	if (!fds)
		return;
	while ((entry = readdir(fds))) {
		char target[32] = "";

		if (readlinkat(dirfd(fds), entry->d_name, target, sizeof(target) - 1) < 0 ||
		    sscanf(target, "socket:[%llu]", &wanted.inode) != 1)
			continue;
		found = bsearch(&key, index->by_inode, index->count, sizeof(key), compare_inodes);
		if (found)
			add_process(*found, pid);
	}
	closedir(fds);
}

void socks_find_processes(struct socks *socks)
{
	DIR *proc = socks->count ? opendir("/proc") : NULL;
	struct index index = { .count = socks->count };
	const struct dirent *entry;
	unsigned int pid;
	size_t i;

	if (!proc)
		return;
	index.by_inode = xcalloc(index.count, sizeof(*index.by_inode));
	for (i = 0; i < index.count; i++)
		index.by_inode[i] = &socks->all[i];
	qsort(index.by_inode, index.count, sizeof(*index.by_inode), compare_inodes);

	while ((entry = readdir(proc)))
		if (sscanf(entry->d_name, "%u", &pid) == 1)
			scan_process(&index, pid);
	closedir(proc);
	free(index.by_inode);
}
