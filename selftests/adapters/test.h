/* SPDX-License-Identifier: GPL-2.0 */
/* rdsx_strict_test: a user of verbs that breaks rules on purpose, and says what it saw. */
#ifndef _STRICT_TEST_H
#define _STRICT_TEST_H

#include <linux/seq_buf.h>
#include <rdma/rdma_cm.h>

/* What each QP asks for. */
#define TEST_WRS	4
#define TEST_SGES	2
#define TEST_INLINE	40

#define TEST_BYTES	PAGE_SIZE

struct test_end {
	struct rdma_cm_id	*id;
	unsigned long		events;		/* a bit for each CM event that has come */
	struct ib_cq		*cq;
	struct ib_qp		*qp;
	u8			*buffer;	/* of TEST_BYTES, all zero at first */
	struct ib_sge		sge;		/* the whole buffer */
};

/* Both ends of a connection, on one device. */
struct test_pair {
	struct sockaddr_in	addr;
	struct rdma_cm_id	*listener;
	struct ib_device	*dev;
	struct ib_pd		*pd;
	struct test_end		active;
	struct test_end		passive;
	struct seq_buf		*seen;
};

int test_pair_open(struct test_pair *pair);
void test_pair_close(struct test_pair *pair);
int test_connect(struct test_pair *pair, int cq_size);
void test_disconnect(struct test_pair *pair);
void test_qp_attr(struct ib_qp_init_attr *attr, struct ib_cq *cq);
int test_poll(struct ib_cq *cq, struct ib_wc *wc, unsigned int ms);

#endif
