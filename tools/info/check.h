/* SPDX-License-Identifier: GPL-2.0 */
/* --check: the chain from the modules to a peer's answer. */
#ifndef RDSX_TOOLS_CHECK_H
#define RDSX_TOOLS_CHECK_H

#include "conn.h"
#include "lib/escape.h"

/* An address as part of a message, and as a word of a command. */
#define addr_shown(addr)	for_terminal(addr_str(addr))
#define addr_word(addr)		for_shell(addr_str(addr))

/* A port of an RDMA device, once for each interface on it. */
struct port {
	char device[NL_NAME_SIZE];
	unsigned int number;
	char netdev[IF_NAMESIZE];	/* empty if there is none */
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
void source_ask(struct source *source);
bool source_is_neighbour(const struct source *source, const union addr *peer);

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
};

/*
 * A link reports through these, and returns whether it is whole. Names must be
 * escaped already. A broken link ends with its cure, which returns false.
 */
enum place_of_cure { HERE, ON_PEER };

__printf(1, 2) bool whole(const char *fmt, ...);
__printf(1, 2) void warning(const char *fmt, ...);
__printf(1, 2) void broken(const char *fmt, ...);
__printf(3, 4) bool cure(enum place_of_cure place, const char *advice, const char *fmt, ...);

bool check_conflict(struct check *check);
bool check_modules(struct check *check);
bool check_devices(struct check *check);
bool check_addresses(struct check *check);
bool check_route(struct check *check);
bool check_listener(struct check *check);
bool check_handshake(struct check *check);
bool check_ping(struct check *check);

#endif
