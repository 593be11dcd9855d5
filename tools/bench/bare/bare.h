/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RDSX_BARE_H
#define _RDSX_BARE_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#define BARE_WINDOW_MAX		256U
#define BARE_CHAIN_MAX		16U
#define BARE_SIGNAL_EVERY	64U
#define BARE_INLINE_MAX		64U
#define BARE_REQUEST_SIZE	16U
#define BARE_READ_DEPTH		16
#define BARE_PATIENCE		(60 * HZ)

enum bare_load { BARE_SEND, BARE_READ, BARE_WRITE, BARE_REGION };

/* All requests of one direction use the same buffer. */
struct bare_buffer {
	void *data;
	struct ib_sge sge;
};

struct bare_end {
	struct bare_pair *pair;
	struct sockaddr_in addr;
	struct rdma_cm_id *id;
	unsigned long events;		/* a bit for each kind of CM event so far */
	struct bare_buffer out, in;
	struct ib_sge send_sge;
	struct ib_cqe send_cqe, recv_cqe;
	struct ib_rdma_wr chain[BARE_CHAIN_MAX];
	u64 sent, completed, received;
};

/* The near end connects and drives. */
struct bare_pair {
	struct bare_end near, far;
	struct rdma_cm_id *listener;
	struct ib_pd *pd;
	struct ib_cq *cq;
	wait_queue_head_t wait;

	struct ib_mr *mrs[2 * BARE_WINDOW_MAX];
	struct ib_sge sink;		/* of READs */

	enum bare_load load;
	u32 size;
	u32 send_size;
	u32 window;			/* SENDs, requests or transfers under way */
	u32 chain;			/* how many of them for each doorbell */
	u32 signal_every;
	bool replies;

	spinlock_t lock;		/* the ends' counts and chains, and what follows */
	unsigned long deadline;
	bool running;
	int err;
};

/* The SENDs, READs or WRITEs whose completion an end may have yet to see. */
static inline u32 bare_uncompleted_max(const struct bare_pair *pair)
{
	return pair->window + 2 * BARE_SIGNAL_EVERY;
}

/* A request with a region is a LOCAL_INV, a REG_MR and a SEND. */
static inline u32 bare_send_queue(const struct bare_pair *pair)
{
	return bare_uncompleted_max(pair) * (pair->load == BARE_REGION ? 3 : 1);
}

static inline bool bare_one_sided(const struct bare_pair *pair)
{
	return pair->load == BARE_READ || pair->load == BARE_WRITE;
}

/* connect.c */
int bare_connect(struct bare_pair *pair);
void bare_disconnect(struct bare_pair *pair);

/* transfer.c */
int bare_transfer_init(struct bare_pair *pair);
void bare_transfer_free(struct bare_pair *pair);
int bare_post_region(struct bare_end *end);

/* traffic.c */
int bare_traffic_init(struct bare_end *end);
int bare_run(struct bare_pair *pair, unsigned int ms);
void bare_stop(struct bare_pair *pair);

#endif
