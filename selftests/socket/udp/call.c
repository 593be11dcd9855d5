// SPDX-License-Identifier: GPL-2.0
/* The calls that send, receive and name, and their flags. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include <linux/net_tstamp.h>

#include "udp.h"

#define BATCH 4

static void wildcard(const void *arg __unused)
{
	see_status(try_bind(side_socket(), address_of("0.0.0.0", 0)));
}

static void unbound_send(const void *arg __unused)
{
	see_status(try_send(side_socket(), side_pair().rx.name, 1, 0));
}

static void no_destination(const void *arg __unused)
{
	see_status(call_send(side_pair().tx.fd, NULL));
}

static void stranger(const void *arg __unused)
{
	struct pair pair = side_pair();

	EXPECT_OK(try_connect(pair.rx.fd, side_pair().tx.name));
	side_queue(&pair, 1);
	see("%s", poll_for(pair.rx.fd, POLLIN, 0) ? "received" : "dropped");
}

static void disconnect(const void *arg __unused)
{
	struct pair pair = side_pair();

	EXPECT_OK(try_connect(pair.tx.fd, pair.rx.name));
	see_status(try_connect(pair.tx.fd, (union address){}));
}

static void shut_down(const void *arg __unused)
{
	struct pair pair = side_pair();

	EXPECT_OK(try_connect(pair.tx.fd, pair.rx.name));
	see_status(shutdown(pair.tx.fd, SHUT_RD));
}

static void write_band(const void *arg __unused)
{
	see("%s", poll_for(side_pair().tx.fd, POLLWRBAND, 0) ? "reported" : "not reported");
}

static void receive_with(const void *flags)
{
	struct pair pair = side_pair();

	side_queue(&pair, 150);
	side_queue(&pair, 0);
	for (int i = 0; i < 3; i++)
		see_result(call_recv(pair.rx.fd, &(int){ *(int *)flags | MSG_DONTWAIT }));
}

static void out_of_band(const void *arg __unused)
{
	struct pair pair = side_pair();

	side_queue(&pair, 10);
	see("%s", EXPECT_OK(call_recv(pair.rx.fd, &(int){ MSG_OOB })) ? "the datagram" : "0");
}

static void send_with(const void *flags)
{
	struct pair pair = side_pair();

	see_status(try_send(pair.tx.fd, pair.rx.name, 10, *(int *)flags));
	side_queue(&pair, 20);
	see("%s", call_recv(pair.rx.fd, NULL) == 30 ? "joined" : "apart");
}

static void send_control(const void *type)
{
	struct control control = {};
	struct pair pair = side_pair();

	add_control(&control, *(int *)type, &(int){ SOF_TIMESTAMPING_TX_SOFTWARE }, sizeof(int));
	set_control_level(&control, SOL_SOCKET);
	see_status(try_send_control(pair.tx.fd, pair.rx.name, "x", 1, 0, &control));
}

static void bad_buffer(const void *arg __unused)
{
	struct pair pair = side_pair();

	side_queue(&pair, 10);
	see_result(recv(pair.rx.fd, inaccessible_page(), 10, 0));
	see("%s", poll_for(pair.rx.fd, POLLIN, 0) ? "kept" : "dropped");
}

static void from_file(const void *arg __unused)
{
	int file = close_later(EXPECT_OK(memfd_create("payload", 0)));
	struct pair pair = side_pair();

	EXPECT_OK(ftruncate(file, 10));
	EXPECT_OK(try_connect(pair.tx.fd, pair.rx.name));
	see_status(sendfile(pair.tx.fd, file, NULL, 10));
}

static void batch_with_timeout(const void *flags)
{
	struct pair pair = side_pair();

	set_timeout(pair.rx.fd, SO_RCVTIMEO, 10);
	see_result(try_receive_batch(pair.rx.fd, BATCH, BATCH, *(int *)flags));
	for (int round = 0; round < 2; round++) {
		side_queue(&pair, 10);
		see_result(try_receive_batch(pair.rx.fd, BATCH, BATCH, *(int *)flags));
		see("%#x", poll_for(pair.rx.fd, POLLIN, 0));
	}
}

/* The error of the second message is left for the next call. */
static void batch_with_bad_buffer(const void *arg __unused)
{
	struct pair pair = side_pair();

	for (int i = 0; i < 3; i++)
		side_queue(&pair, 10);
	see_result(try_receive_batch(pair.rx.fd, BATCH, 1, 0));
	for (int round = 0; round < 2; round++) {
		see("%#x", poll_for(pair.rx.fd, POLLIN, 0) & POLLERR);
		see_result(call_recv(pair.rx.fd, NULL));
	}
}

static long call_batch(int fd, void *arg __unused)
{
	return try_receive_batch(fd, BATCH, BATCH, 0);
}

static void interrupted_batch(const void *arg __unused)
{
	struct pair pair = side_pair();
	struct waiter *reader;

	set_timeout(pair.rx.fd, SO_RCVTIMEO, PATIENCE_MS);
	side_queue(&pair, 10);
	reader = start_waiter(call_batch, pair.rx.fd, NULL);
	interrupt(reader, 0);
	see_waiter(reader);
	see("%#x", poll_for(pair.rx.fd, POLLIN, 0));
	see_result(call_recv(pair.rx.fd, &(int){ MSG_DONTWAIT }));
}

#define COMPARE_FLAG(prefix, script, flag) compare(prefix #flag, script, &(int){ flag })

void compare_calls(void)
{
	compare("bind to a wildcard", wildcard, NULL);
	compare("sending before bind", unbound_send, NULL);
	compare("sending with no destination", no_destination, NULL);
	compare("a third party's datagram after connect", stranger, NULL);
	compare("connect to AF_UNSPEC", disconnect, NULL);
	compare("shutdown", shut_down, NULL);
	compare("POLLWRBAND while writable", write_band, NULL);
	compare("a datagram whose recv gave EFAULT", bad_buffer, NULL);
	compare("sendfile", from_file, NULL);
	COMPARE_FLAG("recv with ", receive_with, MSG_PEEK);
	COMPARE_FLAG("recv with ", receive_with, MSG_TRUNC);
	COMPARE_FLAG("recv with ", receive_with, MSG_WAITALL);
	COMPARE_FLAG("recv with ", receive_with, MSG_ERRQUEUE);
	compare("recv with MSG_OOB", out_of_band, NULL);
	COMPARE_FLAG("send with ", send_with, MSG_MORE);
	COMPARE_FLAG("send with ", send_with, MSG_EOR);
	COMPARE_FLAG("send with ", send_with, MSG_CONFIRM);
	COMPARE_FLAG("send with ", send_with, MSG_NOSIGNAL);
	COMPARE_FLAG("send with ", send_with, MSG_OOB);
	compare("a control message of SO_MARK", send_control, &(int){ SO_MARK });
	compare("one of SO_TIMESTAMPING", send_control, &(int){ SO_TIMESTAMPING });
	compare("recvmmsg with a timeout", batch_with_timeout, &(int){ 0 });
	COMPARE_FLAG("recvmmsg with ", batch_with_timeout, MSG_WAITFORONE);
	compare("recvmmsg with a bad buffer", batch_with_bad_buffer, NULL);
	compare("recvmmsg with a signal", interrupted_batch, NULL);
}
