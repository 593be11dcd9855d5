// SPDX-License-Identifier: GPL-2.0
/* --check: the errors that have reset connections. Those may have recovered since. */
#include <stdlib.h>

#include "check.h"
#include "conn_print.h"

/* A fault of the fabric resets many connections alike. */
#define RESETS_SHOWN	5

void warn_of_reset(const struct conn *conn)
{
	const struct cause *cause = &conn->reset_cause;
	const struct advice *advice = cause_advice(cause);

	if (cause_is_fault(cause))
		warning_with(advice ? advice->text : NULL, "%s, tos %llu: reset %.1f s ago: %s",
			     addr_shown(&conn->remote), conn_value(conn, TOS),
			     cause->age_ms / 1000.0, cause_shown(cause));
}

static bool was_reset_by_fault(const struct conn *conn)
{
	return conn_is_selected(conn) && cause_is_fault(&conn->reset_cause);
}

static int latest_first(const void *left, const void *right)
{
	const struct conn *a = left, *b = right;

	return compare_u64(a->reset_cause.age_ms, b->reset_cause.age_ms);
}

bool check_resets(struct check *check __always_unused)
{
	struct conns conns = conns_read(was_reset_by_fault);
	size_t i;

	if (!conns.count)
		return whole("no connection was last reset by an error of its device");
	qsort(conns.all, conns.count, sizeof(*conns.all), latest_first);
	for (i = 0; i < conns.count && i < RESETS_SHOWN; i++)
		warn_of_reset(&conns.all[i]);
	if (i < conns.count)
		warning("and %zu earlier, which -d lists", conns.count - i);
	free(conns.all);
	return true;
}
