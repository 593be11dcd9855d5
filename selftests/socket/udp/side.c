// SPDX-License-Identifier: GPL-2.0
/*
 * What a script needs done in another way on each side. The UDP sockets are in
 * a private namespace, where a neighbour that never answers keeps datagrams
 * charged to their sender, as a dead peer does for RDS.
 */
#include <fcntl.h>
#include <net/if_arp.h>
#include <sched.h>
#include <signal.h>

#include "udp.h"

#define FDS_MAX 32
#define FIRST_NEIGHBOUR 10
#define RETRANS_TIME "/proc/sys/net/ipv4/neigh/" PRIVATE_NETDEV "/retrans_time_ms"

static struct side {
	struct config config;
	int namespace;
} sides[2];
static bool on_udp;
static int fds[FDS_MAX], nr_fds;

static struct side current_side(void)
{
	return (struct side){ config, EXPECT_OK(open("/proc/self/ns/net", O_RDONLY)) };
}

/* On one CPU, loopback keeps the order of UDP datagrams even if it defers them. */
static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(EXPECT_OK(sched_getcpu()), &cpus);
	EXPECT_OK(sched_setaffinity(0, sizeof(cpus), &cpus));
}

void prepare_sides(void)
{
	stay_on_this_cpu();
	block_io_signal();
	sides[false] = current_side();
	enter_private_network();
	set_sysctl(RETRANS_TIME, 10 * PATIENCE_MS);
	sides[true] = current_side();
}

void enter_side(bool udp)
{
	on_udp = udp;
	config = sides[udp].config;
	EXPECT_OK(setns(sides[udp].namespace, CLONE_NEWNET));
}

/* Cancelling leaves no orphans for the dead peer. It fails on all but bound RDS sockets. */
void leave_side(void)
{
	while (nr_fds) {
		int fd = fds[--nr_fds];

		setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, NULL, 0);
		close(fd);
	}
}

int close_later(int fd)
{
	EXPECT(nr_fds < FDS_MAX);
	fds[nr_fds++] = fd;
	return fd;
}

void close_by_script(int fd)
{
	for (int i = 0; i < nr_fds; i++)
		if (fds[i] == fd)
			fds[i] = -1;
}

static int open_side_socket(void)
{
	return on_udp ? EXPECT_OK(socket(AF_INET, SOCK_DGRAM, 0)) : new_socket();
}

int side_socket(void)
{
	return close_later(open_side_socket());
}

/* It has no timeouts, since they change what a signal does. */
struct endpoint side_endpoint(int fd, union address address)
{
	EXPECT_OK(try_bind(fd, address));
	return (struct endpoint){ fd, local_name(fd) };
}

struct pair side_pair(void)
{
	return (struct pair){
		side_endpoint(side_socket(), config.addr),
		side_endpoint(side_socket(), config.addr2),
	};
}

/*
 * Like settle(), but UDP's probe comes back by being sent to its own port. The
 * wait has no timeout, with which a completion of io_uring would interrupt it.
 */
void side_settle(struct pair *pair)
{
	struct endpoint probe = side_endpoint(open_side_socket(), with_port(pair->tx.name, 0));
	union address to = on_udp ? probe.name : with_port(pair->rx.name, 0);

	send_datagram(probe.fd, to, 0, 0);
	expect_datagram(probe.fd, to, 0, 0);
	close(probe.fd);
}

void side_queue(struct pair *pair, size_t length)
{
	send_datagram(pair->tx.fd, pair->rx.name, 1, length);
	side_settle(pair);
}

/* Afterwards the scene's call would block, and has just failed with EAGAIN. */
void make_blocked(struct scene *scene)
{
	static unsigned char neighbour = FIRST_NEIGHBOUR;

	if (!scene->writing) {
		while (call_recv(scene->fd, &(int){ MSG_DONTWAIT }) >= 0)
			;
		EXPECT_EQ(errno, EAGAIN);
		return;
	}
	scene->dead = with_port(config.dead, 7000);
	if (on_udp)
		((unsigned char *)&scene->dead.v4.sin_addr)[3] = neighbour++;
	EXPECT_EQ(try_send(scene->fd, scene->dead, LIMIT, MSG_DONTWAIT), LIMIT);
	EXPECT_ERRNO(try_send(scene->fd, scene->dead, 1, MSG_DONTWAIT), EAGAIN);
}

/* One datagram comes, or the one that filled the send buffer goes. */
void make_ready(struct scene *scene)
{
	struct arpreq answer = {
		.arp_pa = scene->dead.any,
		.arp_ha = { ARPHRD_ETHER, { 2 } },
		.arp_flags = ATF_COM,
		.arp_dev = PRIVATE_NETDEV,
	};

	if (!scene->writing)
		side_queue(&scene->pair, 1);
	else if (on_udp)
		EXPECT_OK(ioctl(scene->fd, SIOCSARP, &answer));
	else
		EXPECT_OK(setsockopt(scene->fd, SOL_RDS, RDS_CANCEL_SENT_TO, &scene->dead,
				     length_of(scene->dead)));
}

/* A reader with nothing to read, or a connected writer with no room. */
struct scene open_scene(bool writing)
{
	struct scene scene = { .pair = side_pair(), .writing = writing };

	scene.fd = writing ? scene.pair.tx.fd : scene.pair.rx.fd;
	if (writing) {
		/* UDP counts its overhead too, so there the smallest buffer takes one datagram. */
		set_send_limit(scene.fd, on_udp ? 0 : LIMIT);
		EXPECT_OK(try_connect(scene.fd, scene.pair.rx.name));
	}
	make_blocked(&scene);
	return scene;
}
