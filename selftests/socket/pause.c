// SPDX-License-Identifier: GPL-2.0
/* Pausing the connection from the first IPv4 address to the second. */
#include "waiter.h"

/*
 * A sender that waits for room has already found the port clear, so its
 * datagram still goes there after another socket has congested the port.
 * Return: the pair whose reader holds the connection up, until it reads or closes.
 */
struct pair pause_connection(void)
{
	struct pair pair = open_pair();
	int late = open_stuck_sender().fd;
	long pauses = read_counter("recv_paused");
	struct waiter *sender;

	set_sysctl(MAX_OVERRUN, 0);
	sender = start_waiter(call_send, late, &pair.rx.name);
	congest(&pair);
	cancel_stuck(late);
	EXPECT_EQ(await_result(sender), 1);
	WAIT_UNTIL(read_counter("recv_paused") > pauses);
	/* The PAUSE frame is ahead of this datagram. */
	expect_delivery(&(struct pair){ pair.rx, pair.tx }, 1);
	return pair;
}
