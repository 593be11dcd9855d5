// SPDX-License-Identifier: GPL-2.0
/* Many threads that block to read one socket: as few as possible wake, and no fewer. */
#include "waiter.h"

#define READERS 16
#define BURST 5

static struct waiter *readers[READERS];

static struct pair open_untimed_pair(void)
{
	struct pair pair = open_pair();

	set_timeout(pair.rx.fd, SO_RCVTIMEO, 0);
	return pair;
}

static struct pair start_readers(void)
{
	struct pair pair = open_untimed_pair();

	for (int i = 0; i < READERS; i++)
		readers[i] = start_waiter(call_recv, pair.rx.fd, NULL);
	count_woken(readers, READERS);
	return pair;
}

RDSX_CASE(one_datagram_wakes_one)
{
	struct pair pair = start_readers();

	send_datagram(pair.tx.fd, pair.rx.name, 1, 10);
	WAIT_UNTIL(count_returned(readers, READERS) == 1);
	EXPECT_EQ(count_woken(readers, READERS), 1);
}

/* sendmmsg() lets them share a frame, so that they reach the socket together. */
RDSX_CASE(burst_reaches_as_many)
{
	struct pair pair = start_readers();
	struct mmsghdr batch[BURST] = {};

	EXPECT_OK(try_connect(pair.tx.fd, pair.rx.name));
	EXPECT_EQ(sendmmsg(pair.tx.fd, batch, BURST, 0), BURST);
	WAIT_UNTIL(count_returned(readers, READERS) == BURST);
	EXPECT(count_woken(readers, READERS) < READERS);
}

static long call_peek(int fd, void *unused)
{
	(void)unused;
	return call_recv(fd, &(int){ MSG_PEEK });
}

static long call_with_bad_buffer(int fd, void *unused)
{
	(void)unused;
	return recv(fd, inaccessible_page(), 10, 0);
}

/* The reader is between two others, so one of them is woken first in either order. */
static void expect_passed_on(long (*call)(int fd, void *arg))
{
	struct pair pair = open_untimed_pair();

	readers[0] = start_waiter(call, pair.rx.fd, NULL);
	readers[1] = start_waiter(call_recv, pair.rx.fd, NULL);
	readers[2] = start_waiter(call, pair.rx.fd, NULL);
	send_datagram(pair.tx.fd, pair.rx.name, 1, 10);
	EXPECT_EQ(await_result(readers[1]), 10);
}

RDSX_CASE(peek_passes_wakeup_on)
{
	expect_passed_on(call_peek);
}

RDSX_CASE(fault_passes_wakeup_on)
{
	expect_passed_on(call_with_bad_buffer);
}
