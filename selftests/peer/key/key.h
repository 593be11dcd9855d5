/* SPDX-License-Identifier: GPL-2.0 */
/* The test peer's side of "Keys" in Documentation/internals/wire.md. */
#ifndef PEER_KEY_H
#define PEER_KEY_H

#include <netinet/in.h>

#include "../peer.h"

#define DH_BYTES	32
#define PAYLOAD_BYTES	4
#define PRIVATE_BYTES	56
#define MARK_OFFSET	8

enum { MARK_REQUEST = 0xfd, MARK_CONFIRMATION = 0xfe };
enum { ENCRYPT = 0x01 };
enum { JOINED = 0x01 };
/* A verdict is one of these, or a REFUSE_* on either kind of transport. */
enum { HUNG_UP = 0, ACCEPTED = 100 };

struct prologue {
	char		name[4];
	uint8_t		revision;
	uint8_t		transport;
	uint8_t		initiator[16];
	uint8_t		responder[16];
};

struct claim {
	uint8_t		flags;
	uint8_t		tos;
	uint8_t		transport;
	uint8_t		lane;
	uint8_t		from[16];
	uint8_t		to[16];
};

struct noise {
	uint8_t		hash[HASH_BYTES];
	uint8_t		chain[HASH_BYTES];
	struct cipher	cipher;
	uint8_t		secret[DH_BYTES];
	uint8_t		remote[DH_BYTES];
};

/* One handshake. */
struct proof {
	/* A case may change these before it makes the messages. */
	uint8_t		key[KEY_BYTES];
	struct prologue	prologue;
	uint8_t		flags;		/* ours, and then those of the host's message */
	struct claim	claim;

	struct noise	noise;
	struct noise	after_request;
	uint32_t	id;
	uint8_t		request[MESSAGE_BYTES];
	uint8_t		answer[MESSAGE_BYTES];
	uint8_t		confirmation[MESSAGE_BYTES];
};

/* main.c */
extern uint8_t cluster_key[KEY_BYTES];
void settle(void);

extern const struct test keyed_tests[], trusted_tests[], stranger_tests[], rdma_stranger_tests[];
extern const struct test replay_tests[], rdma_replay_tests[];
extern const struct test connect_back_tests[], admitted_tests[];
extern const struct test forged_tests[], forged_frame_tests[], forged_record_tests[];
extern const struct test closed_region_tests[], first_qp_tests[], open_region_tests[];
extern const struct test downgrade_tests[], responder_tests[];
extern const struct test optional_tests[], flood_tests[], slow_tests[];

/* noise.c */
void noise_write_request(struct proof *proof);
bool noise_read_request(struct proof *proof);
void noise_write_answer(struct proof *proof);
bool noise_read_answer(struct proof *proof);
void noise_split(const struct proof *proof, struct cipher *initiator, struct cipher *responder);

/* prove.c */
void map_address(uint8_t *to, struct in_addr addr);
void proof_init(struct proof *proof, struct in_addr initiator, struct in_addr responder);
struct header role_header(uint8_t role);
void send_role(struct link *link, uint8_t role, const uint8_t *message);
void pack(uint8_t *data, const uint8_t *message, uint32_t id, uint8_t mark);
unsigned int await_verdict(struct link *link);
unsigned int send_request(struct link *link, const uint8_t *request);
void take_answer(struct link *link, struct proof *proof);
void get_answer(struct link *link, struct proof *proof);
void send_confirmation(struct link *link, const uint8_t *confirmation, uint32_t id);
void keyed_greet(struct link *link);
void confirm(struct link *link, struct proof *proof);
void keyed_open(struct link *link, uint8_t flags);

/* strangers.c */
void expect_verdict(struct link *link, unsigned int verdict, unsigned int wanted);
extern bool beside_link;

/* keyed.c */
void expect_datagram(uint32_t number, uint32_t len);
void expect_nothing_delivered(void);
void exchange(struct link *link);

#endif
