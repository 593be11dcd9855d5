/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rdsx-load: pairs of processes that exchange numbered datagrams with blocking
 * calls, and do as little else as they can. The client's process of a pair
 * drives, the server's answers.
 */
#ifndef RDSX_BENCH_LOAD_H
#define RDSX_BENCH_LOAD_H

#include <stdatomic.h>

#include "lib/channel.h"
#include "lib/latency.h"
#include "lib/snapshot.h"

#define SIZE_MIN	16	/* a number at each end */
#define PAIRS_MAX	256
#define DEPTH_MAX	256
#define BATCH_MAX	256
#define BUFFER_MAX	(1U << 29)

enum protocol { PROTOCOL_RDS, PROTOCOL_TCP, PROTOCOL_TIPC };
enum transfer { TRANSFER_NONE, TRANSFER_READ, TRANSFER_WRITE, TRANSFER_REGION };

/* What one pair does. */
struct plan {
	u32 size;
	u32 depth;	/* requests outstanding; 0 for a one-way stream */
	u32 batch;	/* datagrams for each sendmmsg and recvmmsg; 0 for plain calls */
	u32 buffer;
	u32 protocol;
	u32 transfer;	/* with one, @size and @depth are those of the transfers */
	u32 huge;
	u32 busy_poll;	/* microseconds */
	u32 epoll;
};

struct options {
	union addr local, peer;
	struct plan plan;
	u32 pairs;
	u32 bulk_size;
	u16 port;
	const char *perf_control;
	u64 warm_up, time, timeout;
	bool serve, both, latency, counters;
};

/* One end of a pair. */
struct link {
	struct plan plan;
	int fd, epoll;
	union addr peer;
	socklen_t peer_len;	/* 0 if the socket is connected */
	u64 sent, received;
	char *data;
	struct mmsghdr *batch;

	u64 *memory;		/* a slot for each transfer that is outstanding */
	u64 cookie;
	u64 checked;
	u32 slot_of[DEPTH_MAX];	/* by the number of the request */
};

/* Written by a driver and read by its parent. Drivers share no cache line. */
struct tally {
	_Alignas(128) _Atomic u64 datagrams;
	u64 end;
	u64 latency[LATENCY_BUCKETS];
};

struct board {
	atomic_bool stop;
	struct tally tally[PAIRS_MAX + 1];	/* the bulk stream's comes last */
};

/* options.c */
void parse_options(int argc, char **argv, struct options *opts);
const char *plan_fault(const struct plan *plan);

/* control.c */
int connect_to(const struct options *opts, u16 port);
int accept_one(int listener, union addr *peer);
struct channel control_connect(const struct options *opts);
struct channel control_answer(int listener, u64 timeout);
void control_put(struct channel *control, u64 value);
u64 control_get(struct channel *control);
void control_put_plan(struct channel *control, const struct plan *plan);
struct plan control_get_plan(struct channel *control);

/* link.c */
u16 local_port(int fd);
struct link link_connect(struct channel *control, const struct plan *plan,
			 const struct options *opts);
struct link link_answer(struct channel *control, const union addr *local);

/* wait.c */
void link_wait_setup(struct link *link);
void link_wait_epoll(const struct link *link);

/* Call before each receiving call. */
static inline void link_wait(const struct link *link)
{
	if (link->plan.epoll)
		link_wait_epoll(link);
}

/* datagram.c */
void datagram_setup(struct link *link);
void datagram_stamp(struct link *link, char *data, u32 size, bool last);
bool datagram_check(struct link *link, const char *data, size_t got, u32 size);
void datagram_send(struct link *link, u32 size, bool last);
bool datagram_receive(struct link *link, u32 size);
void datagram_send_batch(struct link *link);
bool datagram_receive_batch(struct link *link);

/* transfer.c */
void transfer_setup_client(struct link *link);
void transfer_start(struct link *link, u32 index);
u32 transfer_await(struct link *link, u32 *slots, u32 most);
_Noreturn void transfer_answer(struct link *link);

/* traffic.c */
void drive(struct link *link, const atomic_bool *stop, struct tally *tally, bool timed);
_Noreturn void answer(struct link *link);

/* process.c */
pid_t fork_worker(int *channel);
void end_workers(const pid_t *pids, u32 count);

/* report.c */
void report(const struct options *opts, const struct board *board,
	    const struct snapshot *before, const struct snapshot *after);

/* client.c, server.c */
void run_client(const struct options *opts);
void run_server(int listener, const union addr *local, u64 timeout);

#endif
