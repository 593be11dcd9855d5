/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each sender and each receiver is a worker: one socket and one thread. A link
 * is a worker's end of a flow, which joins one sender to one receiver. Workers
 * only move and check datagrams. The main thread reads their atomic members,
 * so it can still report when a worker is stuck in the kernel.
 */
#ifndef RDSX_TOOLS_STRESS_H
#define RDSX_TOOLS_STRESS_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/uio.h>

#include "lib/rds.h"
#include "tally.h"

struct node {
	union addr addr;
	const char *network;	/* empty if none was named */
	bool alone;		/* on that network */
	bool sends;
	bool receives;
	bool local;		/* this process plays it */
};

struct range {
	u32 min;
	u32 max;
};

/* A page on most machines. It is fixed because both ends must derive the same offsets. */
#define OFFSETS	4096U

#define ATOMIC_SIZE	8U

enum rdma_mode {
	RDMA_NONE, RDMA_READ, RDMA_WRITE, RDMA_MIXED = RDMA_READ | RDMA_WRITE, RDMA_ATOMIC
};

/* Times are in nanoseconds. */
struct options {
	struct node *nodes;
	u32 nr_nodes;
	u32 jobs;
	u32 senders;
	u32 receivers;
	u32 depth;
	struct range request;
	struct range reply;
	enum rdma_mode rdma;
	struct range rdma_size;
	bool reuse_regions;
	u64 offset;		/* in a page, or NEVER to vary it */
	u64 spoil;		/* or NEVER */
	u64 count;		/* or NEVER */
	u64 duration;		/* or NEVER */
	u64 stall_timeout;
	u64 join_timeout;
	u64 seed;
	u32 sndbuf;		/* 0 to fit the load */
	u32 rcvbuf;
	union addr control;
	u8 tos;
	bool sweep;
	bool one_way;
	bool quiet;
	bool stop;
};

/* One direction of a flow. These and a number determine each of its datagrams. */
struct stream {
	u64 key;
	u64 stamp_key;
	struct range size;
};

/* What a link has in the RDMA modes, which rdma.h describes. */
struct link_rdma {
	struct stream read;
	struct stream write;
	struct slot *slots;	/* by number modulo depth */

	/* For a receiver. */
	atomic_ullong offered;	/* requests that came in order, with a cookie */
	atomic_ullong next_fetch;
	atomic_ullong settled;	/* requests whose last status has come */
};

struct link {
	union addr peer;
	size_t flow;
	struct stream out;
	struct stream in;
	atomic_ullong next_out;
	atomic_ullong next_in;	/* one more than the highest number received */
	atomic_bool congested;
	u64 holes;		/* bit n: next_in - 1 - n has not come */
	u64 *sent_at;		/* of the requests in flight, by number modulo depth */
	struct link_rdma rdma;

	/* For the main thread alone. */
	u64 total_in;		/* what the sender says it sent, or NEVER */
	u64 progress;
	u64 progress_at;
};

struct worker {
	u32 node;
	u32 job;
	u32 index;		/* among the job's senders, or its receivers */
	bool is_sender;
	int fd;
	union addr addr;
	pthread_t thread;
	struct link *links;	/* in the order of link_compare() */
	size_t nr_links;
	size_t turn;		/* the link that sends next */
	char *buffer;
	atomic_bool full;	/* waiting for POLLOUT */
	atomic_bool finished;	/* a sender that will send no more */
	atomic_ullong tally[TALLY_SIZE];
};

struct worker_name {
	char text[128];
};

extern struct options opts;
extern const char * const rdma_mode_names[];
extern struct worker *workers;
extern size_t nr_workers;

#define worker_str(worker)	(worker_format(worker).text)

/* options.c */
void options_parse(int argc, char **argv);
u64 options_digest(void);

/* nodes.c */
void nodes_add(const char *text);
void nodes_survey(void);
bool nodes_talk(u32 a, u32 b);
void nodes_choose_local(const char * const *names, size_t count);
u64 nodes_digest(u64 digest);

/* plan.c */
size_t plan_nr_ports(void);
size_t plan_nr_flows(void);
void plan_open_sockets(u64 *ports);
void plan_link(const u64 *ports, u64 run_id);
struct link *plan_find_link(const struct worker *worker, const union addr *peer);
struct worker_name worker_format(const struct worker *worker);

/* payload.c */
u64 mix(u64 a, u64 b);
void payload_init(void);
u32 payload_build(const struct stream *stream, u64 seq, u64 *stamp, struct iovec iov[2]);
bool payload_matches(const struct stream *stream, u64 seq, const char *data, size_t len);
u64 payload_identify(const struct stream *stream, u64 expected, const char *data, size_t len);
size_t payload_difference(const struct stream *stream, u64 seq, const char *data, size_t len);
u32 payload_size(const struct stream *stream, u64 seq);

/* check.c */
__printf(3, 4)
void check_fault(const struct worker *worker, const union addr *from, const char *fmt, ...);
void check_datagram(struct worker *worker, const union addr *from, size_t len, const u64 *cookie);
void check_totals(void);
bool check_failed(void);

/* worker.c */
void workers_start(void);
void workers_stop_sending(void);
bool workers_end(void);
void workers_tally(u64 *tally);
int workers_error(const char **call);
bool link_may_send(const struct worker *worker, const struct link *link);

/* watch.c */
void watch_start(void);
bool watch_sending_over(void);
void watch_get_sent(u64 *flows);
void watch_set_totals(const u64 *flows);
bool watch_drained(void);
bool watch_stalled(void);
void watch_report(void);

/* report.c */
void report_start(void);
void report_interval(u64 elapsed);
int report_summary(const u64 *tally, u64 elapsed, bool whole_run);

#endif
