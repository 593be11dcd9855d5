/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDSX_TOOLS_INFO_H
#define RDSX_TOOLS_INFO_H

#include "lib/netlink/conn.h"

#define LIST_FLAGS	"cknrstTI"	/* the RDS_INFO lists, which are the default */
#define DETAIL_FLAGS	"dpC"		/* the lists that come through netlink */

enum mode { MODE_SHOW, MODE_PROMETHEUS, MODE_FOLLOW, MODE_RESET, MODE_CHECK };

struct options {
	enum mode mode;
	char chosen[sizeof(LIST_FLAGS DETAIL_FLAGS)];
	bool verbose;
	u64 interval;			/* of --watch, or 0 */
	u64 count;			/* of rounds or events */
	u64 timeout;

	/* These select connections. Each is NULL or negative if it was not given. */
	const union addr *peer;
	const union addr *local;
	const struct transport *transport;
	int tos;
};

extern struct options opts;

void options_parse(int argc, char **argv);
bool conn_is_selected(const struct conn *conn);

/* The modes. Each returns the exit status. */
int run_show(void);
int run_prometheus(void);
int run_follow(void);
int run_reset(void);
int run_check(void);

/* A list has a record layout for each. */
enum layout { V4, V6, NR_LAYOUTS };

enum kind {
	KIND_UINT,
	KIND_PORT,
	KIND_ADDR,
	KIND_GID,
	KIND_NAME,
	KIND_STATE,	/* from a connection's flags */
	KIND_SENDING,	/* likewise */
	/* These are not in the record, and come through netlink. */
	KIND_LAST_RECV,
	KIND_OLDEST,
	KIND_STALL,
	/* As text, these are shown only if a row has something to say in them, or with -v. */
	KIND_LANE,
	KIND_FALLBACK,
	KIND_PATH_LOCAL,
	KIND_PATH_REMOTE,
	KIND_PATH_TRANSPORT,
};

/* Where a value is in a record. The size is 0 if the layout lacks it. */
struct place {
	size_t offset;
	size_t size;
};

struct column {
	const char *name;	/* the heading, and the JSON key */
	enum kind kind;
	struct place place[NR_LAYOUTS];
	bool verbose;		/* as text, shown only with -v */
};

/* IPv4 entries are in both of the kernel's lists. They are read from one. */
struct list {
	char flag;
	const char *key;
	const char *title;
	int option[NR_LAYOUTS];		/* 0 if there is none */
	enum layout ipv4_from;
	const struct column *columns;	/* ends with a NULL name */
	bool headless;			/* as text, bare "name value" lines */
};

struct row {
	const char *record;
	enum layout layout;
	const struct conn *conn;	/* only in the list of connections, and only on rdsx */
};

struct table {
	const struct list *list;
	struct rds_list raw[NR_LAYOUTS];
	struct row *rows;
	size_t nr_rows;
	struct conns conns;
};

extern const struct list lists[];	/* ends with a NULL key */

int table_read(int fd, const struct list *list, struct table *table);
void table_free(struct table *table);
union addr row_addr(const struct row *row, const struct column *column);

void print_text(const struct table *table, bool verbose);
void print_json(const struct table *table);

#endif
