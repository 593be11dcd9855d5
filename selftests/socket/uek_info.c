// SPDX-License-Identifier: GPL-2.0
/* UEK's list of paths, and its longer records. */
#include <sched.h>
#include <time.h>

#include <linux/rdsx_uek.h>

#include "message.h"

#define USER_RESET 1

struct socket_record {
	struct rds_info_socket head;
	struct rds_uek_info_socket tail;
};

struct qp_record {
	struct rds_info_rdma_connection head;
	struct rds_uek_info_qp tail;
};

/* Monitoring programs have these offsets written into them. */
RDSX_CASE(layout)
{
	static const struct { int which, size; } lists[] = {
		{ RDS_INFO_SOCKETS, 52 },		{ RDS6_INFO_SOCKETS, 76 },
		{ RDS_INFO_IB_CONNECTIONS, 176 },	{ RDS6_INFO_IB_CONNECTIONS, 200 },
		{ RDS_INFO_CONNECTIONS, 42 },		{ RDS6_INFO_CONNECTIONS, 66 },
		{ RDS_UEK_INFO_CONN_PATHS, 346 },	{ RDS6_UEK_INFO_CONN_PATHS, 346 },
	};

	set_sysctl(UEK_ABI, 1);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		note("list %d", lists[i].which);
		EXPECT_EQ(read_list(lists[i].which).record_size, lists[i].size);
	}
	EXPECT_EQ(offsetof(struct socket_record, tail.congested), 32);
	EXPECT_EQ(offsetof(struct qp_record, tail.qp_num), 76);
	EXPECT_EQ(offsetof(struct qp_record, tail.dst_qp_num), 88);
	EXPECT_EQ(offsetof(struct qp_record, tail.send_bytes), 104);
	EXPECT_EQ(offsetof(struct rds_uek_info_paths, paths[1].reason), 50 + 37 + 24);
}

static struct rds_uek_info_socket socket_tail(union address name)
{
	struct list list = read_list(RDS_INFO_SOCKETS);
	struct socket_record *record = list.records;

	while (list.count && (record->head.bound_addr != name.v4.sin_addr.s_addr ||
			      record->head.bound_port != name.v4.sin_port)) {
		list.count--;
		record++;
	}
	EXPECT(list.count);
	return record->tail;
}

RDSX_CASE(sockets)
{
	struct pair pair = open_pair();

	set_sysctl(UEK_ABI, 1);
	congest(&pair);
	EXPECT_EQ(socket_tail(pair.tx.name).pid, getpid());
	EXPECT_EQ(socket_tail(pair.tx.name).congested, -1);
	EXPECT_EQ(socket_tail(pair.rx.name).congested, 1);
	EXPECT(is_our_transport(socket_tail(pair.rx.name).transport));
	EXPECT(!strcmp((char *)socket_tail(open_loopback_pair().rx.name).transport, "loopback"));
}

RDSX_CASE(pid_of_another_namespace)
{
	struct endpoint end = open_endpoint(config.addr);
	pid_t child;

	if (access("/proc/self/ns/pid", F_OK))
		skip_case("the kernel has no PID namespaces");
	set_sysctl(UEK_ABI, 1);
	EXPECT_OK(unshare(CLONE_NEWPID));
	child = EXPECT_OK(fork());
	if (!child) {
		EXPECT_EQ(socket_tail(end.name).pid, 0);
		EXPECT_EQ(socket_tail(open_endpoint(config.addr).name).pid, 1);
		_exit(0);
	}
	expect_child_passed(child);
}

static struct rds_uek_info_qp qp_tail(union address from, union address to)
{
	struct list list = read_list(config.transport == RDS_TRANS_IB ? RDS_INFO_IB_CONNECTIONS :
									RDS_INFO_IWARP_CONNECTIONS);
	struct qp_record *record = list.records;

	while (list.count && (record->head.src_addr != from.v4.sin_addr.s_addr ||
			      record->head.dst_addr != to.v4.sin_addr.s_addr || record->head.tos)) {
		list.count--;
		record++;
	}
	EXPECT(list.count);
	return record->tail;
}

DEFINE_CASE(rdma_links, true, RDMA_ONLY)
{
	struct pair pair = open_connected_pair();
	__u64 cookie = share(&pair, new_memory(PAGE), PAGE, 0);
	struct rds_uek_info_qp here, there, later;
	long by_cpu = read_counter("send_cpu_transfer");

	set_sysctl(UEK_ABI, 1);
	here = qp_tail(config.addr, config.addr2);
	there = qp_tail(config.addr2, config.addr);
	EXPECT(here.qp_num && here.qp_num != there.qp_num);
	EXPECT_EQ(here.dst_qp_num, config.transport == RDS_TRANS_IB ? there.qp_num : 0);
	EXPECT_EQ(there.dst_qp_num, config.transport == RDS_TRANS_IB ? here.qp_num : 0);
	EXPECT(here.frame_size > 4096 && here.recv_posted != here.recv_handled);

	expect_delivery(&pair, 50 * KIB);
	later = qp_tail(config.addr2, config.addr);
	EXPECT_EQ((later.recv_bytes - there.recv_bytes) / (10 * KIB), 5);
	EXPECT(later.recv_handled != there.recv_handled && later.recv_polls > there.recv_polls);
	EXPECT(later.recv_poll_ms < PATIENCE_MS);
	later = qp_tail(config.addr, config.addr2);
	EXPECT_EQ((later.send_bytes - here.send_bytes) / (10 * KIB), 5);
	EXPECT(later.send_posted != here.send_posted);

	transfer(&pair, transfer_args(cookie, 0, new_memory(PAGE), 300, WRITE_FLAGS));
	transfer(&pair, transfer_args(cookie, 0, new_memory(PAGE), 500, READ_FLAGS));
	by_cpu = read_counter("send_cpu_transfer") - by_cpu;
	later = qp_tail(config.addr, config.addr2);
	EXPECT_EQ(later.write_bytes - here.write_bytes, by_cpu ? 0 : 300);
	EXPECT_EQ(later.read_bytes - here.read_bytes, by_cpu ? 0 : 500);
}

/* The record of TOS 0, or NULL. */
static struct rds_uek_info_paths *find_paths(int which, union address from, union address to)
{
	struct list list = read_list(which);
	struct rds_uek_info_paths *record = list.records;

	from = from.any.sa_family == AF_INET ? v4_mapped(from) : from;
	to = to.any.sa_family == AF_INET ? v4_mapped(to) : to;
	for (; list.count--; record++)
		if (!memcmp(&record->laddr, &from.v6.sin6_addr, sizeof(struct in6_addr)) &&
		    !memcmp(&record->faddr, &to.v6.sin6_addr, sizeof(struct in6_addr)) &&
		    !record->tos && is_our_transport(record->transport))
			return record;
	return NULL;
}

static struct rds_uek_info_path only_path(union address to)
{
	struct rds_uek_info_paths *record = find_paths(RDS_UEK_INFO_CONN_PATHS, config.addr, to);

	EXPECT(record);
	EXPECT_EQ(record->nr_paths, 0);
	return record->paths[0];
}

RDSX_CASE(path_across_a_reset)
{
	struct rds_uek_reset reset = {
		0, config.addr.v4.sin_addr.s_addr, config.addr2.v4.sin_addr.s_addr,
	};
	struct pair pair = open_connected_pair();
	struct rds_uek_info_path path;
	time_t start = time(NULL);
	long resets = read_counter("conn_reset");

	EXPECT_OK(setsockopt(pair.tx.fd, SOL_RDS, RDS_UEK_CONN_RESET, &reset, sizeof(reset)));
	WAIT_UNTIL(read_counter("conn_reset") > resets);
	expect_delivery(&pair, 100);
	WAIT_UNTIL(only_path(config.addr2).flags == RDS_INFO_CONNECTION_FLAG_CONNECTED);
	path = only_path(config.addr2);
	EXPECT_EQ(path.reason, USER_RESET);
	EXPECT(path.attempts >= 1);
	EXPECT(start <= path.reset_time && path.reset_time <= path.attempt_time);
	EXPECT(path.attempt_time <= path.connect_time && path.connect_time <= time(NULL));
}

RDSX_CASE(path_to_a_dead_peer)
{
	struct rds_uek_info_path path;

	open_stuck_sender();
	WAIT_UNTIL(only_path(config.dead).attempts);
	path = only_path(config.dead);
	EXPECT(!(path.flags & RDS_INFO_CONNECTION_FLAG_CONNECTED));
	EXPECT(path.attempt_time && !path.connect_time && !path.reset_time);
}

RDSX_CASE(paths_ipv6)
{
	struct pair pair = open_pair6();

	expect_delivery(&pair, 100);
	EXPECT(find_paths(RDS6_UEK_INFO_CONN_PATHS, config.addr6, config.addr6_2));
	EXPECT(!find_paths(RDS_UEK_INFO_CONN_PATHS, config.addr6, config.addr6_2));
}
