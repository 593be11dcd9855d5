// SPDX-License-Identifier: GPL-2.0
/*
 * rdsx-ping: send datagrams to port 0 and time the kernel's answers.
 *
 * An answer is empty, so only the port it comes to can tell which ping it is
 * for. Each ping therefore has a socket of its own, and ports are taken in
 * rotation so that a late answer finds its port closed. Closing the socket
 * also withdraws a ping that has timed out.
 */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "ping.h"

#define PENDING_MAX	64
#define PORT_FIRST	32768
#define PORT_COUNT	32768
/* A ping that has waited so long has its connection looked at, and again at twice its age. */
#define FIRST_LOOK	(200 * NSEC_PER_MSEC)

struct ping {
	int fd;
	u64 seq;
	u64 sent_at;
	u64 look_at;
};

/* Oldest first. */
static struct ping pending[PENDING_MAX];
static unsigned int nr_pending;
static unsigned int next_port;

static int open_socket(void)
{
	int fd = rds_open();
	unsigned int tries;

	for (tries = 0; tries < PORT_COUNT; tries++) {
		u16 port = PORT_FIRST + next_port++ % PORT_COUNT;
		union addr addr = addr_with_port(&opts.source, port);

		if (!rds_bind(fd, &addr))
			continue;
		rds_set_tos(fd, opts.tos);
		rds_withdraw_on_close(fd);
		if (opts.size > rds_get_buffer(fd, SO_SNDBUF))
			rds_need_buffer(fd, SO_SNDBUF, opts.size);
		return fd;
	}
	die_setup("port_in_use", "no port is free on %s", addr_str(&opts.source));
}

static void send_ping(u64 seq)
{
	static char payload[RDS_DATAGRAM_MAX];
	struct ping *ping = &pending[nr_pending++];

	ping->fd = open_socket();
	if (seq == 1)
		report_start();
	ping->seq = seq;
	ping->sent_at = now_ns();
	ping->look_at = ping->sent_at + FIRST_LOOK;
	if (sendto(ping->fd, payload, opts.size, 0, &opts.dest.sa, addr_len(&opts.dest)) < 0)
		die_errno("cannot send");
	report_sent();
}

/* Anybody may send to our port, and poll() may wake us with nothing to read. */
static bool read_answer(int fd)
{
	for (;;) {
		union addr from = {};
		socklen_t len = sizeof(from);

		if (recvfrom(fd, NULL, 0, 0, &from.sa, &len) < 0)
			break;
		if (addr_same_host(&from, &opts.dest) && !addr_port(&from))
			return true;
	}
	if (errno != EAGAIN)
		die_errno("cannot receive");
	return false;
}

/* Return whether @ping is over. */
static bool settle(const struct ping *ping, bool readable, u64 now)
{
	if (readable && read_answer(ping->fd))
		report_reply(ping->seq, ping->fd, now - ping->sent_at);
	else if (now - ping->sent_at >= opts.timeout)
		report_timeout(ping->seq, ping->fd);
	else
		return false;
	close(ping->fd);
	return true;
}

/* Return whether @ping can never be answered. */
static bool is_hopeless(struct ping *ping, u64 now)
{
	if (now < ping->look_at)
		return false;
	ping->look_at = now + (now - ping->sent_at);
	if (!is_behind_nat(ping->fd))
		return false;
	report_timeout(ping->seq, ping->fd);
	return true;
}

/* Wait for an answer, a timeout or @deadline. Return false on a signal, or if it is no use. */
static bool await(int signals, u64 deadline)
{
	struct pollfd fds[1 + PENDING_MAX] = { { .fd = signals, .events = POLLIN } };
	unsigned int i, kept = 0;
	u64 now;

	for (i = 0; i < nr_pending; i++)
		fds[1 + i] = (struct pollfd){ .fd = pending[i].fd, .events = POLLIN };
	if (nr_pending)
		deadline = min_u64(min_u64(deadline, pending[0].look_at),
				   pending[0].sent_at + opts.timeout);
	poll_until(fds, 1 + nr_pending, deadline);

	now = now_ns();
	for (i = 0; i < nr_pending; i++)
		if (!settle(&pending[i], fds[1 + i].revents, now))
			pending[kept++] = pending[i];
	nr_pending = kept;
	return !fds[0].revents && !(nr_pending && is_hopeless(&pending[0], now));
}

static bool may_send(u64 sent)
{
	return sent < opts.count && nr_pending < PENDING_MAX;
}

int main(int argc, char **argv)
{
	u64 start, due, sent = 0;
	int signals;

	setlinebuf(stdout);
	options_parse(argc, argv);
	signals = stop_signals_open();
	start = now_ns();
	next_port = start / NSEC_PER_USEC;

	for (due = start; sent < opts.count || nr_pending;) {
		u64 now = now_ns();

		if (may_send(sent) && now >= due) {
			send_ping(++sent);
			due = now + opts.interval;
		}
		if (!await(signals, may_send(sent) ? due : NEVER))
			break;
	}
	return flush_output(report_summary(now_ns() - start, nr_pending ? pending[0].fd : -1));
}
