// SPDX-License-Identifier: GPL-2.0
/*
 * Measures the memory that queued datagrams hold, by the pages that the kernel has free, and
 * compares it with the bound in Documentation/guarantees.md. The host must be otherwise idle.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/rds.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "kselftest.h"

#define SERVER_PORT	4000
#define QUEUE_PORT	4001
#define DATAGRAM_MAX	(1 << 20)
#define COUNT_MAX	16384
/* The payload that is queued for each size. */
#define QUEUE_BYTES	(4 << 20)
/* What the kernel's other allocations, and a slab that is partly used, may add. */
#define NOISE_BYTES	(256 * 1024 + 8L * getpagesize())

static const char usage[] =
	"usage: rdsx-footprint unacked TRANSPORT HERE DEAD-PEER SIZE...\n"
	"       rdsx-footprint unread TRANSPORT HERE SERVER SIZE...\n"
	"       rdsx-footprint serve TRANSPORT HERE\n"
	"       rdsx-footprint kernel";

/* A client asks the server for datagrams. The server returns the request after the last. */
struct request {
	unsigned int size;
	unsigned int count;
};

static char payload[DATAGRAM_MAX + COUNT_MAX], received[DATAGRAM_MAX];
static struct sockaddr_in here, there;
static long total_held, total_payload;
static int transport;

/* Return: the memory that is neither free, nor in files, nor a program's. */
static long kernel_bytes(void)
{
	int refresh = open("/proc/sys/vm/stat_refresh", O_WRONLY);
	long pages = 0, value;
	char line[256];
	FILE *zones;

	if (refresh < 0 || write(refresh, "1", 1) != 1)
		err(1, "stat_refresh");
	close(refresh);
	zones = fopen("/proc/zoneinfo", "r");
	if (!zones)
		err(1, "zoneinfo");
	while (fgets(line, sizeof(line), zones)) {
		if (sscanf(line, " managed %ld", &value) == 1)
			pages += value;
		/* "count" is the free pages on a CPU's list. */
		else if (sscanf(line, " pages free %ld", &value) == 1 ||
			 sscanf(line, " count: %ld", &value) == 1 ||
			 sscanf(line, " nr_file_pages %ld", &value) == 1 ||
			 sscanf(line, " nr_anon_pages %ld", &value) == 1)
			pages -= value;
	}
	fclose(zones);
	return pages * getpagesize();
}

static struct sockaddr_in parse_address(const char *text)
{
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_port = htons(SERVER_PORT) };

	if (inet_pton(AF_INET, text, &addr.sin_addr) != 1)
		errx(2, "'%s' is not an IPv4 address", text);
	return addr;
}

static void set_option(int fd, int level, int name, const void *value, socklen_t len)
{
	if (setsockopt(fd, level, name, value, len))
		err(1, "option %d of level %d", name, level);
}

static int open_socket(int port)
{
	int fd = socket(AF_RDS, SOCK_SEQPACKET, 0), limit = 4 * QUEUE_BYTES;
	struct sockaddr_in addr = here;

	if (fd < 0)
		err(1, "socket");
	if (transport >= 0)
		set_option(fd, SOL_RDS, SO_RDS_TRANSPORT, &transport, sizeof(transport));
	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, &limit, sizeof(limit));
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, &limit, sizeof(limit));
	addr.sin_port = htons(port);
	if (bind(fd, (void *)&addr, sizeof(addr)))
		err(1, "bind");
	return fd;
}

static void send_to(int fd, const void *data, size_t len, const struct sockaddr_in *to)
{
	if (sendto(fd, data, len, 0, (const void *)to, sizeof(*to)) < 0)
		err(1, "sending %zu bytes", len);
}

static void send_all(int fd, struct request request, const struct sockaddr_in *to)
{
	for (unsigned int i = 0; i < request.count; i++)
		send_to(fd, payload + i, request.size, to);
}

static void serve(void)
{
	int fd = open_socket(SERVER_PORT);

	puts("ready");
	fflush(stdout);
	for (;;) {
		struct sockaddr_in client, queue;
		socklen_t len = sizeof(client);
		struct request request;

		if (recvfrom(fd, &request, sizeof(request), 0, (void *)&client, &len) !=
		    sizeof(request) || request.size > DATAGRAM_MAX || request.count > COUNT_MAX)
			errx(1, "bad request");
		queue = client;
		queue.sin_port = htons(QUEUE_PORT);
		send_all(fd, request, &queue);
		send_to(fd, &request, sizeof(request), &client);
	}
}

static long hold_unacked(struct request request)
{
	int fd = open_socket(0);
	long held = -kernel_bytes();

	send_all(fd, request, &there);
	held += kernel_bytes();
	set_option(fd, SOL_RDS, RDS_CANCEL_SENT_TO, &there, sizeof(there));
	close(fd);
	return held;
}

static long hold_unread(struct request request)
{
	int fd = open_socket(QUEUE_PORT), control = open_socket(0);
	long held = -kernel_bytes();
	struct request done;

	send_to(control, &request, sizeof(request), &there);
	if (recv(control, &done, sizeof(done), 0) != sizeof(done))
		err(1, "waiting for the server");
	held += kernel_bytes();
	for (unsigned int i = 0; i < request.count; i++)
		if (recv(fd, received, sizeof(received), MSG_DONTWAIT) != request.size ||
		    memcmp(received, payload + i, request.size))
			errx(1, "datagram %u of %u bytes is missing or wrong", i, request.size);
	close(control);
	close(fd);
	return held;
}

static void measure(long (*hold)(struct request), const char *text)
{
	struct request request;
	long size, held, most;
	char *end;

	size = strtol(text, &end, 10);
	if (*end || size < 1 || size > DATAGRAM_MAX)
		errx(2, "'%s' is not a size from 1 to %d", text, DATAGRAM_MAX);
	request = (struct request){ size, MIN(QUEUE_BYTES / size, COUNT_MAX) };
	held = hold(request);
	most = (4 * size + 200) * request.count;
	ksft_print_msg("%u datagrams hold %ld bytes each, %.1f times their size\n", request.count,
		       held / request.count, (double)held / request.count / size);
	ksft_test_result(held <= most + NOISE_BYTES, "datagrams of %ld bytes\n", size);
	total_held += held;
	total_payload += size * request.count;
}

int main(int argc, char **argv)
{
	bool unread = argc > 5 && !strcmp(argv[1], "unread");
	bool unacked = argc > 5 && !strcmp(argv[1], "unacked");
	bool server = argc == 4 && !strcmp(argv[1], "serve");
	long (*hold)(struct request) = unread ? hold_unread : hold_unacked;

	if (argc == 2 && !strcmp(argv[1], "kernel"))
		return printf("%ld\n", kernel_bytes()) < 0;
	if (!unread && !unacked && !server)
		errx(2, "%s", usage);
	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = i % 251;
	transport = atoi(argv[2]);
	here = parse_address(argv[3]);
	if (server)
		serve();

	there = parse_address(argv[4]);
	ksft_print_header();
	ksft_set_plan(argc - 5 + 1);
	/* The connection's own memory is not the datagrams'. */
	hold((struct request){ 1, 1 });
	for (int i = 5; i < argc; i++)
		measure(hold, argv[i]);
	/* Slabs that were free before can hide some of the memory. */
	ksft_test_result(total_held >= total_payload / 2, "the payload shows in the measure\n");
	ksft_finished();
}
