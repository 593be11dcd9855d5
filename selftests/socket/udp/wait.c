// SPDX-License-Identifier: GPL-2.0
/* The ways to wait. Each script serves for reading and for writing. */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "udp.h"

#define THREADS 4
#define BRIEF_MS 10
/* POLLWRBAND has a script of its own. */
#define ALL_EVENTS (READABLE | WRITABLE | POLLPRI | POLLRDBAND | POLLRDHUP)

struct way {
	const char *name;
	void (*script)(struct scene *scene, int flags);
	int flags;
};

static bool writing;

static int awaited_event(void)
{
	return writing ? POLLOUT : POLLIN;
}

static int timeout_option(void)
{
	return writing ? SO_SNDTIMEO : SO_RCVTIMEO;
}

static long call_transfer(int fd, void *arg __unused)
{
	return writing ? call_send(fd, NULL) : call_recv(fd, NULL);
}

static long call_poll(int fd, void *arg __unused)
{
	return poll_for(fd, awaited_event(), -1);
}

/* Return: a bit for each set that has the socket. With a @timeout it asks for all three. */
static long call_select(int fd, void *timeout)
{
	fd_set sets[3] = {};

	for (int i = 0; i < 3; i++)
		if (timeout || i == writing)
			FD_SET(fd, &sets[i]);
	EXPECT_OK(select(fd + 1, &sets[0], &sets[1], &sets[2], timeout));
	return FD_ISSET(fd, &sets[0]) | FD_ISSET(fd, &sets[1]) << 1 | FD_ISSET(fd, &sets[2]) << 2;
}

static int epoll_events(int epoll, int ms)
{
	struct epoll_event event = {};

	EXPECT_OK(epoll_wait(epoll, &event, 1, ms));
	return event.events;
}

static long call_epoll(int epoll, void *arg __unused)
{
	return epoll_events(epoll, -1);
}

static void watch_with(int epoll, int operation, int fd, int mode)
{
	struct epoll_event event = { .events = awaited_event() | mode };

	EXPECT_OK(epoll_ctl(epoll, operation, fd, &event));
}

static int new_epoll(int fd, int mode)
{
	int epoll = close_later(EXPECT_OK(epoll_create1(0)));

	watch_with(epoll, EPOLL_CTL_ADD, fd, mode);
	return epoll;
}

static void see_wakeup(struct scene *scene, struct waiter *waiter)
{
	see_waiter(waiter);
	make_ready(scene);
	see_waiter(waiter);
}

static void blocking(struct scene *scene, int timeout_ms)
{
	set_timeout(scene->fd, timeout_option(), timeout_ms);
	see_wakeup(scene, start_waiter(call_transfer, scene->fd, NULL));
}

static void nonblocking(struct scene *scene, int flags __unused)
{
	set_nonblocking(scene->fd);
	see_result(call_transfer(scene->fd, NULL));
	make_ready(scene);
	see_result(call_transfer(scene->fd, NULL));
}

static void with_poll(struct scene *scene, int flags __unused)
{
	see("%#x", poll_for(scene->fd, ALL_EVENTS, 0));
	see_wakeup(scene, start_waiter(call_poll, scene->fd, NULL));
	see("%#x", poll_for(scene->fd, ALL_EVENTS, 0));
	see("%#x", poll_for(scene->fd, ALL_EVENTS, 0));
	make_blocked(scene);
	see("%#x", poll_for(scene->fd, ALL_EVENTS, 0));
}

static void with_select(struct scene *scene, int flags __unused)
{
	see_result(call_select(scene->fd, &(struct timeval){}));
	see_wakeup(scene, start_waiter(call_select, scene->fd, NULL));
	see_result(call_select(scene->fd, &(struct timeval){}));
	make_blocked(scene);
	see_result(call_select(scene->fd, &(struct timeval){}));
}

static void with_epoll(struct scene *scene, int mode)
{
	int epoll = new_epoll(scene->fd, mode);

	see_wakeup(scene, start_waiter(call_epoll, epoll, NULL));
	see("%#x", epoll_events(epoll, 0));

	/* A second datagram is an edge even if the first is unread. */
	if (writing)
		make_blocked(scene);
	make_ready(scene);
	see("%#x", epoll_events(epoll, 0));
	see("%#x", epoll_events(epoll, 0));

	watch_with(epoll, EPOLL_CTL_MOD, scene->fd, mode);
	see("%#x", epoll_events(epoll, 0));
	see("%#x", epoll_events(new_epoll(scene->fd, mode), 0));
	make_blocked(scene);
	watch_with(epoll, EPOLL_CTL_MOD, scene->fd, mode);
	see("%#x", epoll_events(epoll, 0));
}

static void see_crowd(struct scene *scene, struct waiter **waiters)
{
	count_woken(waiters, THREADS);
	make_ready(scene);
	see("%d woken", count_woken(waiters, THREADS));
	see("%d returned", count_returned(waiters, THREADS));
}

static void several_epolls(struct scene *scene, int mode)
{
	struct waiter *waiters[THREADS];

	for (int i = 0; i < THREADS; i++)
		waiters[i] = start_waiter(call_epoll, new_epoll(scene->fd, mode), NULL);
	see_crowd(scene, waiters);
}

static void several_threads(struct scene *scene, int flags __unused)
{
	struct waiter *waiters[THREADS];

	for (int i = 0; i < THREADS; i++)
		waiters[i] = start_waiter(call_transfer, scene->fd, NULL);
	see_crowd(scene, waiters);
}

/* The datagram is for the thread that reads, and the room for the one that writes. */
static void reader_beside_writer(struct scene *scene, int flags __unused)
{
	struct scene reading = { .pair = { scene->pair.rx, scene->pair.tx }, .fd = scene->fd };
	struct waiter *writer = start_waiter(call_send, scene->fd, NULL);
	struct waiter *reader = start_waiter(call_recv, scene->fd, NULL);

	see_wakeup(&reading, reader);
	reader = start_waiter(call_recv, scene->fd, NULL);
	see_wakeup(scene, writer);
	see_waiter(reader);
}

static void see_io_signal(void)
{
	siginfo_t info;

	if (take_io_signal(&info, 0))
		see("code %d", info.si_code);
	else
		see("no signal");
}

static void with_sigio(struct scene *scene, int flags __unused)
{
	ask_for_io_signal(scene->fd);
	for (int round = 0; round < 2; round++) {
		see_io_signal();
		/* Only an EAGAIN with O_ASYNC set earns a writer its signal. */
		if (writing)
			EXPECT_ERRNO(try_send(scene->fd, scene->dead, 1, MSG_DONTWAIT), EAGAIN);
		make_ready(scene);
		see_io_signal();
		see_io_signal();
		make_blocked(scene);
	}
}

static void signal_without_timeout(struct scene *scene, int flags)
{
	struct waiter *waiter = start_waiter(call_transfer, scene->fd, NULL);

	interrupt(waiter, flags);
	see_wakeup(scene, waiter);
}

static void signal_with_timeout(struct scene *scene, int flags)
{
	set_timeout(scene->fd, timeout_option(), PATIENCE_MS);
	signal_without_timeout(scene, flags);
}

static void expiry(struct scene *scene, int flags __unused)
{
	set_timeout(scene->fd, timeout_option(), BRIEF_MS);
	see_result(call_transfer(scene->fd, NULL));
}

static void after_expiry(struct scene *scene, int flags __unused)
{
	set_timeout(scene->fd, timeout_option(), BRIEF_MS);
	EXPECT(call_transfer(scene->fd, NULL) < 0);
	see("%#x", poll_for(scene->fd, ALL_EVENTS, 0));
	see_result(get_int(scene->fd, SOL_SOCKET, SO_ERROR));
	make_ready(scene);
	see_result(call_transfer(scene->fd, NULL));
}

static void negative_timeout(struct scene *scene, int flags __unused)
{
	set_timeout(scene->fd, timeout_option(), -1000);
	see_result(call_transfer(scene->fd, NULL));
}

static void closed_meanwhile(struct scene *scene, int flags __unused)
{
	int copy = EXPECT_OK(dup(scene->fd));
	struct waiter *waiter = start_waiter(call_transfer, copy, NULL);

	close(copy);
	see_wakeup(scene, waiter);
}

static void larger_buffer(struct scene *scene, int flags __unused)
{
	struct waiter *sender = start_waiter(call_transfer, scene->fd, NULL);
	struct waiter *poller = start_waiter(call_poll, scene->fd, NULL);

	set_send_limit(scene->fd, 16 * LIMIT);
	see_waiter(sender);
	see_waiter(poller);
}

static const struct way ways[] = {
	{ "a blocking call", blocking, 0 },
	{ "a blocking call with a timeout", blocking, PATIENCE_MS },
	{ "O_NONBLOCK", nonblocking, 0 },
	{ "poll", with_poll, 0 },
	{ "select", with_select, 0 },
	{ "epoll", with_epoll, 0 },
	{ "EPOLLET", with_epoll, EPOLLET },
	{ "EPOLLONESHOT", with_epoll, EPOLLONESHOT },
	{ "several epolls", several_epolls, 0 },
	{ "EPOLLEXCLUSIVE", several_epolls, EPOLLEXCLUSIVE },
	{ "several threads", several_threads, 0 },
	{ "SIGIO", with_sigio, 0 },
	{ "a signal", signal_without_timeout, 0 },
	{ "SA_RESTART", signal_without_timeout, SA_RESTART },
	{ "a signal and a timeout", signal_with_timeout, 0 },
	{ "SA_RESTART and a timeout", signal_with_timeout, SA_RESTART },
	{ "an expired timeout behind it", after_expiry, 0 },
	{ "a negative timeout", negative_timeout, 0 },
	{ "a descriptor that is closed", closed_meanwhile, 0 },
};

static void run_way(const void *arg)
{
	struct scene scene = open_scene(writing);
	const struct way *way = arg;

	way->script(&scene, way->flags);
}

static void compare_ways(const char *direction)
{
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		char subject[64];

		snprintf(subject, sizeof(subject), "%s with %s", direction, ways[i].name);
		compare(subject, run_way, &ways[i]);
	}
}

void compare_reading(void)
{
	writing = false;
	compare_ways("reading");
	compare("expiry of SO_RCVTIMEO", run_way, &(struct way){ .script = expiry });
}

void compare_writing(void)
{
	writing = true;
	compare_ways("writing");
	compare("expiry of SO_SNDTIMEO", run_way, &(struct way){ .script = expiry });
	compare("a reader beside a writer", run_way,
		&(struct way){ .script = reader_beside_writer });
	compare("raising SO_SNDBUF", run_way, &(struct way){ .script = larger_buffer });
}
