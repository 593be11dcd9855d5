// SPDX-License-Identifier: GPL-2.0
/*
 * usage: rdsx-calls regions COUNT HERE THERE
 *        rdsx-calls flap COUNT HERE THERE NETDEV
 *
 * Times calls that must not wait for the rest of the host. THERE answers pings.
 *
 *   regions  COUNT times, makes an MR of 1 MiB, has the device register it, and frees it;
 *            prints the time of the slowest round
 *   flap     for each of RDS_GET_MR, bind and a reconnect: COUNT times, takes NETDEV down and
 *            up, and makes the call at once; prints the mean time of the call, and the CPU
 *            time of a whole round
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/args.h"
#include "lib/rds.h"
#include "lib/snapshot.h"

#define PAGE		4096
#define REGION		(1 << 20)
#define PATIENCE	(60 * NSEC_PER_SEC)
/* The time between two flaps, in which the kernel finishes the work of the first. */
#define FLAP_GAP_US	20000

static char memory[REGION] __attribute__((aligned(PAGE)));
static union addr here, there;
static int fd;

static void ping(const struct rds_get_mr_args *map)
{
	struct msghdr msg = { .msg_name = &there, .msg_namelen = addr_len(&there) };
	struct pollfd pong = { .fd = fd, .events = POLLIN };
	struct rds_cmsg control;

	if (map) {
		msg.msg_control = &control;
		msg.msg_controllen = rds_put_cmsg(&control, RDS_CMSG_RDMA_MAP, map, sizeof(*map));
	}
	if (sendmsg(fd, &msg, 0))
		fail("send: %m");
	if (poll_until(&pong, 1, now_ns() + PATIENCE) != 1 || recv(fd, NULL, 0, 0))
		fail("%s does not answer", addr_str(&there));
}

/* The device registers an MR only once a datagram names it, which @send brings about. */
static void make_and_free_mr(size_t bytes, bool send)
{
	struct rds_free_mr_args made = {};
	struct rds_get_mr_args map = {
		.vec = { (uintptr_t)memory, bytes },
		.cookie_addr = (uintptr_t)&made.cookie,
	};

	if (send)
		ping(&map);
	else if (setsockopt(fd, SOL_RDS, RDS_GET_MR, &map, sizeof(map)))
		fail("RDS_GET_MR: %m");
	if (setsockopt(fd, SOL_RDS, RDS_FREE_MR, &made, sizeof(made)))
		fail("RDS_FREE_MR: %m");
}

static void time_regions(u32 count)
{
	u64 slowest = 0;

	while (count--) {
		u64 start = now_ns();

		make_and_free_mr(REGION, true);
		slowest = max_u64(slowest, now_ns() - start);
	}
	printf("%llu\n", slowest / NSEC_PER_MSEC);
}

static void call_get_mr(void)
{
	make_and_free_mr(PAGE, false);
}

static void call_bind(void)
{
	close(rds_open_bound(&here));
}

static void call_reconnect(void)
{
	struct {
		u8 tos;
		struct in_addr local, remote;
	} reset = { .local = here.v4.sin_addr, .remote = there.v4.sin_addr };

	if (setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &reset, sizeof(reset)))
		die_errno("reset the connection");
	ping(NULL);
}

static void flap(const char *netdev)
{
	int inet = socket(AF_INET, SOCK_DGRAM, 0);
	struct ifreq request = {};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", netdev);
	if (inet < 0 || ioctl(inet, SIOCGIFFLAGS, &request))
		die_errno(netdev);
	for (int i = 0; i < 2; i++) {
		request.ifr_flags ^= IFF_UP;
		if (ioctl(inet, SIOCSIFFLAGS, &request))
			die_errno(netdev);
	}
	close(inet);
}

static void time_call(const char *name, void (*call)(void), u32 count, const char *netdev)
{
	struct snapshot before = take_snapshot(false), after;
	u64 in_calls = 0, all;

	for (u32 i = 0; i < count; i++) {
		u64 start;

		flap(netdev);
		start = now_ns();
		call();
		in_calls += now_ns() - start;
		usleep(FLAP_GAP_US);
	}
	after = take_snapshot(false);
	all = (after.time - before.time) * sysconf(_SC_NPROCESSORS_ONLN);
	printf("%s %llu %llu\n", name, in_calls / count,
	       (all - min_u64(all, after.idle - before.idle)) / count);
}

int main(int argc, char **argv)
{
	bool flaps = argc == 6 && !strcmp(argv[1], "flap");
	u32 count;

	if (!flaps && (argc != 5 || strcmp(argv[1], "regions")))
		die(STATUS_USAGE, "expected regions COUNT HERE THERE, or flap with a NETDEV too");
	count = arg_uint("COUNT", argv[2], 1, ~0U);
	here = addr_resolve("HERE", argv[3], AF_INET);
	there = addr_resolve("THERE", argv[4], AF_INET);
	fd = rds_open_bound(&here);
	set_blocking(fd);
	ping(NULL);

	if (flaps) {
		time_call("get_mr", call_get_mr, count, argv[5]);
		time_call("bind", call_bind, count, argv[5]);
		time_call("reconnect", call_reconnect, count, argv[5]);
	} else {
		time_regions(count);
	}
	return flush_output(STATUS_OK);
}
