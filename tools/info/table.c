// SPDX-License-Identifier: GPL-2.0
/* Merging the kernel's IPv4 and IPv6 lists into one table that has each entry once. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "info.h"

union addr row_addr(const struct row *row, const struct column *column)
{
	const struct place *place = &column->place[row->layout];

	return addr_from_bytes(place->size == sizeof(struct in_addr) ? AF_INET : AF_INET6,
			       row->record + place->offset);
}

static int read_layout(int fd, struct table *table, enum layout layout)
{
	const struct list *list = table->list;
	const struct column *column;
	size_t needed = 0;

	if (!list->option[layout])
		return -ENOPROTOOPT;
	for (column = list->columns; column->name; column++)
		needed = max_u64(needed, column->place[layout].offset + column->place[layout].size);
	return rds_list_read(fd, list->option[layout], needed, &table->raw[layout]);
}

/* A list with an IPv6 layout has the local address first. Unbound sockets have none. */
static bool is_wanted(const struct list *list, const struct row *row, enum layout ipv4_from)
{
	union addr local;

	if (row->layout == V4)
		return ipv4_from == V4;
	local = row_addr(row, &list->columns[0]);
	if (local.sa.sa_family == AF_INET)
		return ipv4_from == V6;
	return !IN6_IS_ADDR_UNSPECIFIED(&local.v6.sin6_addr);
}

static void add_rows(struct table *table, enum layout layout, enum layout ipv4_from)
{
	const struct rds_list *raw = &table->raw[layout];
	size_t i;

	for (i = 0; i < raw->count; i++) {
		struct row row = { raw->records + i * raw->record_size, layout, NULL };

		if (is_wanted(table->list, &row, ipv4_from))
			table->rows[table->nr_rows++] = row;
	}
}

static int compare_ends(const void *left, const void *right)
{
	const struct conn *a = left, *b = right;

	return addr_compare_hosts(&a->local, &b->local) ?:
	       addr_compare_hosts(&a->remote, &b->remote);
}

/*
 * No record has a lane, and one of IPv6 has no TOS or scope either. But the kernel lists
 * connections in the order of its dump, so a row gets the first match that is not yet @taken.
 */
static const struct conn *conn_of_row(const struct table *table, const struct row *row, bool *taken)
{
	const struct rds6_info_connection *v6 = (const void *)row->record;
	const struct rds_info_connection *v4 = (const void *)row->record;
	const u8 *transport = row->layout == V4 ? v4->transport : v6->transport;
	const struct conn *all = table->conns.all, *conn, *best = NULL;
	struct conn ends = {
		.local = row_addr(row, &table->list->columns[0]),
		.remote = row_addr(row, &table->list->columns[1]),
	};

	conn = bsearch(&ends, all, table->conns.count, sizeof(*all), compare_ends);
	if (!conn)
		return NULL;
	while (conn > all && !compare_ends(conn - 1, &ends))
		conn--;
	for (; conn < all + table->conns.count && !compare_ends(conn, &ends); conn++)
		if (!strncmp((const char *)transport, conn->transport, TRANSNAMSIZ) &&
		    (row->layout == V6 || v4->tos == conn_value(conn, TOS)) &&
		    !taken[conn - all] && (!best || conn->position < best->position))
			best = conn;
	if (best)
		taken[best - all] = true;
	return best;
}

static void add_details(struct table *table)
{
	bool *taken;
	size_t i;

	if (table->list->option[V4] != RDS_INFO_CONNECTIONS || !table->nr_rows || !nl_available())
		return;
	table->conns = conns_read(NULL);
	taken = xcalloc(table->conns.count, sizeof(*taken));
	for (i = 0; i < table->nr_rows && table->conns.count; i++)
		table->rows[i].conn = conn_of_row(table, &table->rows[i], taken);
	free(taken);
}

/* Return 0, or a negative errno: -ENOPROTOOPT if the kernel lacks the list. Free either way. */
int table_read(int fd, const struct list *list, struct table *table)
{
	enum layout ipv4_from = list->ipv4_from;
	int err;

	*table = (struct table){ .list = list };
	err = read_layout(fd, table, V6);
	if (err == -ENOPROTOOPT)
		ipv4_from = V4;
	else if (err)
		return err;
	if (ipv4_from == V4) {
		err = read_layout(fd, table, V4);
		if (err)
			return err;
	}
	table->rows = xcalloc(table->raw[V4].count + table->raw[V6].count, sizeof(*table->rows));
	add_rows(table, V4, ipv4_from);
	add_rows(table, V6, ipv4_from);
	add_details(table);
	return 0;
}

void table_free(struct table *table)
{
	free(table->conns.all);
	free(table->rows);
	free(table->raw[V4].records);
	free(table->raw[V6].records);
}
