// SPDX-License-Identifier: GPL-2.0
/* Checked datagrams, and bringing sockets into a known state with them. */
#include <linux/rdsx.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "support.h"

/* The result lasts until the next call. It never repeats, so misplaced pieces show. */
void *payload(unsigned int seed, size_t length)
{
	static __u64 words[MAX_DATAGRAM / sizeof(__u64) + 1];
	__u64 state = (__u64)seed << 32 | length;

	EXPECT(length < sizeof(words));
	for (size_t i = 0; i * sizeof(*words) < length; i++) {
		state = state * 6364136223846793005ULL + 1;
		words[i] = state ^ state >> 32;
	}
	return words;
}

/* Sends the payload of seed 0. */
ssize_t try_send(int fd, union address to, size_t length, int flags)
{
	return sendto(fd, payload(0, length), length, flags, &to.any, length_of(to));
}

void send_datagram(int fd, union address to, unsigned int seed, size_t length)
{
	EXPECT_EQ(sendto(fd, payload(seed, length), length, 0, &to.any, length_of(to)), length);
}

void expect_datagram(int fd, union address from, unsigned int seed, size_t length)
{
	static char data[MAX_DATAGRAM + 1];
	union address name = { .storage.ss_family = AF_MAX };
	socklen_t name_length = sizeof(name);

	memset(data, 0xa5, length + 1);
	EXPECT_EQ(recvfrom(fd, data, sizeof(data), 0, &name.any, &name_length), length);
	EXPECT_EQ(name_length, length_of(from));
	EXPECT(same_address(name, from));
	EXPECT(!memcmp(data, payload(seed, length), length));
	EXPECT(data[length] == (char)0xa5);
}

void expect_delivery(struct pair *pair, size_t length)
{
	static unsigned int seed = 1000;

	send_datagram(pair->tx.fd, pair->rx.name, ++seed, length);
	expect_datagram(pair->rx.fd, pair->tx.name, seed, length);
}

/* Returns when the datagram is waiting at the receiver. */
void queue_datagram(struct pair *pair, unsigned int seed, size_t length)
{
	send_datagram(pair->tx.fd, pair->rx.name, seed, length);
	settle(pair);
}

void expect_empty(int fd)
{
	EXPECT_ERRNO(recv(fd, NULL, 0, MSG_DONTWAIT), EAGAIN);
}

/* Kernel timeouts count ticks of up to 10 ms, and the first may be partly over. */
void expect_timeout(long start, long ms)
{
	long elapsed = now_ms() - start;

	EXPECT(elapsed >= ms - 20);
	EXPECT(elapsed < ms + PATIENCE_MS / 2);
}

bool all_acked(int fd)
{
	int bytes;

	EXPECT_OK(ioctl(fd, SIOCOUTQ, &bytes));
	return !bytes;
}

/*
 * A connection keeps order, so the answer to a ping proves that all sent
 * before it has arrived. This replaces sleeping to see that nothing happens.
 * The ping may pass datagrams that wait for an RDMA operation.
 */
void settle(struct pair *pair)
{
	struct endpoint pinger = open_endpoint(with_port(pair->tx.name, 0));
	union address host = with_port(pair->rx.name, 0);

	send_datagram(pinger.fd, host, 0, 0);
	expect_datagram(pinger.fd, host, 0, 0);
	close(pinger.fd);
}

/* A socket whose whole send limit is taken up by port 7000 of the dead peer. */
struct endpoint open_stuck_sender(void)
{
	struct endpoint tx = open_endpoint(config.addr);

	set_send_limit(tx.fd, LIMIT);
	EXPECT_EQ(try_send(tx.fd, with_port(config.dead, 7000), LIMIT, MSG_DONTWAIT), LIMIT);
	EXPECT_ERRNO(try_send(tx.fd, with_port(config.dead, 7000), 1, MSG_DONTWAIT), EAGAIN);
	return tx;
}

/* A pair whose sender has filled the dead peer's share, and has got ENOBUFS for port 7001. */
struct pair open_with_full_share(void)
{
	struct pair pair = open_pair();

	set_send_limit(pair.tx.fd, 2 * LIMIT);
	EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDSX_PEER_SNDBUF, LIMIT));
	EXPECT_EQ(try_send(pair.tx.fd, with_port(config.dead, 7000), LIMIT, MSG_DONTWAIT), LIMIT);
	EXPECT_ERRNO(try_send(pair.tx.fd, with_port(config.dead, 7001), 1, MSG_DONTWAIT), ENOBUFS);
	return pair;
}

void cancel_stuck(int fd)
{
	union address dead = with_port(config.dead, 7000);

	EXPECT_OK(setsockopt(fd, SOL_RDS, RDS_CANCEL_SENT_TO, &dead, length_of(dead)));
}

void send_chunks(struct pair *pair, int count)
{
	while (count--)
		EXPECT_EQ(try_send(pair->tx.fd, pair->rx.name, CHUNK, MSG_DONTWAIT), CHUNK);
}

void read_chunks(struct pair *pair, int count)
{
	while (count--)
		expect_datagram(pair->rx.fd, pair->tx.name, 0, CHUNK);
}

/* Probes with an empty datagram, which leaves the receiver's byte count as it is. */
static bool is_congested(struct pair *pair)
{
	ssize_t sent = try_send(pair->tx.fd, pair->rx.name, 0, MSG_DONTWAIT);

	if (sent)
		EXPECT_ERRNO(sent, ENOBUFS);
	return sent;
}

void wait_until_congested(struct pair *pair)
{
	settle(pair);
	WAIT_UNTIL(is_congested(pair));
}

void wait_until_clear(struct pair *pair)
{
	WAIT_UNTIL(!is_congested(pair));
}

/* Leaves one chunk more than LIMIT unread, and the sender having got ENOBUFS. */
void congest(struct pair *pair)
{
	set_receive_limit(pair->rx.fd, LIMIT);
	send_chunks(pair, LIMIT / CHUNK + 1);
	wait_until_congested(pair);
}

/* Reads the chunks of congest(). Empty probes may remain. */
void relieve(struct pair *pair)
{
	read_chunks(pair, LIMIT / CHUNK + 1);
}

/* The next datagram from config.addr to config.addr2 will have to wait for a handshake. */
void use_new_connection(int fd)
{
	__be32 reset[] = { 0, config.addr.v4.sin_addr.s_addr, config.addr2.v4.sin_addr.s_addr };

	if (testing_tcp())
		EXPECT_OK(setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, reset, sizeof(reset)));
	else
		EXPECT_OK(try_set_tos(fd, unused_tos()));
}
