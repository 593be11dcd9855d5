// SPDX-License-Identifier: GPL-2.0
/*
 * Round trips beside bulk, with both ends on this host. The bulk goes from the first address
 * of HERE. One series of round trips starts from each address of HERE, so the first shares
 * the bulk's connection, and each of the others has its own.
 */
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "drive.h"
#include "lib/latency.h"

#define TRIP_SIZE	64
#define GAP_MAX_US	20000	/* Random gaps keep the trips out of step with the bulk. */
#define IDLE_US		1000000

struct series {
	pthread_t	thread;
	int		fd;
	u64		trips;
	u64		total_ns;
	u64		buckets[LATENCY_BUCKETS];
};

static union addr echo_addr, bulk_addr;
static atomic_bool ended;

static void *echo(void *arg)
{
	int fd = (intptr_t)arg;
	char data[TRIP_SIZE];

	for (;;) {
		union addr from;
		socklen_t size = sizeof(from);
		ssize_t len = recvfrom(fd, data, sizeof(data), 0, &from.sa, &size);

		if (len < 0)
			fail("receive: %m");
		send_to(fd, data, len, &from);
	}
	return NULL;
}

/* Return: the time that it took. */
static u64 round_trip(int fd, u64 number)
{
	u32 data[TRIP_SIZE / sizeof(u32)];
	u64 start = now_ns();
	ssize_t len;

	payload_fill(data, TRIP_SIZE, 0, number);
	send_to(fd, data, TRIP_SIZE, &echo_addr);
	len = recv(fd, data, TRIP_SIZE, MSG_TRUNC);
	if (len < 0)
		fail("echo %llu did not come: %m", number);
	payload_check(data, len, TRIP_SIZE, 0, number);
	return now_ns() - start;
}

static void *run_series(void *arg)
{
	struct series *series = arg;

	do {
		u64 nsec;

		usleep(random() % GAP_MAX_US);
		nsec = round_trip(series->fd, ++series->trips);
		series->total_ns += nsec;
		series->buckets[latency_bucket(nsec)]++;
	} while (!ended);
	return NULL;
}

static void *send_bulk(void *arg)
{
	union addr here = host_at(&opt.here, 0, 0);
	void *data = xcalloc(1, opt.size + 4);
	int fd = open_bound(&here, 0);

	for (u64 number = 0; number < opt.count; number++) {
		payload_fill(data, opt.size, (uintptr_t)arg, number);
		send_to(fd, data, opt.size, &bulk_addr);
	}
	return NULL;
}

static void move_bulk(void)
{
	u64 start, bits = 8 * opt.threads * opt.count * opt.size;
	int fd = open_bound(&bulk_addr, 0);

	/* With room for all, the port never congests, and only the link limits the bulk. */
	rds_need_buffer(fd, SO_RCVBUF, bits / 8);
	start = now_ns();
	for (uintptr_t i = 0; i < opt.threads; i++)
		start_thread(send_bulk, (void *)i);
	read_streams(fd);
	printf("bulk_mbit_per_s %.1f\n", 1e3 * bits / (now_ns() - start));
}

void run_beside(void)
{
	struct series *all = xcalloc(opt.here.count, sizeof(*all));

	bulk_addr = host_at(&opt.there, 0, opt.port);
	echo_addr = host_at(&opt.there, 0, opt.port + 1);
	start_thread(echo, (void *)(intptr_t)open_bound(&echo_addr, 0));
	for (u32 i = 0; i < opt.here.count; i++) {
		union addr here = host_at(&opt.here, i, 0);

		all[i].fd = open_bound(&here, 0);
		/* The first trip connects, and is not counted. */
		round_trip(all[i].fd, 0);
	}
	for (u32 i = 0; i < opt.here.count; i++)
		all[i].thread = start_thread(run_series, &all[i]);
	if (opt.size)
		move_bulk();
	else
		usleep(IDLE_US);
	ended = true;

	for (u32 i = 0; i < opt.here.count; i++) {
		pthread_join(all[i].thread, NULL);
		printf("trips.%u %llu\n", i, all[i].trips);
		printf("mean_us.%u %llu\n", i, all[i].total_ns / all[i].trips / NSEC_PER_USEC);
		printf("p50_us.%u %.0f\n", i, latency_usec(all[i].buckets, 0.5));
		printf("p99_us.%u %.0f\n", i, latency_usec(all[i].buckets, 0.99));
	}
}
