// SPDX-License-Identifier: GPL-2.0
/* Reading bound sockets, and showing them as text or as JSON. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/escape.h"
#include "lib/json.h"
#include "sock.h"

static void add_sock(const struct attrs *attrs, void *context)
{
	const struct nlattr *transport = attrs->of[RDSX_A_SOCK_TRANSPORT];
	struct socks *socks = context;

	socks->all = xgrow(socks->all, socks->count, sizeof(*socks->all));
	socks->all[socks->count++] = (struct sock){
		.addr = attr_addr(attrs->of[RDSX_A_SOCK_ADDR], attrs->of[RDSX_A_SOCK_SCOPE]),
		.port = attr_uint(attrs->of[RDSX_A_SOCK_PORT]),
		.transport = transport ? transport_of_type(attr_uint(transport)) : NULL,
		.inode = attr_uint(attrs->of[RDSX_A_SOCK_INODE]),
		.unread = attr_uint(attrs->of[RDSX_A_SOCK_UNREAD_BYTES]),
		.unacked = attr_uint(attrs->of[RDSX_A_SOCK_UNACKED_BYTES]),
		.congested = attrs->of[RDSX_A_SOCK_CONGESTED],
	};
}

static int compare_names(const void *left, const void *right)
{
	const struct sock *a = left, *b = right;

	return addr_compare_hosts(&a->addr, &b->addr) ?:
	       compare_u64(addr_scope(&a->addr), addr_scope(&b->addr)) ?: a->port - b->port;
}

struct socks socks_read(void)
{
	struct socks socks = {};

	nl_dump(RDSX_CMD_SOCK_GET, add_sock, &socks);
	socks.count = sort_unique(socks.all, socks.count, sizeof(*socks.all), compare_names);
	return socks;
}

/* Return the socket with the address and port of @like, or NULL. */
const struct sock *socks_find(const struct socks *socks, const struct sock *like)
{
	if (!socks->count)
		return NULL;
	return bsearch(like, socks->all, socks->count, sizeof(*like), compare_names);
}

void socks_free(struct socks *socks)
{
	size_t i;

	for (i = 0; i < socks->count; i++)
		free(socks->all[i].processes);
	free(socks->all);
}

static void print_sock(const struct sock *sock, int width)
{
	size_t i;

	printf("%-*s %10u %10llu %12llu %13llu %-9s", width, for_terminal(addr_str(&sock->addr)),
	       sock->port, sock->inode, sock->unread, sock->unacked,
	       sock->congested ? "yes" : "no");
	for (i = 0; i < sock->nr_processes; i++)
		printf(" \"%s\"(%u)", for_terminal(sock->processes[i].name),
		       sock->processes[i].pid);
	puts(sock->nr_processes ? "" : " -");
}

void socks_print(const struct socks *socks, bool only_congested)
{
	int width = strlen("local_addr");
	size_t i;

	for (i = 0; i < socks->count; i++)
		width = max_u64(width, strlen(for_terminal(addr_str(&socks->all[i].addr))));
	printf("%-*s local_port      inode unread_bytes unacked_bytes congested processes\n",
	       width, "local_addr");
	for (i = 0; i < socks->count; i++)
		if (socks->all[i].congested || !only_congested)
			print_sock(&socks->all[i], width);
}

static void json_sock(const struct sock *sock)
{
	size_t i;

	json_begin_object(NULL);
	json_string("local_addr", addr_str(&sock->addr));
	json_uint("local_port", sock->port);
	json_string("transport", sock->transport ? sock->transport->name : NULL);
	json_uint("inode", sock->inode);
	json_uint("unread_bytes", sock->unread);
	json_uint("unacked_bytes", sock->unacked);
	json_bool("congested", sock->congested);
	json_begin_array("processes");
	for (i = 0; i < sock->nr_processes; i++) {
		json_begin_object(NULL);
		json_uint("pid", sock->processes[i].pid);
		json_string("name", sock->processes[i].name);
		json_end();
	}
	json_end();
	json_end();
}

void socks_json(const char *key, const struct socks *socks, bool only_congested)
{
	size_t i;

	json_begin_array(key);
	for (i = 0; i < socks->count; i++)
		if (socks->all[i].congested || !only_congested)
			json_sock(&socks->all[i]);
	json_end();
}
