/* SPDX-License-Identifier: GPL-2.0 */
/* rdsx-drive: traffic of the shapes that the tests, the soak and the scale benchmark need. */
#ifndef RDSX_DRIVE_H
#define RDSX_DRIVE_H

#include <pthread.h>

#include "lib/args.h"
#include "lib/rds.h"

#define STREAMS_MAX	(1U << 24)
#define SPREAD_BURST	16

/* Consecutive addresses, written FIRST or FIRST+COUNT. */
struct hosts {
	union addr first;
	u32 count;
};

struct options {
	struct hosts here;
	struct hosts there;
	u16 port;
	u16 other_port;
	u32 tos_count;
	u32 threads;
	u32 ports;
	u32 flows;
	u32 depth;
	u32 stream;
	int transport;
	u32 size;
	u32 buffer;
	u64 first;
	u64 count;
	u64 patience;
	u64 delay;
	const char *gate;
	bool reset;
	bool abort;
	bool cancel;
	bool echoes;
	bool marker;
	bool write;
	bool keep_socket;
};

/* A socket of a pulse. */
struct flow {
	int fd;
	struct sockaddr_storage to;
	socklen_t to_len;
	u64 sent;
	u64 echoed;
	/* A gap is reported once so many have been echoed. */
	u64 goal;
	u64 send_at;
	/* This is 0 while the flow waits for nothing. */
	u64 waits_since;
};

struct command {
	const char *name;
	int addresses;
	void (*run)(void);
};

extern struct options opt;

/* With -c, a flood cancels before every fourth datagram, and that one must arrive. */
static inline bool may_be_cancelled(u64 number)
{
	return opt.cancel && number % 4 != 3;
}

int run_command_line(int argc, char **argv, const char *shorts, void (*take_option)(int option),
		     const struct command *commands, size_t count);

union addr host_at(const struct hosts *hosts, u32 index, u16 port);
int open_bound(const union addr *addr, u8 tos);
void send_to(int fd, const void *data, size_t len, const union addr *to);
void allow_sockets(u32 count);
void await_acks(int fd, u64 patience);
bool gate_exists(void);
void await_gate(void);
pthread_t start_thread(void *(*run)(void *), void *arg);
void *alloc_pages(void);

int send_control(int fd, const void *data, size_t len, const union addr *to, int type,
		 const void *value, size_t size, int flags);
size_t receive_control(int fd, void *data, size_t len, int type, void *value, size_t size);
void send_transfer(int fd, const union addr *to, u64 cookie, void *memory, u64 flags, u64 token);

void payload_fill(void *data, u32 size, u32 stream, u64 number);
u32 payload_stream(const void *data, u32 size);
u32 payload_number(const void *data);
void payload_check(const void *data, size_t len, u32 size, u32 stream, u64 number);

void read_streams(int fd);
void pulse_flows(struct flow *flows, u32 count);

void run_source(void);
void run_sink(void);
void run_flood(void);
void run_beside(void);
void run_echo(void);
void run_mesh(void);
void run_pulse(void);
void run_tipc_pulse(void);
void run_tipc_echo(void);
void run_recv(void);
void run_prefer(void);
void run_poll(void);
void run_epoll(void);
void run_dead(void);
void run_watch(void);
void run_lend(void);
void run_borrow(void);
void run_cancel(void);
void run_offer(void);
void run_stale(void);
void run_reset(void);
void run_spread(void);
void run_collect(void);
void run_steady(void);
void run_burst(void);
void run_zerocopy(void);

#endif
