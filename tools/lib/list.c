// SPDX-License-Identifier: GPL-2.0
/* Reading the RDS_INFO lists, and finding a connection in them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rds.h"

/* Return 0 or a negative errno. Either way the caller frees @list->records. */
int rds_list_read(int fd, int option, size_t min_record_size, struct rds_list *list)
{
	socklen_t len = 4096;
	int size;

	*list = (struct rds_list){};
	for (;;) {
		list->records = xrealloc(list->records, len);
		size = getsockopt(fd, SOL_RDS, option, list->records, &len);
		if (size >= 0)
			break;
		if (errno != ENOSPC)
			return -errno;
		/* len is now what was needed, and a busy queue may grow meanwhile. */
		len += len / 2;
	}
	if (!len)
		return 0;
	if ((size_t)size < min_record_size)
		return -EPROTO;
	list->record_size = size;
	list->count = len / size;
	return 0;
}

enum conn_state rds_conn_flags_state(u8 flags)
{
	if (flags & RDS_INFO_CONNECTION_FLAG_CONNECTED)
		return CONN_UP;
	return flags & RDS_INFO_CONNECTION_FLAG_CONNECTING ? CONN_CONNECTING : CONN_DOWN;
}

const char *rds_conn_state_name(enum conn_state state)
{
	static const char * const names[] = {
		[CONN_UNKNOWN]		= "unknown",
		[CONN_ABSENT]		= "absent",
		[CONN_DOWN]		= "down",
		[CONN_CONNECTING]	= "connecting",
		[CONN_UP]		= "up",
	};

	return names[state];
}

/* An IPv6 record has no TOS, so it matches any. */
static enum conn_state record_state(const void *record, const union addr *local,
				    const union addr *remote, u8 tos, const char *transport)
{
	const struct rds6_info_connection *v6 = record;
	const struct rds_info_connection *v4 = record;
	bool is_v4 = local->sa.sa_family == AF_INET;
	const u8 *name = is_v4 ? v4->transport : v6->transport;
	union addr from, to;

	if (is_v4) {
		from = addr_from_bytes(AF_INET, &v4->laddr);
		to = addr_from_bytes(AF_INET, &v4->faddr);
	} else {
		from = addr_from_bytes(AF_INET6, &v6->laddr);
		to = addr_from_bytes(AF_INET6, &v6->faddr);
	}
	if (!addr_same_host(&from, local) || !addr_same_host(&to, remote) ||
	    (is_v4 && v4->tos != tos) ||
	    (transport && strncmp((const char *)name, transport, TRANSNAMSIZ)))
		return CONN_ABSENT;
	return rds_conn_flags_state(is_v4 ? v4->flags : v6->flags);
}

/* A NULL @transport matches any. Of several matches, the one that has got furthest counts. */
enum conn_state rds_conn_state(const union addr *local, const union addr *remote, u8 tos,
			       const char *transport)
{
	enum conn_state best;
	struct rds_list list;
	int fd = rds_open();
	size_t i;
	int err;

	if (local->sa.sa_family == AF_INET)
		err = rds_list_read(fd, RDS_INFO_CONNECTIONS,
				    sizeof(struct rds_info_connection), &list);
	else
		err = rds_list_read(fd, RDS6_INFO_CONNECTIONS,
				    sizeof(struct rds6_info_connection), &list);
	close(fd);

	best = err ? CONN_UNKNOWN : CONN_ABSENT;
	for (i = 0; i < list.count; i++)
		best = max_u64(best, record_state(list.records + i * list.record_size,
						  local, remote, tos, transport));
	free(list.records);
	return best;
}
