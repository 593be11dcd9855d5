// SPDX-License-Identifier: GPL-2.0
/* Options and control messages at SOL_SOCKET that RDS cannot honour, and says so. */
#include <fcntl.h>
#include <time.h>

#include <linux/filter.h>
#include <linux/net_tstamp.h>

#include "message.h"

static int open_log(void)
{
	int log = EXPECT_OK(open("/dev/kmsg", O_RDONLY | O_NONBLOCK));

	EXPECT_OK(lseek(log, 0, SEEK_END));
	return log;
}

static bool has_logged(int log, const char *name)
{
	char line[1024];
	ssize_t length;

	while ((length = read(log, line, sizeof(line) - 1)) > 0) {
		line[length] = 0;
		if (strstr(line, "rdsx") && strstr(line, name))
			return true;
	}
	return false;
}

static void expect_refusal_of_option(int result)
{
	if (can_refuse_generic_options())
		EXPECT_ERRNO(result, EOPNOTSUPP);
	else
		EXPECT_OK(result);
}

static bool is_refused_aloud(int log, const char *name, int option, const void *value, size_t size)
{
	expect_refusal_of_option(setsockopt(new_socket(), SOL_SOCKET, option, value, size));
	return has_logged(log, name);
}

/* The log has a rate limit, so a line may take more than one try. */
static void expect_refused_option(const char *name, int option, const void *value, size_t size)
{
	int log = open_log();

	note("%s", name);
	WAIT_UNTIL(is_refused_aloud(log, name, option, value, size));
}

#define EXPECT_REFUSED(option, value) \
	expect_refused_option(#option, option, &(value), sizeof(value))

RDSX_CASE(refused_options)
{
	int one = 1, stamps = SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
	struct sock_filter drop_all = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog filter = { 1, &drop_all };
	struct sock_txtime txtime = { .clockid = CLOCK_MONOTONIC };

	EXPECT_REFUSED(SO_MARK, one);
	EXPECT_REFUSED(SO_PRIORITY, one);
	EXPECT_REFUSED(SO_MAX_PACING_RATE, one);
	EXPECT_REFUSED(SO_TXTIME, txtime);
	expect_refused_option("filter", SO_ATTACH_FILTER, &filter, sizeof(filter));
	EXPECT_REFUSED(SO_RCVMARK, one);
	EXPECT_REFUSED(SO_TIMESTAMPING, stamps);
}

static void expect_refused_control(struct pair *pair, int type, size_t size)
{
	struct control *control = ONE_CONTROL(type, &(__u64){ SOF_TIMESTAMPING_TX_SOFTWARE }, size);

	note("type %d", type);
	set_control_level(control, SOL_SOCKET);
	EXPECT_ERRNO(try_send_control(pair->tx.fd, pair->rx.name, "x", 1, 0, control), EOPNOTSUPP);
}

static bool is_mark_refused_aloud(int log, struct pair *pair)
{
	expect_refused_control(pair, SO_MARK, sizeof(int));
	return has_logged(log, "SO_MARK");
}

RDSX_CASE(refused_control_messages)
{
	struct pair pair = open_pair();
	int log = open_log();

	WAIT_UNTIL(is_mark_refused_aloud(log, &pair));
	expect_refused_control(&pair, SO_TIMESTAMPING_OLD, sizeof(int));
	expect_refused_control(&pair, SO_TIMESTAMPING_NEW, sizeof(int));
	expect_refused_control(&pair, SCM_TXTIME, sizeof(__u64));
	expect_delivery(&pair, 10);
}

RDSX_CASE(each_stamp_of_sending_is_refused)
{
	static const int flags[] = {
		SOF_TIMESTAMPING_TX_HARDWARE, SOF_TIMESTAMPING_TX_SOFTWARE,
		SOF_TIMESTAMPING_TX_SCHED, SOF_TIMESTAMPING_TX_ACK,
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		note("flag %#x", flags[i]);
		expect_refusal_of_option(try_set_int(new_socket(), SOL_SOCKET, SO_TIMESTAMPING_NEW,
						     flags[i]));
	}
}
