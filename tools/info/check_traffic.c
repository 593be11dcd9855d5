// SPDX-License-Identifier: GPL-2.0
/*
 * --check: the connections and sockets that programs have. A busy host always has some that
 * wait, so each suspect is watched, and is let off as soon as it moves.
 */
#include <stdlib.h>

#include "check.h"
#include "sock.h"

/* The kernel counts ages in ticks of up to this length. */
#define TICK_MS	10

/* Return false, without waiting, once the patience that began at @start is used up. */
bool wait_for_next_look(u64 start)
{
	if (now_ns() - start >= patience_ms() * NSEC_PER_MSEC)
		return false;
	poll_until(NULL, 0, now_ns() + LOOK_INTERVAL);
	return true;
}

static bool is_held_back(const struct conn *conn)
{
	return conn_stall(conn, 0) || conn_has(conn, PEER_CONGESTED);
}

static bool is_suspect(const struct conn *conn)
{
	return conn_is_selected(conn) && (is_held_back(conn) || conn_overdue_ms(conn));
}

static bool oldest_stays(const struct conn *before, const struct conn *now)
{
	return conn_value(now, OLDEST_MS) + 2 * TICK_MS >=
	       conn_value(before, OLDEST_MS) + LOOK_INTERVAL / NSEC_PER_MSEC;
}

/* Keep those of @suspects that have not moved since the last look. */
static void look_again(struct conns *suspects)
{
	struct conns now = conns_read(is_suspect);
	size_t i, kept = 0;

	for (i = 0; i < now.count; i++) {
		const struct conn *conn = &now.all[i];
		const struct conn *before = bsearch(conn, suspects->all, suspects->count,
						    sizeof(*conn), conn_compare);

		if (before && (is_held_back(conn) || oldest_stays(before, conn)))
			now.all[kept++] = *conn;
	}
	free(suspects->all);
	*suspects = (struct conns){ now.all, kept };
}

/* Whether its ages already prove what watching would. */
static bool has_long_stalled(const struct conn *conn)
{
	enum stall stall = conn_stall(conn, patience_ms());

	return stall == STALL_SILENT ||
	       (stall == STALL_NOT_UP &&
		min_u64(conn_value(conn, STATE_MS), conn_value(conn, OLDEST_MS)) >= patience_ms());
}

/* Return whether a connection stands still, and if so, copy it to @stuck. */
static bool find_stuck(struct conn *stuck)
{
	struct conns suspects = conns_read(is_suspect);
	u64 start = now_ns();
	size_t i;

	while (suspects.count) {
		for (i = 0; i < suspects.count && !has_long_stalled(&suspects.all[i]); i++)
			;
		if (i < suspects.count || !wait_for_next_look(start)) {
			*stuck = suspects.all[i % suspects.count];
			break;
		}
		look_again(&suspects);
	}
	free(suspects.all);
	return suspects.count;
}

/* With a peer, the ping has shown that the connection to it exists. */
static bool is_at_limit(void)
{
	u64 limit = rds_setting("max_connections");
	struct conns conns;

	if (opts.peer || !limit)
		return false;
	conns = conns_read(NULL);
	free(conns.all);
	return conns.count >= limit;
}

bool check_queues(struct check *check)
{
	struct conn conn;
	enum stall stall;

	if (is_at_limit()) {
		broken("this host is at its limit of connections, so it turns new peers away");
		return cure_limit();
	}
	if (!find_stuck(&conn))
		return whole("no connection stands still");
	stall = conn_value(&conn, STATE) != RDSX_CONN_UP ? STALL_NOT_UP :
		conn_stall(&conn, patience_ms() / 2);
	if (stall || !conn_has(&conn, PEER_CONGESTED))
		return explain_stall(&check->host, &conn, stall);
	broken("a port of %s stays congested, so nothing can be sent to it",
	       addr_shown(&conn.remote));
	return cure_congestion(ON_PEER);
}

static bool is_under_test(const struct check *check, const struct sock *sock)
{
	const union addr *addr = opts.peer ? &check->sources[0]->addr : opts.local;

	return !addr ||
	       (addr_same_host(addr, &sock->addr) && addr_scope(addr) == addr_scope(&sock->addr));
}

/* A socket keeps the transport that its bind picked. */
static bool check_bound(const struct check *check, const struct socks *socks)
{
	struct source source = {};
	const struct sock *sock;

	for (sock = socks->all; sock < socks->all + socks->count; sock++) {
		if (!sock->transport || !is_under_test(check, sock))
			continue;
		if (!addr_same_host(&source.addr, &sock->addr) || addr_scope(&sock->addr))
			source = source_describe(&check->host, &sock->addr);
		if (source_lacks(&source, sock->transport)) {
			broken("port %u of %s is bound on %s, which no longer carries the address",
			       sock->port, addr_shown(&sock->addr), sock->transport->name);
			return cure_lacking(&check->host, &source, sock->transport);
		}
		if (sock->transport != source.carrier)
			warning("port %u of %s is bound on %s, so its peers need that too",
				sock->port, addr_shown(&sock->addr), sock->transport->name);
	}
	return true;
}

/* Unmark the sockets that are no longer congested, and return one that still is, or NULL. */
static const struct sock *still_congested(const struct check *check, struct socks *socks,
					  const struct socks *now)
{
	const struct sock *found = NULL, *same;
	struct sock *sock;

	for (sock = socks->all; sock < socks->all + socks->count; sock++) {
		if (!sock->congested || !is_under_test(check, sock))
			continue;
		same = socks_find(now, sock);
		sock->congested = same && same->congested;
		if (sock->congested && !found)
			found = sock;
	}
	return found;
}

static bool check_readers(const struct check *check, struct socks *socks)
{
	const struct sock *sock = still_congested(check, socks, socks);
	u64 start = now_ns();

	while (sock && wait_for_next_look(start)) {
		struct socks now = socks_read();

		sock = still_congested(check, socks, &now);
		socks_free(&now);
	}
	if (!sock)
		return true;
	broken("port %u of %s stays congested, so nothing can be sent to it", sock->port,
	       addr_shown(&sock->addr));
	return cure_congestion(HERE);
}

bool check_sockets(struct check *check)
{
	struct socks socks = socks_read();
	bool is_whole = check_bound(check, &socks) && check_readers(check, &socks);

	socks_free(&socks);
	return is_whole && whole("none has lost its transport, and none stays congested");
}
