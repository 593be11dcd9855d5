// SPDX-License-Identifier: GPL-2.0
/* The ioctls that any socket may have. */
#include <fcntl.h>
#include <net/if.h>

#include "udp.h"

struct request {
	const char *name;
	unsigned long number;
};

#define REQUEST(number) (&(struct request){ #number, number })

/* Before a datagram has come, while two wait, and when one has been read. */
static void around_datagrams(const struct request *request, bool has_value)
{
	struct pair pair = side_pair();

	for (int step = 0; step < 3; step++) {
		int value[4] = {};

		if (step == 1) {
			side_queue(&pair, 10);
			side_queue(&pair, 20);
		} else if (step == 2) {
			EXPECT_EQ(call_recv(pair.rx.fd, NULL), 10);
		}
		see_status(ioctl(pair.rx.fd, request->number, value));
		if (has_value)
			see("%d", *value);
	}
}

static void number(const void *request)
{
	around_datagrams(request, true);
}

static void stamp(const void *request)
{
	around_datagrams(request, false);
}

static void unsent_bytes(const void *arg __unused)
{
	struct scene scene = open_scene(true);
	int bytes;

	EXPECT_OK(ioctl(scene.fd, SIOCOUTQ, &bytes));
	see("%s", bytes == LIMIT ? "payload" : bytes > LIMIT ? "memory" : "less");
}

static void file_flag(const void *arg)
{
	const struct request *request = arg;
	int fd = side_socket();

	for (int on = 1; on >= 0; on--) {
		see_status(ioctl(fd, request->number, &on));
		see("%#x %#x", fcntl(fd, F_GETFL), fcntl(fd, F_GETFD));
	}
}

static void owner(const void *arg)
{
	const struct request *request = arg;
	int fd = side_socket(), pid = getpid();

	see_status(ioctl(fd, request->number, &pid));
	see_result(fcntl(fd, F_GETOWN));
}

static void interface(const void *arg)
{
	struct ifreq loopback = { .ifr_name = "lo" };
	const struct request *request = arg;

	see_status(ioctl(side_socket(), request->number, &loopback));
	see("%d", loopback.ifr_ifindex);
}

static void interfaces(const void *arg __unused)
{
	see_status(ioctl(side_socket(), SIOCGIFCONF, &(struct ifconf){}));
}

static void namespace(const void *arg __unused)
{
	see_status(close_later(ioctl(side_socket(), SIOCGSKNS)));
}

static void compare_request(void (*script)(const void *arg), const struct request *request)
{
	compare(request->name, script, request);
}

void compare_ioctls(void)
{
	compare_request(number, REQUEST(FIONREAD));
	compare_request(number, REQUEST(SIOCATMARK));
	compare_request(number, REQUEST(SIOCOUTQNSD));
	compare_request(number, REQUEST(FIOGETOWN));
	compare_request(number, REQUEST(SIOCGPGRP));
	compare_request(number, REQUEST(TCGETS));
	compare_request(stamp, REQUEST(SIOCGSTAMP));
	compare_request(stamp, REQUEST(SIOCGSTAMPNS));
	compare_request(file_flag, REQUEST(FIONBIO));
	compare_request(file_flag, REQUEST(FIOASYNC));
	compare_request(file_flag, REQUEST(FIOCLEX));
	compare_request(owner, REQUEST(FIOSETOWN));
	compare_request(owner, REQUEST(SIOCSPGRP));
	compare_request(interface, REQUEST(SIOCGIFINDEX));
	compare_request(interface, REQUEST(SIOCGIFMTU));
	compare_request(interface, REQUEST(SIOCGIFFLAGS));
	compare_request(interface, REQUEST(SIOCGIFADDR));
	compare("SIOCOUTQ", unsent_bytes, NULL);
	compare("SIOCGIFCONF", interfaces, NULL);
	compare("SIOCGSKNS", namespace, NULL);
}
