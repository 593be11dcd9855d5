// SPDX-License-Identifier: GPL-2.0
/* Signals that end a wait, and the one that O_ASYNC asks for. */
#include <linux/rdsx.h>

#include "message.h"
#include "waiter.h"

static void expect_restart_only_if_untimed(long (*call)(int fd, void *arg), int fd, void *arg)
{
	int option = call == call_recv ? SO_RCVTIMEO : SO_SNDTIMEO;
	struct waiter *waiter;

	set_timeout(fd, option, 2 * PATIENCE_MS);
	waiter = start_waiter(call, fd, arg);
	interrupt(waiter, SA_RESTART);
	EXPECT(has_returned(waiter));
	EXPECT_ERRNO(await_result(waiter), EINTR);

	set_timeout(fd, option, 0);
	waiter = start_waiter(call, fd, arg);
	interrupt(waiter, SA_RESTART);
	EXPECT(!has_returned(waiter));
	interrupt(waiter, 0);
	EXPECT_ERRNO(await_result(waiter), EINTR);
}

RDSX_CASE(restart_of_receive)
{
	expect_restart_only_if_untimed(call_recv, open_endpoint(config.addr).fd, NULL);
}

RDSX_CASE(restart_at_send_limit)
{
	union address dead = with_port(config.dead, 7000);

	expect_restart_only_if_untimed(call_send, open_stuck_sender().fd, &dead);
}

RDSX_CASE(restart_at_congested_port)
{
	struct pair pair = open_pair();

	congest(&pair);
	expect_restart_only_if_untimed(call_send, pair.tx.fd, &pair.rx.name);
}

RDSX_CASE(restart_at_full_share)
{
	union address dead = with_port(config.dead, 7000);

	expect_restart_only_if_untimed(call_send, open_with_full_share().tx.fd, &dead);
}

/* The signal for a datagram may come after the case has read it, and only then set O_ASYNC. */
static void expect_sigio(int fd, int event)
{
	siginfo_t info;

	do {
		EXPECT(take_io_signal(&info, PATIENCE_MS));
		EXPECT_EQ(info.si_fd, fd);
	} while (!(poll_for(fd, event, 0) & event));
}

RDSX_CASE(sigio_for_data)
{
	struct pair pair = open_pair();

	ask_for_io_signal(pair.rx.fd);
	send_datagram(pair.tx.fd, pair.rx.name, 1, 10);
	expect_sigio(pair.rx.fd, POLLIN);
}

RDSX_CASE(sigio_for_room)
{
	int fd = open_stuck_sender().fd;

	ask_for_io_signal(fd);
	EXPECT_ERRNO(try_send(fd, with_port(config.dead, 7000), 1, MSG_DONTWAIT), EAGAIN);
	cancel_stuck(fd);
	expect_sigio(fd, POLLOUT);
}

RDSX_CASE(sigio_for_cleared_port)
{
	for (int monitor = 0; monitor <= 1; monitor++) {
		struct pair pair = open_pair();

		note("monitor %d", monitor);
		EXPECT_OK(try_set_int(pair.tx.fd, SOL_RDS, RDS_CONG_MONITOR, monitor));
		congest(&pair);
		ask_for_io_signal(pair.tx.fd);
		relieve(&pair);
		expect_sigio(pair.tx.fd, POLLIN);
		close(pair.tx.fd);
	}
}

RDSX_CASE(sigio_for_share)
{
	int fd = open_with_full_share().tx.fd;

	ask_for_io_signal(fd);
	cancel_stuck(fd);
	expect_sigio(fd, POLLIN);
}

RDSX_CASE(sigio_for_completion)
{
	struct pair pair = allow_zerocopy(open_pair());

	ask_for_io_signal(pair.tx.fd);
	EXPECT_EQ(try_lend(&pair, new_memory(64 * KIB), 64 * KIB, 7), 64 * KIB);
	expect_sigio(pair.tx.fd, POLLIN);
}

RDSX_CASE(sigio_for_peer_state)
{
	int fd = open_endpoint(config.addr).fd;

	set_sysctl(UNREACHABLE_DELAY, SHORT_TIMEOUT_MS);
	EXPECT_OK(try_set_int(fd, SOL_RDS, RDSX_PEER_MONITOR, 1));
	ask_for_io_signal(fd);
	EXPECT_EQ(try_send(fd, with_port(config.dead, 7000), 1, 0), 1);
	expect_sigio(fd, POLLIN);
}

RDSX_CASE(sigio_for_status)
{
	struct pair pair = open_connected_pair();
	__u64 cookie = share(&pair, new_memory(PAGE), PAGE, RDS_RDMA_READWRITE);

	ask_for_io_signal(pair.tx.fd);
	EXPECT_EQ(try_transfer(&pair, transfer_args(cookie, 0, new_memory(PAGE), PAGE, READ_FLAGS)),
		  10);
	expect_sigio(pair.tx.fd, POLLIN);
	EXPECT_EQ(next_status(pair.tx.fd, TOKEN), RDS_RDMA_SUCCESS);
}
