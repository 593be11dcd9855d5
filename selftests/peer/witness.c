// SPDX-License-Identifier: GPL-2.0
/*
 * usage: witness [-k] CONTROL-ADDRESS CONTROL-PORT RDS-ADDRESS PEER-ADDRESS
 *
 * The application on the host under test. It serves one run of bad-peer, and
 * tells it what the socket API and netlink show. With -k it makes a region,
 * prints "ready", and serves runs of key-peer until it is killed.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/klog.h>
#include <unistd.h>

#include <linux/rds.h>
#include <linux/sockios.h>

#include "witness.h"

#define PATIENCE_S		20
#define SHORT_LIST		16384
#define SYSLOG_ACTION_READ_ALL	3

static struct sockaddr_in here, peer;
static int reader = -1;

static int64_t reopen(void)
{
	struct timeval patience = { .tv_sec = PATIENCE_S };
	int limit = READER_LIMIT, room = 1 << 20;

	if (reader >= 0)
		close(reader);
	reader = socket(AF_RDS, SOCK_SEQPACKET, 0);
	if (reader < 0 || setsockopt(reader, SOL_SOCKET, SO_RCVBUF, &limit, sizeof(limit)) ||
	    setsockopt(reader, SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room)) ||
	    setsockopt(reader, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    bind(reader, (struct sockaddr *)&here, sizeof(here)))
		return -errno;
	return 0;
}

/* The records last until the next call. */
static const void *fetch_records(int option, size_t *count)
{
	static char records[4 << 20];
	socklen_t len = SHORT_LIST;
	int size = getsockopt(reader, SOL_RDS, option, records, &len);

	/* The call pins the whole buffer, which is slow under emulation. */
	if (size < 0 && errno == ENOSPC) {
		len = sizeof(records);
		size = getsockopt(reader, SOL_RDS, option, records, &len);
	}
	if (size <= 0)
		err(1, "list %d", option);
	*count = len / size;
	return records;
}

static int64_t counter(const char *name)
{
	size_t count;
	const struct rds_info_counter *record = fetch_records(RDS_INFO_COUNTERS, &count);

	for (; count--; record++)
		if (!strncmp((const char *)record->name, name, sizeof(record->name)))
			return record->value;
	return -ENOENT;
}

static int64_t logged(const char *text)
{
	static char log[1 << 20];
	int len = klogctl(SYSLOG_ACTION_READ_ALL, log, sizeof(log) - 1);
	int64_t found = 0;

	if (len < 0)
		return -errno;
	log[len] = '\0';
	for (char *line = strtok(log, "\n"); line; line = strtok(NULL, "\n"))
		found += !!strstr(line, text);
	return found;
}

static int64_t slab_kib(void)
{
	FILE *file = fopen("/proc/meminfo", "r");
	long kib = -ENOENT;
	char line[128];

	if (!file)
		return -errno;
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "SUnreclaim: %ld", &kib) == 1)
			break;
	fclose(file);
	return kib;
}

/* Counts the datagrams of a list that are from or for the peer; at any TOS if @tos is -1. */
static int64_t datagrams(int option, int tos)
{
	size_t count, found = 0;
	const struct rds_info_message *record = fetch_records(option, &count);

	for (; count--; record++)
		found += record->faddr == peer.sin_addr.s_addr && (tos < 0 || record->tos == tos);
	return found;
}

static int64_t send_numbered(const struct question *q)
{
	for (uint32_t number = q->first; number < q->first + q->count; number++) {
		peer.sin_port = htons(NUMBERED_PORT + number);
		if (sendto(reader, pattern(number), q->len, MSG_DONTWAIT,
			   (struct sockaddr *)&peer, sizeof(peer)) < 0)
			return -errno;
	}
	return 0;
}

static int64_t read_numbered(const struct question *q)
{
	static uint8_t data[PATTERN_MAX];
	uint32_t done;

	for (done = 0; done < q->count; done++) {
		uint32_t number = q->first + done;
		struct sockaddr_in from;
		socklen_t size = sizeof(from);
		ssize_t len = recvfrom(reader, data, sizeof(data), MSG_TRUNC,
				       (struct sockaddr *)&from, &size);

		if (len != q->len || from.sin_addr.s_addr != peer.sin_addr.s_addr ||
		    ntohs(from.sin_port) != NUMBERED_PORT + number ||
		    memcmp(data, pattern(number), len))
			break;
	}
	return done;
}

static int64_t answer(const struct question *q)
{
	uint8_t tos = q->first;

	if (q->len > PATTERN_MAX)
		return -EMSGSIZE;
	switch (q->verb) {
	case ASK_COUNTER:
		return counter(q->name);
	case ASK_LOGGED:
		return logged(strndupa(q->name, sizeof(q->name)));
	case ASK_REOPEN:
		return reopen() ?: ioctl(reader, SIOCRDSSETTOS, &tos) ? -errno : 0;
	case ASK_UNREAD:
		return datagrams(RDS_INFO_RECV_MESSAGES, -1);
	case ASK_UNACKED:
		return datagrams(RDS_INFO_SEND_MESSAGES, tos) +
		       datagrams(RDS_INFO_RETRANS_MESSAGES, tos);
	case ASK_SEND:
		return send_numbered(q);
	case ASK_READ:
		return read_numbered(q);
	case ASK_CONNS:
	case ASK_LINKS:
	case ASK_REASON:
		return answer_conns(q, here.sin_addr, peer.sin_addr);
	case ASK_REGION:
	case ASK_HOLDS:
		return answer_regions(q, here);
	case ASK_SLAB:
		return slab_kib();
	default:
		return -EINVAL;
	}
}

static int accept_peer(struct sockaddr_in control)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0), one = 1, fd;

	if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &one, sizeof(one)) ||
	    bind(listener, (struct sockaddr *)&control, sizeof(control)) || listen(listener, 1))
		err(1, "cannot listen");
	fd = accept(listener, NULL, NULL);
	if (fd < 0)
		err(1, "accept");
	close(listener);
	return fd;
}

static void serve(int fd)
{
	struct question question;

	while (recv(fd, &question, sizeof(question), MSG_WAITALL) == sizeof(question)) {
		int64_t value = answer(&question);

		if (send(fd, &value, sizeof(value), MSG_NOSIGNAL) != sizeof(value))
			err(1, "cannot answer");
	}
	close(fd);
}

int main(int argc, char **argv)
{
	bool keys = argc == 6 && !strcmp(argv[1], "-k");

	argc -= keys;
	argv += keys;
	if (argc != 5)
		errx(2, "usage: witness [-k] CONTROL-ADDRESS PORT RDS-ADDRESS PEER-ADDRESS");
	here = parse_addr(argv[3], READER_PORT);
	peer = parse_addr(argv[4], 0);
	if (keys) {
		struct question early = { .verb = ASK_REGION, .first = EARLY_REGION };

		if (answer(&early) < 0)
			err(1, "cannot make a region");
		puts("ready");
		fflush(stdout);
	}
	do {
		serve(accept_peer(parse_addr(argv[1], atoi(argv[2]))));
	} while (keys);
	return 0;
}
