// SPDX-License-Identifier: GPL-2.0
/* What the options at SOL_SOCKET do, for those that both sides accept. */
#include <linux/net_tstamp.h>
#include <linux/sock_diag.h>

#include "udp.h"

#define RX_STAMPS (SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE)

struct setting {
	const char *subject;
	int option, value;
};

static void set(int fd, int option, int value)
{
	EXPECT_OK(try_set_int(fd, SOL_SOCKET, option, value));
}

static void see_controls(int fd)
{
	struct received got;
	struct cmsghdr *at;

	see_result(try_receive(fd, &got, sizeof(got.control.bytes), MSG_DONTWAIT));
	for (at = CMSG_FIRSTHDR(&got.header); at; at = CMSG_NXTHDR(&got.header, at))
		see("level %d type %d length %zu", at->cmsg_level, at->cmsg_type, at->cmsg_len);
}

/*
 * The first socket that wants stamps turns them on for the host in a work item,
 * and until then SO_TIMESTAMPING gives UDP none.
 */
static void await_stamps(struct pair *pair)
{
	struct received got;
	long since = now_ms();

	for (;;) {
		side_queue(pair, 1);
		receive(pair->rx.fd, &got);
		if (count_controls(&got) || now_ms() - since > PATIENCE_MS / 10)
			return;
		keep_waiting(SITE("stamps"), since);
	}
}

/* Both sockets have the option, and a datagram passes. */
static void exchange(const void *arg)
{
	const struct setting *setting = arg;
	struct pair pair = side_pair();

	set(pair.tx.fd, setting->option, setting->value);
	set(pair.rx.fd, setting->option, setting->value);
	if (setting->value == RX_STAMPS)
		await_stamps(&pair);
	side_queue(&pair, 10);
	see("%#x", poll_for(pair.rx.fd, READABLE | POLLPRI, 0));
	see_controls(pair.rx.fd);
	see("%#x", poll_for(pair.tx.fd, READABLE | POLLPRI, 0));
}

#define EXCHANGE(option, value) { "a datagram with " #option, option, value }

static const struct setting exchanges[] = {
	EXCHANGE(SO_TIMESTAMP_OLD, 1), EXCHANGE(SO_TIMESTAMP_NEW, 1),
	EXCHANGE(SO_TIMESTAMPNS_OLD, 1), EXCHANGE(SO_TIMESTAMPNS_NEW, 1),
	EXCHANGE(SO_TIMESTAMPING_OLD, RX_STAMPS), EXCHANGE(SO_TIMESTAMPING_NEW, RX_STAMPS),
	EXCHANGE(SO_RCVLOWAT, 1000), EXCHANGE(SO_RXQ_OVFL, 1), EXCHANGE(SO_DONTROUTE, 1),
	EXCHANGE(SO_KEEPALIVE, 1), EXCHANGE(SO_OOBINLINE, 1), EXCHANGE(SO_NO_CHECK, 1),
	EXCHANGE(SO_SELECT_ERR_QUEUE, 1), EXCHANGE(SO_BUSY_POLL, 1), EXCHANGE(SO_ZEROCOPY, 1),
};

static void shared_port(const void *arg __unused)
{
	int first = side_socket(), second = side_socket();

	set(first, SO_REUSEADDR, 1);
	set(second, SO_REUSEADDR, 1);
	see_status(try_bind(second, side_endpoint(first, config.addr).name));
}

static void broadcast(const void *arg __unused)
{
	int fd = side_pair().tx.fd;

	set(fd, SO_BROADCAST, 1);
	see_status(try_send(fd, address_of("255.255.255.255", 7000), 1, 0));
}

static void longer_than_send_buffer(const void *arg __unused)
{
	struct pair pair = side_pair();

	set(pair.tx.fd, SO_SNDBUF, LIMIT);
	see_status(try_send(pair.tx.fd, pair.rx.name, 3 * LIMIT, 0));
}

static void full_receive_buffer(const void *arg __unused)
{
	struct pair pair = side_pair();

	set(pair.rx.fd, SO_RCVBUF, LIMIT);
	side_queue(&pair, 3 * LIMIT);
	side_settle(&pair);
	if (try_send(pair.tx.fd, pair.rx.name, LIMIT, MSG_DONTWAIT) < 0) {
		see_status(-1);
		return;
	}
	side_settle(&pair);
	call_recv(pair.rx.fd, &(int){ MSG_DONTWAIT });
	see("%s", poll_for(pair.rx.fd, POLLIN, 0) ? "queued" : "dropped");
}

static void lingering(const void *arg __unused)
{
	struct scene scene = open_scene(true);
	struct waiter *closer;

	set_linger(scene.fd, PATIENCE_MS / 1000);
	close_by_script(scene.fd);
	closer = start_waiter(call_close, scene.fd, NULL);
	see("%s", has_returned(closer) ? "returns" : "waits");
	interrupt(closer, 0);
	EXPECT_OK(await_result(closer));
}

static void zerocopy(const void *arg __unused)
{
	struct pair pair = side_pair();

	set(pair.tx.fd, SO_ZEROCOPY, 1);
	see_status(try_send(pair.tx.fd, pair.rx.name, 10, MSG_ZEROCOPY));
}

static void see_memory(int fd, int which)
{
	__u32 memory[SK_MEMINFO_VARS];

	EXPECT_OK(getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){ sizeof(memory) }));
	see("%s", memory[which] ? "counted" : "0");
}

static void memory_in_use(const void *arg __unused)
{
	struct scene scene = open_scene(false);

	make_ready(&scene);
	see_memory(scene.fd, SK_MEMINFO_RMEM_ALLOC);
	see_memory(open_scene(true).fd, SK_MEMINFO_WMEM_ALLOC);
}

static void incoming_cpu(const void *arg __unused)
{
	struct pair pair = side_pair();

	EXPECT_OK(try_connect(pair.rx.fd, pair.tx.name));
	side_queue(&pair, 10);
	see("%s", get_int(pair.rx.fd, SOL_SOCKET, SO_INCOMING_CPU) < 0 ? "-1" : "the CPU");
}

static void closed_port(const void *arg __unused)
{
	struct pair pair = side_pair();
	int error;

	close_by_script(pair.rx.fd);
	close(pair.rx.fd);
	EXPECT_OK(try_connect(pair.tx.fd, pair.rx.name));
	side_queue(&pair, 10);
	side_settle(&pair);
	error = get_int(pair.tx.fd, SOL_SOCKET, SO_ERROR);
	see("%s", error ? strerrorname_np(error) : "no error");
}

void compare_effects(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(exchanges); i++)
		compare(exchanges[i].subject, exchange, &exchanges[i]);
	compare("sharing a port with SO_REUSEADDR", shared_port, NULL);
	compare("a broadcast with SO_BROADCAST", broadcast, NULL);
	compare("a datagram longer than SO_SNDBUF", longer_than_send_buffer, NULL);
	compare("a datagram for a full SO_RCVBUF", full_receive_buffer, NULL);
	compare("close with SO_LINGER", lingering, NULL);
	compare("MSG_ZEROCOPY", zerocopy, NULL);
	compare("queued data in SO_MEMINFO", memory_in_use, NULL);
	compare("SO_INCOMING_CPU after a datagram", incoming_cpu, NULL);
	compare("SO_ERROR after sending to an unbound port", closed_port, NULL);
}
