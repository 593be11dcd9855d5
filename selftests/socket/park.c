// SPDX-License-Identifier: GPL-2.0
/* Datagrams that a full socket refuses, and that wait at their sender. */
#include "support.h"

/*
 * Fills the reader of @pair by loopback, so that the connection hears of it only when the
 * reader refuses its next datagram. That datagram is parked until relieve() of the result.
 */
struct pair fill_unannounced(struct pair *pair)
{
	struct pair filler = { open_endpoint(with_port(pair->rx.name, 0)), pair->rx };

	set_sysctl(MAX_OVERRUN, 0);
	congest(&filler);
	return filler;
}

static void expect_unacknowledged(int fd, int bytes)
{
	int queued;

	EXPECT_OK(ioctl(fd, SIOCOUTQ, &queued));
	EXPECT_EQ(queued, bytes);
}

RDSX_CASE(holds_up_no_other_port)
{
	struct pair pair = open_pair(), filler = fill_unannounced(&pair);
	struct pair other = { pair.tx, open_endpoint(config.addr2) };
	long resets = read_counter("conn_reset");

	/* The parked datagram alone would fill the send limit. */
	set_send_limit(pair.tx.fd, LIMIT);
	send_datagram(pair.tx.fd, pair.rx.name, 1, LIMIT);
	expect_delivery(&other, LIMIT);
	WAIT_UNTIL(!count_queued(RDS_INFO_RETRANS_MESSAGES, other.tx.name, other.rx.name));
	expect_unacknowledged(pair.tx.fd, LIMIT);
	EXPECT_ERRNO(try_send(pair.tx.fd, pair.rx.name, 0, MSG_DONTWAIT), ENOBUFS);

	relieve(&filler);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, LIMIT);
	EXPECT_EQ(read_counter("conn_reset"), resets);
}

RDSX_CASE(larger_receive_limit_fetches_it)
{
	struct pair pair = open_pair();

	fill_unannounced(&pair);
	send_datagram(pair.tx.fd, pair.rx.name, 1, CHUNK);
	settle(&pair);
	EXPECT_EQ(count_queued(RDS_INFO_SEND_MESSAGES, pair.tx.name, pair.rx.name), 1);
	set_receive_limit(pair.rx.fd, 4 * LIMIT);
	WAIT_UNTIL(count_queued(RDS_INFO_RECV_MESSAGES, pair.tx.name, pair.rx.name) == 1);
}
