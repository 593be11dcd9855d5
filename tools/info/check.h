/* SPDX-License-Identifier: GPL-2.0 */
/* --check: the chain from the modules to a peer's answer. */
#ifndef RDSX_TOOLS_CHECK_H
#define RDSX_TOOLS_CHECK_H

#include "info.h"
#include "lib/escape.h"

/* An address as part of a message, and as a word of a command. */
#define addr_shown(addr)	for_terminal(addr_str(addr))
#define addr_word(addr)		for_shell(addr_str(addr))

/* A port of an RDMA device, once for each interface on it. */
struct port {
	char device[NL_NAME_SIZE];
	unsigned int number;
	char netdev[IF_NAMESIZE];	/* empty if there is none */
	char parent[IF_NAMESIZE];	/* the interface that rxe was added on, else empty */
	bool active;
	const struct transport *transport;
};

/* An address of this host. */
struct source {
	union addr addr;
	union addr mask;
	char netdev[IF_NAMESIZE];
	unsigned int flags;		/* IFF_* */
	const struct port *port;	/* NULL if none is known */

	/* From source_ask(). */
	const struct transport *carrier;	/* NULL if no loaded transport has it */
	u16 listen_port;
	bool listening;
};

struct host {
	bool first_namespace;
	struct port *ports;
	size_t nr_ports;
	struct source *sources;
	size_t nr_sources;
};

void host_survey(struct host *host);
struct source *source_at(const struct host *host, const union addr *addr);
void source_ask(struct source *source);
struct source source_describe(const struct host *host, const union addr *addr);
bool source_lacks(const struct source *source, const struct transport *transport);
bool source_is_neighbour(const struct source *source, const union addr *peer);
bool port_gsi_failed(const struct port *port);

struct check {
	struct host host;
	/* The addresses under test. With a PEER or --local there is at most one. */
	struct source **sources;
	size_t nr_sources;
	int route_err;

	/* The ping that also sets off the handshake. */
	int fd;
	u64 deadline;
	bool answered;

	/* The peer has not said which transport its sockets use. */
	bool transport_unknown;
};

#define LOOK_INTERVAL	(100 * NSEC_PER_MSEC)

/* What is held up for less than this may only be busy. */
static inline u64 patience_ms(void)
{
	return min_u64(SILENCE_MS, opts.timeout / NSEC_PER_MSEC);
}

bool wait_for_next_look(u64 start);
int ping_send(int *fd, const union addr *from, const union addr *to, u8 tos,
	      const struct transport *transport);
bool ping_await(int fd, const union addr *peer, u64 deadline);

/*
 * A link reports through these, and returns whether it is whole. Names must be
 * escaped already. A broken link ends with its cure, which returns false.
 */
enum place_of_cure { HERE, ON_PEER };

__printf(1, 2) bool whole(const char *fmt, ...);
__printf(1, 2) void warning(const char *fmt, ...);
__printf(2, 3) void warning_with(const char *advice, const char *fmt, ...);
bool warn_of_some(struct conns conns, void (*warn)(const struct conn *conn));
__printf(1, 2) void broken(const char *fmt, ...);
__printf(3, 4) bool cure(enum place_of_cure place, const char *advice, const char *fmt, ...);

/* The arguments of a cure. */
struct advice {
	enum place_of_cure place;
	const char *text;
	const char *command;
};

const struct advice *cause_advice(const struct cause *cause);
const struct advice *key_advice(enum rdsx_reason reason);
const char *key_remark(const struct conn *conn);
void warn_of_reset(const struct conn *conn);
bool warn_of_detours(void);

/* Cures that several links share. The first two also report what is broken. */
bool check_gsi(const struct port *port);
bool explain_stall(const struct host *host, const struct conn *conn, enum stall stall);
bool cure_transports(const struct host *host, const struct source *source,
		     const union addr *peer, const struct transport *theirs);
bool cure_lacking(const struct host *host, const struct source *source,
		  const struct transport *transport);
bool cure_congestion(enum place_of_cure place);
bool cure_limit(void);

bool check_conflict(struct check *check);
bool check_modules(struct check *check);
bool check_devices(struct check *check);
bool check_addresses(struct check *check);
bool check_route(struct check *check);
bool check_listener(struct check *check);
bool check_keys(struct check *check);
bool check_handshake(struct check *check);
bool check_ping(struct check *check);
bool check_transport(struct check *check);
bool check_queues(struct check *check);
bool check_sockets(struct check *check);
bool check_paths(struct check *check);
bool check_resets(struct check *check);

#endif
