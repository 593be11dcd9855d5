// SPDX-License-Identifier: GPL-2.0
/* --prometheus: counters, connections and sockets in Prometheus's text format. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conn_print.h"
#include "lib/escape.h"
#include "lib/netlink/keys.h"
#include "sock.h"

/* The format wants all samples of a metric together, so there is one current metric. */
static char metric[64];

static void begin_metric(const char *group, const char *name, bool counter, const char *help)
{
	snprintf(metric, sizeof(metric), "rdsx_%s_%s", group, name);
	printf("# HELP %s %s\n# TYPE %s %s\n", metric, help, metric, counter ? "counter" : "gauge");
}

/* A label after the first. To Prometheus an empty one is the same as none. */
static void put_label(const char *name, const char *value)
{
	if (value && *value)
		printf(",%s=\"%s\"", name, for_label(value));
}

static void put_counters(const struct rds_list *list)
{
	size_t i;

	begin_metric("events", "total", true, "The counters of rdsx-info -c.");
	for (i = 0; i < list->count; i++) {
		struct rds_info_counter counter;

		memcpy(&counter, list->records + i * list->record_size, sizeof(counter));
		counter.name[sizeof(counter.name) - 1] = '\0';
		printf("%s{event=\"%s\"} %llu\n", metric, for_label((char *)counter.name),
		       counter.value);
	}
}

static void begin_conn(const struct conn *conn)
{
	printf("%s{local_addr=\"%s\"", metric, for_label(addr_str(&conn->local)));
	put_label("remote_addr", addr_str(&conn->remote));
	printf(",tos=\"%llu\"", conn_value(conn, TOS));
	put_label("transport", conn->transport);
	/* Lane 0 has no label, so that its series go on when lanes are turned on. */
	if (conn_value(conn, LANE))
		printf(",lane=\"%llu\"", conn_value(conn, LANE));
}

static void put_field(const struct conn *conn, const struct conn_field *field)
{
	u64 value = conn->value[field->attr];

	if (field->kind == FIELD_FLAG)
		value = conn->has[field->attr];
	else if (field->kind != FIELD_GAUGE_OR_0 && !conn->has[field->attr])
		return;
	begin_conn(conn);
	if (field->per_second)
		printf("} %.6f\n", (double)value / field->per_second);
	else
		printf("} %llu\n", value);
}

static void put_conns(const struct conns *conns)
{
	const struct conn_field *field;
	size_t i;

	/* Labels that change are kept here, so that the other series outlast a reset. */
	begin_metric("connection", "info", false, "A connection's state, device and peer.");
	for (i = 0; i < conns->count; i++) {
		const struct conn *conn = &conns->all[i];
		const struct transport *theirs = conn_peer_transport(conn);

		begin_conn(conn);
		put_label("state", conn_state(conn));
		put_label("device", conn->device);
		put_label("peer", conn_peer_kind(conn));
		put_label("peer_transport", theirs ? theirs->name : NULL);
		put_label("fingerprint", conn_fingerprint(conn));
		put_label("last_reason", conn_reason(conn));
		if (conn_has(conn, PATH_TRANSPORT)) {
			put_label("path_local_addr", addr_str(&conn->path_local));
			put_label("path_remote_addr", addr_str(&conn->path_remote));
			put_label("path_transport", conn_path_transport(conn));
		}
		puts("} 1");
	}
	begin_metric("connection", "up", false, "Whether it is up.");
	for (i = 0; i < conns->count; i++) {
		begin_conn(&conns->all[i]);
		printf("} %d\n", conn_value(&conns->all[i], STATE) == RDSX_CONN_UP);
	}
	begin_metric("connection", "peer_silent", false,
		     "Whether it is up, but data waits and nothing comes from the peer.");
	for (i = 0; i < conns->count; i++) {
		begin_conn(&conns->all[i]);
		printf("} %d\n", conn_stall(&conns->all[i], SILENCE_MS) == STALL_SILENT);
	}
	for (field = conn_fields; field->key; field++) {
		begin_metric("connection", field->metric, field->kind == FIELD_COUNTER,
			     field->help);
		for (i = 0; i < conns->count; i++)
			put_field(&conns->all[i], field);
	}
}

static void begin_sock(const struct sock *sock)
{
	printf("%s{local_addr=\"%s\",local_port=\"%u\"", metric, for_label(addr_str(&sock->addr)),
	       sock->port);
}

static void put_sock(const struct sock *sock, u64 value)
{
	begin_sock(sock);
	printf("} %llu\n", value);
}

static void put_processes(const struct sock *sock)
{
	size_t i;

	for (i = 0; i < sock->nr_processes; i++) {
		begin_sock(sock);
		printf(",pid=\"%u\"", sock->processes[i].pid);
		put_label("name", sock->processes[i].name);
		puts("} 1");
	}
}

static void put_socks(const struct socks *socks)
{
	size_t i;

	begin_metric("socket", "congested", false, "Whether senders to its port are held back.");
	for (i = 0; i < socks->count; i++)
		put_sock(&socks->all[i], socks->all[i].congested);
	begin_metric("socket", "unread_bytes", false, "Payload received but not read.");
	for (i = 0; i < socks->count; i++)
		put_sock(&socks->all[i], socks->all[i].unread);
	begin_metric("socket", "unacked_bytes", false, "What counts against its send limit.");
	for (i = 0; i < socks->count; i++)
		put_sock(&socks->all[i], socks->all[i].unacked);
	begin_metric("socket", "process_info", false, "A process that holds the socket.");
	for (i = 0; i < socks->count; i++)
		put_processes(&socks->all[i]);
}

int run_prometheus(void)
{
	struct conns conns = conns_read(conn_is_selected);
	struct socks socks = socks_read();
	struct rds_list counters;
	int fd = rds_open();
	int err;

	err = rds_list_read(fd, RDS_INFO_COUNTERS, sizeof(struct rds_info_counter), &counters);
	close(fd);
	socks_find_processes(&socks);
	if (err) {
		complain("Counters: %s", strerror(-err));
	} else {
		put_counters(&counters);
		put_conns(&conns);
		put_socks(&socks);
	}
	free(counters.records);
	socks_free(&socks);
	free(conns.all);
	return err ? STATUS_FAILED : STATUS_OK;
}
