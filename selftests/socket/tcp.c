// SPDX-License-Identifier: GPL-2.0
/* What is particular to TCP: transfers by the CPU, the type of service, and lists of its own. */
#include "message.h"
#include "waiter.h"

#define TCP_PORT 16385
#define HEADER_BYTES 48
#define IDLE_TIMEOUT "/proc/sys/net/rds/idle_timeout_ms"

RDSX_CASE(cpu_does_transfers)
{
	long sent = read_counter("send_cpu_transfer"), served = read_counter("recv_cpu_transfer");
	struct pair pair = open_pair();
	__u64 cookie = share(&pair, new_memory(PAGE), PAGE, 0);

	transfer(&pair, transfer_args(cookie, 0, new_memory(PAGE), PAGE, WRITE_FLAGS));
	transfer(&pair, transfer_args(cookie, 0, new_memory(PAGE), PAGE, READ_FLAGS));
	EXPECT_EQ(read_counter("send_cpu_transfer"), sent + 2);
	EXPECT_EQ(read_counter("recv_cpu_transfer"), served + 2);
}

/* As on a device, a key is good whichever port of the address the datagram is for. */
RDSX_CASE(region_of_another_socket)
{
	char *memory = new_payload(1, PAGE), *copy = new_memory(PAGE);
	struct pair pair = open_pair(), other = { pair.tx, open_endpoint(config.addr2) };

	transfer(&other, transfer_args(share(&pair, memory, PAGE, 0), 0, copy, PAGE, READ_FLAGS));
	EXPECT(!memcmp(copy, memory, PAGE));
}

RDSX_CASE(region_of_another_address)
{
	char *memory = new_payload(1, PAGE), *copy = new_memory(PAGE);
	struct pair pair = open_pair(), other = open_pair6();

	expect_refused(&other,
		       transfer_args(share(&pair, memory, PAGE, 0), 0, copy, PAGE, READ_FLAGS));
	EXPECT(is_zero(copy, PAGE));
}

/* The connection is down, empty and idle while a send to it waits for room. */
RDSX_CASE(waiting_sender_keeps_connection)
{
	struct waiter *sender;
	struct pair pair;

	enter_private_network();
	set_sysctl(IDLE_TIMEOUT, SHORT_TIMEOUT_MS / 10);
	pair = open_pair();
	set_send_limit(pair.tx.fd, LIMIT);
	expect_delivery(&pair, LIMIT);
	WAIT_UNTIL(all_acked(pair.tx.fd));
	send_datagram(pair.tx.fd, with_port(config.dead, 7000), 0, LIMIT);
	sender = start_waiter(call_send, pair.tx.fd, &pair.rx.name);
	EXPECT(!has_returned(sender));
	use_new_connection(pair.tx.fd);
	usleep(SHORT_TIMEOUT_MS * 1000);
	EXPECT(find_connection(0));

	cancel_stuck(pair.tx.fd);
	EXPECT_EQ(await_result(sender), 1);
	WAIT_UNTIL(all_acked(pair.tx.fd));
	use_new_connection(pair.tx.fd);
	WAIT_UNTIL(!find_connection(0));
}

CASE(tos_stays_zero)
{
	struct pair pair = open_pair();
	rds_tos_t tos = 1;

	EXPECT_OK(try_set_tos(pair.tx.fd, 4));
	EXPECT_OK(ioctl(pair.tx.fd, SIOCRDSGETTOS, &tos));
	EXPECT_EQ(tos, 0);
	expect_delivery(&pair, 100);
	EXPECT(find_connection(0) && !find_connection(4));
}

static struct rds_info_tcp_socket find_stream(union address here, union address there)
{
	struct list list = read_list(RDS_INFO_TCP_SOCKETS);
	struct rds_info_tcp_socket *stream = list.records;

	EXPECT_EQ(list.record_size, sizeof(*stream));
	while (list.count && (stream->local_addr != here.v4.sin_addr.s_addr ||
			      stream->peer_addr != there.v4.sin_addr.s_addr)) {
		list.count--;
		stream++;
	}
	EXPECT(list.count);
	return *stream;
}

CASE(list)
{
	struct rds_info_tcp_socket out, in;
	struct pair pair = open_pair();

	expect_delivery(&pair, 100);
	out = find_stream(config.addr, config.addr2);
	in = find_stream(config.addr2, config.addr);
	EXPECT_EQ(out.local_port, in.peer_port);
	EXPECT_EQ(out.peer_port, in.local_port);
	EXPECT(ntohs(out.peer_port) == TCP_PORT || ntohs(in.peer_port) == TCP_PORT);
	EXPECT_EQ(in.hdr_rem, HEADER_BYTES);
	EXPECT_EQ(in.data_rem, 0);

	expect_delivery(&pair, 5000);
	WAIT_UNTIL((int)(find_stream(config.addr, config.addr2).last_seen_una -
			 out.last_sent_nxt) >= 5000 + HEADER_BYTES);
}

CASE(list_ipv6)
{
	struct rds6_info_tcp_socket *stream;
	struct pair pair = open_pair6();
	struct list list;
	int found = 0;

	expect_delivery(&pair, 100);
	list = read_list(RDS6_INFO_TCP_SOCKETS);
	EXPECT_EQ(list.record_size, sizeof(*stream));
	for (stream = list.records; list.count--; stream++)
		found += !memcmp(&stream->local_addr, &config.addr6.v6.sin6_addr, 16) &&
			 !memcmp(&stream->peer_addr, &config.addr6_2.v6.sin6_addr, 16);
	EXPECT_EQ(found, 1);
}
