// SPDX-License-Identifier: GPL-2.0
/* Closing a socket that still has datagrams to send. */
#include "support.h"

#define DATAGRAMS 10
/* What "at once" may take in a loaded guest. */
#define AT_ONCE_MS 2000

static long ms_to_close(int fd)
{
	long start = now_ms();

	EXPECT_OK(close(fd));
	return now_ms() - start;
}

/* The datagrams have to wait for the handshake, so a close right after finds them queued. */
static void send_on_new_connection(struct pair *pair)
{
	use_new_connection(pair->tx.fd);
	for (int i = 0; i < DATAGRAMS; i++)
		send_datagram(pair->tx.fd, pair->rx.name, i, i * 1000);
}

static void expect_all(struct pair *pair)
{
	for (int i = 0; i < DATAGRAMS; i++)
		expect_datagram(pair->rx.fd, pair->tx.name, i, i * 1000);
	expect_empty(pair->rx.fd);
}

CASE(returns_at_once)
{
	struct endpoint tx = open_stuck_sender();

	EXPECT(ms_to_close(tx.fd) < AT_ONCE_MS);
	EXPECT_OK(try_bind(new_socket(), tx.name));
}

RDSX_CASE(queued_datagrams_still_arrive)
{
	struct pair pair = open_pair();

	send_on_new_connection(&pair);
	close(pair.tx.fd);
	expect_all(&pair);
}

RDSX_CASE(send_then_exit)
{
	struct pair pair = open_pair();
	pid_t sender;

	close(pair.tx.fd);
	sender = fork_child();
	if (!sender) {
		pair.tx = open_endpoint(pair.tx.name);
		send_on_new_connection(&pair);
		exit(0);
	}
	expect_child_passed(sender);
	expect_all(&pair);
}

RDSX_CASE(linger_waits_for_acks)
{
	struct pair pair = open_pair();

	set_linger(pair.tx.fd, 2 * PATIENCE_MS / 1000);
	set_nonblocking(pair.rx.fd);
	send_on_new_connection(&pair);
	EXPECT(ms_to_close(pair.tx.fd) < PATIENCE_MS);
	expect_all(&pair);
}

RDSX_CASE(linger_runs_out)
{
	struct endpoint tx = open_stuck_sender();
	long start = now_ms();

	set_linger(tx.fd, 1);
	EXPECT_OK(close(tx.fd));
	expect_timeout(start, 1000);
}

CASE(linger_zero_drops)
{
	union address dead = with_port(config.dead, 7000);
	struct endpoint tx = open_stuck_sender();

	EXPECT_EQ(count_queued(RDS_INFO_SEND_MESSAGES, tx.name, dead), 1);
	set_linger(tx.fd, 0);
	EXPECT(ms_to_close(tx.fd) < AT_ONCE_MS);
	EXPECT_EQ(count_queued(RDS_INFO_SEND_MESSAGES, tx.name, dead), 0);
}
