// SPDX-License-Identifier: GPL-2.0
/* A table as aligned text or as JSON. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "info.h"
#include "lib/json.h"

#define COLUMNS_MAX	16

struct cell {
	enum { CELL_NONE, CELL_TEXT, CELL_NUMBER, CELL_BOOL } type;
	u64 number;
	char text[64];
};

/* Records are packed, so a value may be unaligned. */
static u64 load_uint(const char *bytes, size_t size)
{
	union { u8 byte; u16 half; u32 word; u64 quad; } value = {};

	memcpy(&value, bytes, size);
	switch (size) {
	case sizeof(u8):
		return value.byte;
	case sizeof(u16):
		return value.half;
	case sizeof(u32):
		return value.word;
	default:
		return value.quad;
	}
}

static struct cell text_cell(const char *text, int max_len)
{
	struct cell cell = { .type = CELL_TEXT };

	snprintf(cell.text, sizeof(cell.text), "%.*s", max_len, text);
	return cell;
}

static struct cell number_cell(u64 number)
{
	struct cell cell = { .type = CELL_NUMBER, .number = number };

	snprintf(cell.text, sizeof(cell.text), "%llu", number);
	return cell;
}

static struct cell bool_cell(bool value)
{
	if (value)
		return (struct cell){ CELL_BOOL, true, "yes" };
	return (struct cell){ CELL_BOOL, false, "no" };
}

static const struct cell no_cell = { .type = CELL_NONE, .text = "-" };

/* The attribute behind each kind that comes through netlink, but for the stall. */
static const u16 detail_attrs[] = {
	[KIND_LAST_RECV]	= RDSX_A_CONN_LAST_RECV_MS,
	[KIND_OLDEST]		= RDSX_A_CONN_OLDEST_MS,
	[KIND_LANE]		= RDSX_A_CONN_LANE,
	[KIND_FALLBACK]		= RDSX_A_CONN_FALLBACK_SOCKETS,
	[KIND_PATH_LOCAL]	= RDSX_A_CONN_PATH_LADDR,
	[KIND_PATH_REMOTE]	= RDSX_A_CONN_PATH_FADDR,
	[KIND_PATH_TRANSPORT]	= RDSX_A_CONN_PATH_TRANSPORT,
};

static struct cell detail_cell(const struct conn *conn, enum kind kind)
{
	bool up = conn_value(conn, STATE) == RDSX_CONN_UP;
	u16 attr = detail_attrs[kind];
	const char *stall;

	switch (kind) {
	case KIND_STALL:
		stall = conn_stall_name(conn);
		return stall ? text_cell(stall, 16) : no_cell;
	case KIND_LANE:
	case KIND_FALLBACK:
		return number_cell(conn->value[attr]);
	case KIND_PATH_LOCAL:
		return up ? text_cell(addr_str(&conn->path_local), INET6_ADDRSTRLEN) : no_cell;
	case KIND_PATH_REMOTE:
		return up ? text_cell(addr_str(&conn->path_remote), INET6_ADDRSTRLEN) : no_cell;
	case KIND_PATH_TRANSPORT:
		return up ? text_cell(conn_path_transport(conn), TRANSNAMSIZ) : no_cell;
	default:
		return conn->has[attr] ? number_cell(conn->value[attr]) : no_cell;
	}
}

static struct cell cell_at(const struct row *row, const struct column *column)
{
	const struct place *place = &column->place[row->layout];
	const char *bytes = row->record + place->offset;
	char gid[INET6_ADDRSTRLEN];
	union addr addr;

	if (column->kind >= KIND_LAST_RECV && row->conn)
		return detail_cell(row->conn, column->kind);
	if (!place->size)
		return no_cell;
	switch (column->kind) {
	case KIND_PORT:
		return number_cell(ntohs(load_uint(bytes, place->size)));
	case KIND_ADDR:
		addr = row_addr(row, column);
		return text_cell(addr_str(&addr), INET6_ADDRSTRLEN);
	case KIND_GID:
		return text_cell(inet_ntop(AF_INET6, bytes, gid, sizeof(gid)), sizeof(gid));
	case KIND_NAME:
		return text_cell(bytes, place->size);
	case KIND_STATE:
		return text_cell(rds_conn_state_name(rds_conn_flags_state(*bytes)), 16);
	case KIND_SENDING:
		return bool_cell(*bytes & RDS_INFO_CONNECTION_FLAG_SENDING);
	default:
		return number_cell(load_uint(bytes, place->size));
	}
}

/* For printf(): negative if the column is set flush left. */
static int column_width(const struct table *table, const struct column *column)
{
	int width = strlen(column->name);
	size_t i;

	for (i = 0; i < table->nr_rows; i++)
		width = max_u64(width, strlen(cell_at(&table->rows[i], column).text));
	switch (column->kind) {
	case KIND_UINT:
	case KIND_PORT:
	case KIND_LAST_RECV:
	case KIND_OLDEST:
	case KIND_LANE:
	case KIND_FALLBACK:
		return width;
	default:
		return -width;
	}
}

/* Print @row, or the column names if it is NULL. A width of 0 hides a column. */
static void print_line(const struct column *columns, const int *widths, const struct row *row)
{
	unsigned int i, last = 0;

	for (i = 0; columns[i].name; i++)
		if (widths[i])
			last = i;
	for (i = 0; i <= last; i++)
		if (widths[i])
			printf("%*s%c", i == last && widths[i] < 0 ? 0 : widths[i],
			       row ? cell_at(row, &columns[i]).text : columns[i].name,
			       i == last ? '\n' : ' ');
}

static bool has_news(const struct table *table, enum kind kind)
{
	size_t i;

	for (i = 0; kind >= KIND_LANE && i < table->nr_rows; i++)
		if (table->rows[i].conn && table->rows[i].conn->has[detail_attrs[kind]])
			return true;
	return false;
}

void print_text(const struct table *table, bool verbose)
{
	const struct column *columns = table->list->columns;
	int widths[COLUMNS_MAX] = {};
	size_t i;

	for (i = 0; columns[i].name; i++)
		if (table->list->headless)
			widths[i] = 1;
		else if (verbose || !columns[i].verbose || has_news(table, columns[i].kind))
			widths[i] = column_width(table, &columns[i]);

	if (!table->list->headless)
		print_line(columns, widths, NULL);
	for (i = 0; i < table->nr_rows; i++)
		print_line(columns, widths, &table->rows[i]);
}

static void json_cell(const char *key, struct cell cell)
{
	if (cell.type == CELL_NUMBER)
		json_uint(key, cell.number);
	else if (cell.type == CELL_BOOL)
		json_bool(key, cell.number);
	else
		json_string(key, cell.type == CELL_TEXT ? cell.text : NULL);
}

/* A headless list has two columns, which become the keys and values of one object. */
static void json_pairs(const struct table *table)
{
	const struct column *columns = table->list->columns;
	const struct row *row;

	json_begin_object(table->list->key);
	for (row = table->rows; row < table->rows + table->nr_rows; row++)
		json_cell(cell_at(row, &columns[0]).text, cell_at(row, &columns[1]));
	json_end();
}

void print_json(const struct table *table)
{
	const struct column *column;
	const struct row *row;

	if (table->list->headless) {
		json_pairs(table);
		return;
	}
	json_begin_array(table->list->key);
	for (row = table->rows; row < table->rows + table->nr_rows; row++) {
		json_begin_object(NULL);
		for (column = table->list->columns; column->name; column++)
			json_cell(column->name, cell_at(row, column));
		json_end();
	}
	json_end();
}
