/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rdsx-test runs the other tools on two hosts, one step after another. The two
 * processes tell each other all that they find, so they take the same course
 * and write the same findings.
 */
#ifndef RDSX_TOOLS_TEST_H
#define RDSX_TOOLS_TEST_H

#include <sys/types.h>

#include "lib/transport.h"

/* An array of this size has an entry for each host, in the order of the command line. */
#define NR_HOSTS	2

/* Times are in nanoseconds. */
struct options {
	union addr hosts[NR_HOSTS];
	unsigned int self;
	union addr control;
	u64 duration;
	u64 stall_timeout;
	u64 join_timeout;
	const char *output;
	u8 tos;
	bool force;
};

/* Printable ASCII, tabs and newlines, without a backquote. So it cannot end a code block. */
struct text {
	char *chars;		/* NULL while it is empty */
	size_t len;
};

/* A step has the outcome of one host or of the other, whichever is later in this list. */
enum outcome {
	PASSED,
	NOT_PERMITTED,
	NOT_SUPPORTED,
	FAILED,
	HUNG,
	/* These are never sent. */
	LEFT_OUT,
	NOT_REACHED,
	NR_OUTCOMES,
};

enum step_kind { STEP_CHECK, STEP_LOAD, STEP_RESETS, STEP_BENCHMARK };

struct step {
	const char *name;
	const char *title;
	enum step_kind kind;
	const char *load;	/* options of rdsx-stress; without -c it runs for --duration */
	const char *rdma;	/* its mode, or NULL */
	const char *rdma_size;
};

enum evidence { EVIDENCE_OUTPUT, EVIDENCE_CONNECTION, EVIDENCE_LOG, NR_EVIDENCE };

struct result {
	enum outcome outcome;
	enum outcome of_host[NR_HOSTS];
	u64 elapsed;
	char figures[128];
	struct text evidence[NR_HOSTS][NR_EVIDENCE];
};

enum carrier { CARRIER_UNKNOWN, CARRIER_ADAPTER, CARRIER_SOFTWARE, CARRIER_TCP, NR_CARRIERS };

struct host {
	enum carrier carrier;
	struct text facts;
};

/* What this host's address is on. A name that is not known is empty. */
struct device {
	const struct transport *transport;	/* NULL if the address cannot be bound */
	char netdev[IF_NAMESIZE];
	char name[64];
	char driver[64];
	char bus_address[64];
	unsigned int port;
	bool software;
};

struct child {
	pid_t pid;
	int pidfd;
	int output;
	struct text command;
};

#define CHILD_NOT_FOUND	127
/* These are beyond all exit codes. */
#define CHILD_KILLED	256
#define CHILD_HUNG	257

extern struct options opts;
extern struct device device;
extern struct host hosts[NR_HOSTS];
extern const struct step steps[];
extern struct result results[];
extern const size_t nr_steps;
extern int stop_signals;
extern unsigned int children_stuck;	/* in the kernel, though they were killed */

#define own_addr	(&opts.hosts[opts.self])
#define peer_addr	(&opts.hosts[!opts.self])

static inline double seconds(u64 ns)
{
	return (double)ns / NSEC_PER_SEC;
}

static inline bool is_failure(enum outcome outcome)
{
	return outcome == FAILED || outcome == HUNG;
}

/* options.c */
void options_parse(int argc, char **argv);
struct text options_shared(void);

/* steps.c */
void steps_choose(const char *names);
void steps_leave_out(enum step_kind kind);
u64 steps_digest(void);

/* run.c */
u64 run_limit(void);
void run_step(const struct step *step, struct result *result);

/* peer.c */
void peer_meet(void);
bool peer_lost(void);
u64 peer_swap(u64 value, u64 bound);
void peer_swap_text(struct text *own, struct text *theirs);

/* child.c */
void children_prepare(void);
bool interrupted(void);
__printf(2, 3) void child_start(struct child *child, const char *fmt, ...);
bool child_await_line(struct child *child, const char *start, u64 deadline);
int child_finish(struct child *child, u64 deadline, struct text *transcript);
__printf(3, 4) int child_run(struct text *transcript, u64 limit, const char *fmt, ...);

/* device.c */
void device_find(void);

/* host.c */
void host_describe(struct host *host);

/* log.c */
void log_open(void);
void log_read(void);
struct text log_take(void);

/* text.c */
void text_add(struct text *text, const char *bytes, size_t len);
__printf(2, 3) void text_printf(struct text *text, const char *fmt, ...);
void text_cut(struct text *text, size_t limit);
const char *text_str(const struct text *text);
void text_free(struct text *text);

/* report.c */
void report_open(void);
void report_print_step(const struct step *step, const struct result *result);
int report_write(void);

#endif
