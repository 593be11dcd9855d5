// SPDX-License-Identifier: GPL-2.0
/*
 * Numbered datagrams to an echo, and the longest wait for one. A script gives orders on
 * standard input, a line each, so that it knows which of its faults a gap belongs to.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "drive.h"

#define EVENTS		64
/* A send that was refused is tried again so soon. */
#define RETRY_NS	(2 * NSEC_PER_MSEC)

enum mode { IDLE, BUSY, DEAF };

static struct {
	struct flow *flows;
	u32 count;
	int epoll;
	enum mode mode;
	/* The script waits for a gap, or for the end. */
	bool asked;
	bool ending;
	u64 gap;
	/* The echoes since the mode was set, and when that was. */
	u64 echoes;
	u64 began;
	void *data;
} pulse;

static bool flow_wants_to_send(const struct flow *flow)
{
	return flow->sent - flow->echoed < opt.depth &&
	       (pulse.mode != IDLE || flow->sent < flow->goal);
}

/* Return: when the flow next needs attention. */
static u64 flow_send(struct flow *flow, u64 now)
{
	while (flow_wants_to_send(flow)) {
		if (now < flow->send_at && flow->sent >= flow->goal)
			return flow->send_at;
		/* The wait begins with the wish to send, since a refusal is part of the gap. */
		flow->waits_since = flow->waits_since ?: now;
		payload_fill(pulse.data, opt.size, flow - pulse.flows, flow->sent);
		if (sendto(flow->fd, pulse.data, opt.size, MSG_DONTWAIT,
			   (struct sockaddr *)&flow->to, flow->to_len) < 0) {
			if (errno != EAGAIN && errno != ENOBUFS && errno != ENOMEM)
				fail("flow %td: send: %m", flow - pulse.flows);
			return now + RETRY_NS;
		}
		flow->sent++;
		flow->send_at = now + opt.delay;
	}
	return NEVER;
}

static void flow_receive(struct flow *flow)
{
	ssize_t len;

	while ((len = recv(flow->fd, pulse.data, opt.size, MSG_DONTWAIT | MSG_TRUNC)) >= 0) {
		u64 now = now_ns();

		if (flow->echoed == flow->sent)
			fail("flow %td: more echoes than datagrams", flow - pulse.flows);
		payload_check(pulse.data, len, opt.size, flow - pulse.flows, flow->echoed++);
		pulse.echoes++;
		pulse.gap = max_u64(pulse.gap, now - flow->waits_since);
		flow->waits_since = flow->echoed < flow->sent ? now : 0;
	}
	if (errno != EAGAIN)
		fail("flow %td: receive: %m", flow - pulse.flows);
}

/* Only the echo of a datagram that is sent from now on shows that a fault has been overcome. */
static void ask(void)
{
	for (u32 i = 0; i < pulse.count; i++)
		pulse.flows[i].goal = pulse.flows[i].sent + 1;
	pulse.asked = true;
}

static void set_mode(enum mode mode)
{
	u64 now = now_ns();

	for (u32 i = 0; i < pulse.count; i++)
		if (pulse.flows[i].waits_since)
			pulse.flows[i].waits_since = now;
	pulse.mode = mode;
	pulse.began = now;
	pulse.echoes = 0;
	pulse.gap = 0;
}

static void take_order(void)
{
	char line[16];

	if (!fgets(line, sizeof(line), stdin) || !strcmp(line, "end\n")) {
		set_mode(IDLE);
		pulse.ending = true;
		ask();
	} else if (!strcmp(line, "gap\n")) {
		/* The time for which nothing was read is no gap. */
		if (pulse.mode == DEAF)
			set_mode(BUSY);
		ask();
	} else if (!strcmp(line, "rate\n")) {
		printf("rate %.0f bytes/s\n",
		       1e9 * pulse.echoes * opt.size / (now_ns() - pulse.began));
	} else if (!strcmp(line, "busy\n")) {
		set_mode(BUSY);
	} else if (!strcmp(line, "idle\n")) {
		set_mode(IDLE);
	} else if (!strcmp(line, "deaf\n")) {
		set_mode(DEAF);
	} else {
		line[strcspn(line, "\n")] = '\0';
		die_usage("'%s' is not busy, idle, deaf, gap, rate or end", line);
	}
}

static bool goals_reached(void)
{
	for (u32 i = 0; i < pulse.count; i++)
		if (pulse.flows[i].echoed < pulse.flows[i].goal)
			return false;
	return true;
}

/* Return: when a flow next needs attention. */
static u64 send_all(void)
{
	u64 next = NEVER;

	for (u32 i = 0; i < pulse.count; i++) {
		struct flow *flow = &pulse.flows[i];
		u64 now = now_ns();

		next = min_u64(next, flow_send(flow, now));
		if (!flow->waits_since || pulse.mode == DEAF)
			continue;
		if (now - flow->waits_since > opt.patience)
			fail("flow %u: no echo of number %llu", i, flow->echoed);
		next = min_u64(next, flow->waits_since + opt.patience);
	}
	return next;
}

static void await_events(u64 deadline)
{
	struct pollfd fds[] = {
		{ .fd = pulse.asked ? -1 : STDIN_FILENO, .events = POLLIN },
		{ .fd = pulse.mode == DEAF ? -1 : pulse.epoll, .events = POLLIN },
	};
	struct epoll_event events[EVENTS];

	poll_until(fds, ARRAY_SIZE(fds), deadline);
	if (fds[1].revents)
		for (int i = epoll_wait(pulse.epoll, events, EVENTS, 0); i > 0; i--)
			flow_receive(events[i - 1].data.ptr);
	if (fds[0].revents)
		take_order();
}

void pulse_flows(struct flow *flows, u32 count)
{
	u64 total = 0;

	pulse.flows = flows;
	pulse.count = count;
	pulse.data = xcalloc(1, opt.size + sizeof(u32));
	pulse.epoll = epoll_create1(0);
	if (pulse.epoll < 0)
		die_errno("epoll_create1");
	for (u32 i = 0; i < count; i++) {
		struct epoll_event event = { .events = EPOLLIN, .data.ptr = &flows[i] };

		if (epoll_ctl(pulse.epoll, EPOLL_CTL_ADD, flows[i].fd, &event))
			die_errno("epoll_ctl");
	}
	/* A buffer would hide orders from poll(). */
	setvbuf(stdin, NULL, _IONBF, 0);
	set_mode(IDLE);
	puts("ready");

	for (;;) {
		await_events(send_all());
		if (!pulse.asked || !goals_reached())
			continue;
		if (pulse.ending)
			break;
		printf("gap %llu us\n", pulse.gap / NSEC_PER_USEC);
		pulse.asked = false;
		pulse.gap = 0;
	}
	for (u32 i = 0; i < count; i++)
		total += flows[i].echoed;
	printf("echoed %llu\n", total);
}

/* A socket has the port and the TOS of its echo, so both directions share a lane. */
void run_pulse(void)
{
	u32 count = opt.tos_count * opt.ports;
	struct flow *flows = xcalloc(count, sizeof(*flows));

	if (opt.port + (u64)count > 65536)
		die_usage("%u sockets do not fit above port %u", count, opt.port);
	allow_sockets(count);
	for (u32 i = 0; i < count; i++) {
		union addr here = host_at(&opt.here, 0, opt.port + i);
		union addr to = host_at(&opt.there, 0, opt.port + i);

		flows[i].fd = open_bound(&here, i % opt.tos_count);
		flows[i].to_len = addr_len(&to);
		memcpy(&flows[i].to, &to, flows[i].to_len);
	}
	pulse_flows(flows, count);
}
