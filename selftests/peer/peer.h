/* SPDX-License-Identifier: GPL-2.0 */
/* The test peer. "The host" is the one under test. At most two QPs exist at a time. */
#ifndef PEER_PEER_H
#define PEER_PEER_H

#include <endian.h>
#include <kselftest.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <string.h>

#include "cipher.h"
#include "protocol.h"
#include "witness.h"

#define WINDOW		32
#define FRAME_BYTES	32768
/* Has room for a frame that is too long for the host. */
#define SLOT_BYTES	(FRAME_BYTES + 4096)
#define PING_PORT	77
#define UNBOUND_PORT	4001

/* For what must happen, and for watching that something does not. */
#define PATIENCE_MS	20000
#define QUIET_MS	300

struct setup {
	bool			iwarp;
	bool			tcp;
	struct sockaddr_in	local;
	struct sockaddr_in	host;
	struct in_addr		bystander;	/* has a connection to the host, at TOS 0 */
};

enum link_state { CONNECTING, UP, REJECTED, CLOSED };

/* What the host has sent. */
struct seen {
	unsigned int	frames;
	unsigned int	longest;
	unsigned int	bundles;
	unsigned int	maps;
	unsigned int	pongs;
	unsigned int	takes;
	unsigned int	refusals;	/* results of transfers, which can only be that */
	unsigned int	numbered;
	unsigned int	numbered_bytes;
	unsigned int	most_credits;
	uint64_t	seq;
	uint64_t	ack;
	bool		congested;	/* READER_PORT is */
};

struct link {
	/* A case may change these before it connects. */
	struct greeting		request;
	struct terms		terms;
	struct join		join;		/* replaces the request, if @joins */
	bool			joins;
	struct sockaddr_in	local;
	struct sockaddr_in	host;
	bool			second;		/* its QP exists beside another */
	bool			bare;		/* it takes no frames, so on RoCE it needs no QP */

	enum link_state		state;
	union answer		answer;
	bool			rdsx_peer;
	bool			withhold_acks;

	uint64_t		next_seq;
	unsigned int		credits;	/* frames that we may send */
	unsigned int		posted;		/* buffers that the host has not been told of */
	bool			ack_due;
	struct seen		seen;
	struct header		partial;	/* the first fragment of what is arriving */
	uint32_t		partial_bytes;

	bool			encrypted;
	struct cipher		tx;
	struct cipher		rx;
	/* The host's last encrypted frame or record, as it came and in clear. */
	uint8_t			sealed[FRAME_BYTES];
	size_t			sealed_len;
	uint8_t			clear[FRAME_BYTES];
	size_t			clear_len;
	size_t			clear_taken;

	struct rdma_cm_id	*id;
	struct ibv_comp_channel	*channel;
	struct ibv_cq		*cq;
	struct ibv_mr		*mr;
	unsigned int		sends_posted;
	unsigned int		sends_done;
	unsigned int		sends_failed;

	int			fd;		/* on TCP, in place of all those; else -1 */
};

struct test {
	const char	*name;
	void		(*run)(struct link *link);
	/* What @run does to the link, for cases that have the rest in common. */
	void		(*act)(struct link *link);
};

/* case.c */
extern struct setup setup;
extern const struct test *current;
__printf(1, 2) _Noreturn void fail(const char *fmt, ...);
void expect_range(const char *what, int64_t value, int64_t least, int64_t most);
int64_t now_ms(void);
unsigned int case_number(void);
void run_tests(const struct test *const *groups, void (*begin)(struct link *link));

#define EXPECT(condition) \
	((condition) ? (void)0 : fail("%s: not so: %s", __func__, #condition))

static inline void expect_equal(const char *what, int64_t value, int64_t wanted)
{
	expect_range(what, value, wanted, wanted);
}

/* Each list ends with an empty member. */
extern const struct test good_tests[], malformed_tests[], refused_tests[], greedy_tests[];
extern const struct test silent_tests[], join_tests[], stream_tests[], transfer_tests[];

/* good.c */
void expect_plain_mode(struct link *link);

/* malformed.c */
void expect_fatal(struct link *link, const char *counted_as);

/* join.c */
void join_init(struct link *link);

/* stream.c */
void stream_adopt(struct link *link, int fd);
void stream_dial(struct link *link, bool low_port);
void stream_connect(struct link *link, bool low_port);
void stream_close(struct link *link);
void stream_write(struct link *link, const void *data, size_t len);
bool stream_read(struct link *link, void *data, size_t len);
bool stream_poll(struct link *link, int64_t deadline);
void stream_greet(struct link *link);
void stream_take(struct link *link);
void stream_open(struct link *link);

/* sealed.c */
size_t seal(struct link *link, uint8_t *to, const void *data, size_t len);
void send_raw(struct link *link, const void *data, size_t len);
void send_encrypted(struct link *link, const struct header *header, const void *payload,
		    size_t len);
void open_frame(struct link *link, const void *frame, size_t size);
bool read_records(struct link *link, void *data, size_t len);

/* ask.c */
void witness_connect(const struct sockaddr_in *control);
void witness_reset(uint8_t tos);
void ask_begin(struct question question);
int64_t ask_end(void);
int64_t ask(struct question question);
int64_t counter(const char *name);
int64_t fabric_counter(const char *name);
int64_t logged(const char *text);
void expect_counter(const char *name, int64_t wanted);

/* qp.c */
void qp_request(struct link *link, const void *data, size_t len);
void qp_connect(struct link *link);
void qp_listen(void);
void qp_take_request(struct link *link, void *data, size_t len);
void qp_reject(struct link *link, const void *data, size_t len);
void qp_accept(struct link *link, const void *data, size_t len);
void qp_close(struct link *link);
void qp_post(struct link *link, const void *head, size_t head_len, const void *rest, size_t len);
uint8_t *qp_scratch(struct link *link);
void qp_transfer(struct link *link, enum ibv_wr_opcode opcode, uint32_t rkey);
bool qp_poll(struct link *link, int64_t deadline);

/* handshake.c */
void link_init(struct link *link, uint8_t tos);
bool link_poll(struct link *link, int64_t deadline);
void take_reply(struct link *link);
void link_connect(struct link *link);
void nudge(struct link *link);
void link_greet(struct link *link);
void link_open(struct link *link);
void link_close(struct link *link);
void expect_hang_up(struct link *link);

/* send.c */
uint16_t checksum(const struct header *header);
bool may_send(const struct link *link);
bool serve(struct link *link, int64_t deadline);
void await(struct link *link, const unsigned int *count, unsigned int least, const char *what);
struct header datagram_header(struct link *link, uint16_t sport, uint16_t dport, uint32_t len);
void stamp(struct link *link, struct header *header);
void send_sealed(struct link *link, struct header header, const void *payload, size_t len);
void send_frame(struct link *link, struct header header, const void *payload, size_t len);
void send_control(struct link *link, uint8_t type, const void *payload, size_t len);
void send_numbered(struct link *link, uint32_t number, uint32_t len, uint32_t fragment);
size_t put_entry(void *to, uint32_t index, uint16_t sport, uint16_t dport, uint16_t len);
void send_bundle(struct link *link, const void *entries, size_t len, unsigned int count);
void ping(struct link *link);
void synchronize(struct link *link);

/* receive.c */
void take_result(struct link *link, const struct header *header);
void receive_frame(struct link *link, const void *frame, uint32_t size);

#endif
