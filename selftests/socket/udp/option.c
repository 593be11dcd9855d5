// SPDX-License-Identifier: GPL-2.0
/* Every option at SOL_SOCKET: its default, setting it, and what it then reads. */
#include <sys/syscall.h>

#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/net_tstamp.h>

#include "udp.h"

/* Numbers up to this are tried too, for the options of kernels newer than our headers. */
#define LAST_NUMBER 100

#ifndef SO_RCVPRIORITY
#define SO_RCVPRIORITY 82
#endif

struct option {
	const char *name;
	int number;
	const void *value;
	socklen_t length;
	bool opaque;	/* its value is particular to each socket, or of use only to TCP */
};

static struct sock_filter drop_all = BPF_STMT(BPF_RET | BPF_K, 0);
static const struct sock_fprog filter = { 1, &drop_all };
static const __s64 wide_time[2] = { 3, 500000 };
static const long old_time[2] = { 3, 500000 };
static const int one = 1, size = 10000, pair_of_ints[2] = { 1, 0 }, none;
static const int rx_stamps = SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
static const int tx_stamps = SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
static int program = -1;

#define NAMED(name, number, value) { name, number, &(value), sizeof(value), false }
#define WITH(number, value) NAMED(#number, number, value)
#define FLAG(number) NAMED(#number, number, one)
#define OPAQUE(number) { #number, number, &one, sizeof(one), true }

static const struct option options[] = {
	FLAG(SO_DEBUG), FLAG(SO_REUSEADDR), FLAG(SO_TYPE), FLAG(SO_ERROR), FLAG(SO_DONTROUTE),
	FLAG(SO_BROADCAST), WITH(SO_SNDBUF, size), WITH(SO_RCVBUF, size),
	WITH(SO_SNDBUFFORCE, size), WITH(SO_RCVBUFFORCE, size), FLAG(SO_KEEPALIVE),
	FLAG(SO_OOBINLINE), FLAG(SO_NO_CHECK), FLAG(SO_PRIORITY), WITH(SO_LINGER, pair_of_ints),
	NAMED("SO_PRIORITY of 0", SO_PRIORITY, none), FLAG(SO_BSDCOMPAT), FLAG(SO_REUSEPORT),
	FLAG(SO_PASSCRED), FLAG(SO_PEERCRED), WITH(SO_RCVLOWAT, size), WITH(SO_SNDLOWAT, size),
	WITH(SO_RCVTIMEO_OLD, old_time), WITH(SO_SNDTIMEO_OLD, old_time),
	WITH(SO_RCVTIMEO_NEW, wide_time), WITH(SO_SNDTIMEO_NEW, wide_time),
	WITH(SO_BINDTODEVICE, "lo"), FLAG(SO_BINDTOIFINDEX), WITH(SO_ATTACH_FILTER, filter),
	FLAG(SO_DETACH_FILTER), FLAG(SO_LOCK_FILTER), WITH(SO_ATTACH_BPF, program),
	WITH(SO_ATTACH_REUSEPORT_CBPF, filter), WITH(SO_ATTACH_REUSEPORT_EBPF, program),
	FLAG(SO_DETACH_REUSEPORT_BPF), FLAG(SO_BPF_EXTENSIONS), FLAG(SO_PEERNAME),
	FLAG(SO_ACCEPTCONN), FLAG(SO_PEERSEC), FLAG(SO_PASSSEC), FLAG(SO_MARK), FLAG(SO_RCVMARK),
	FLAG(SO_PROTOCOL), FLAG(SO_DOMAIN), FLAG(SO_RXQ_OVFL), FLAG(SO_WIFI_STATUS),
	FLAG(SO_PEEK_OFF), FLAG(SO_NOFCS), FLAG(SO_SELECT_ERR_QUEUE), FLAG(SO_BUSY_POLL),
	FLAG(SO_PREFER_BUSY_POLL), FLAG(SO_BUSY_POLL_BUDGET), WITH(SO_MAX_PACING_RATE, size),
	FLAG(SO_INCOMING_CPU), FLAG(SO_INCOMING_NAPI_ID), FLAG(SO_CNX_ADVICE), FLAG(SO_MEMINFO),
	OPAQUE(SO_COOKIE), OPAQUE(SO_NETNS_COOKIE), FLAG(SO_PEERGROUPS), FLAG(SO_ZEROCOPY),
	WITH(SO_TXTIME, pair_of_ints), FLAG(SO_BUF_LOCK), FLAG(SO_RESERVE_MEM), OPAQUE(SO_TXREHASH),
	FLAG(SO_TIMESTAMP_OLD), FLAG(SO_TIMESTAMP_NEW), FLAG(SO_TIMESTAMPNS_OLD),
	FLAG(SO_TIMESTAMPNS_NEW), WITH(SO_TIMESTAMPING_OLD, rx_stamps),
	WITH(SO_TIMESTAMPING_NEW, rx_stamps), FLAG(SO_RCVPRIORITY),
	NAMED("SO_TIMESTAMPING for sending", SO_TIMESTAMPING_OLD, tx_stamps),
	NAMED("SO_TIMESTAMPING for sending", SO_TIMESTAMPING_NEW, tx_stamps),
};

static void see_value(int fd, const struct option *option)
{
	socklen_t length = option->opaque ? sizeof(__u64) : 4 * sizeof(int);
	int words[4] = {};

	if (getsockopt(fd, SOL_SOCKET, option->number, words, &length))
		see_status(-1);
	else if (option->opaque)
		see("%u bytes", length);
	else if (length == sizeof(int))
		see("%d", *words);
	else
		see("%u: %x %x %x %x", length, words[0], words[1], words[2], words[3]);
}

static void set_and_get(const void *arg)
{
	int fds[] = { side_socket(), side_endpoint(side_socket(), config.addr).fd };
	const struct option *option = arg;

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		see_value(fds[i], option);
		see_status(setsockopt(fds[i], SOL_SOCKET, option->number, option->value,
				      option->length));
		see_value(fds[i], option);
	}
}

/* Return: a filter that drops all, or -1 on a kernel without bpf(). */
static int load_program(void)
{
	struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K }, { .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = USER_ADDRESS(code);
	attr.insn_cnt = ARRAY_SIZE(code);
	attr.license = USER_ADDRESS("GPL");
	return syscall(__NR_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

static bool is_named(int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].number == number)
			return true;
	return false;
}

static bool kernel_has(const struct option *option)
{
	int fd, result;

	if (option->value == &program)
		return program >= 0;
	if (option->number != SO_RCVPRIORITY)
		return true;
	fd = EXPECT_OK(socket(AF_INET, SOCK_DGRAM, 0));
	result = try_set_int(fd, SOL_SOCKET, SO_RCVPRIORITY, 0);
	close(fd);
	return !result;
}

void compare_options(void)
{
	program = load_program();
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (kernel_has(&options[i])) {
			compare(options[i].name, set_and_get, &options[i]);
		} else {
			ksft_print_msg("this kernel cannot take %s\n", options[i].name);
			find_row(options[i].name);
		}
	}

	for (int number = 0; number <= LAST_NUMBER; number++) {
		char name[16];

		snprintf(name, sizeof(name), "option %d", number);
		if (!is_named(number))
			compare(name, set_and_get, &(struct option)NAMED(name, number, one));
	}
}
