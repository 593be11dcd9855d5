/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rdsx_strict stands between the RDMA core and rxe or siw. It gives their devices the limits
 * and the quirks of an adapter, and warns of what the two drivers forgive and an adapter does
 * not. It checks only the objects of kernel users.
 */
#ifndef _STRICT_H
#define _STRICT_H

#include <linux/xarray.h>

#include "hooks.h"

/* Where each quirk is imitated, a comment names the driver's function that has it. */
enum strict_quirk {
	STRICT_INLINE_EMPTY,
	STRICT_INLINE_TAIL,
	STRICT_QUERY_NO_DEPTH,
	STRICT_LOWEST_KEY,
	STRICT_NO_EARLY_FLUSH,
	STRICT_SWAPS_PAGES,
	STRICT_NO_LOCAL_INV,
	STRICT_MASKED_REFUSED,
	STRICT_LARGE_QP,
	STRICT_CQE_SHORT,
	STRICT_SMALL_PAGES,
	STRICT_REFUSAL_EVENT,
	STRICT_NR_QUIRKS
};

/* The limit of the device beneath applies where it is lower, and where a profile has this. */
#define STRICT_ANY	INT_MAX

struct strict_profile {
	const char		*name;
	enum rdma_driver_id	driver_id;
	unsigned long		quirks;
	int			max_send_sge;
	int			max_recv_sge;
	int			max_sge_rd;
	int			max_sgl_rd;
	int			max_inline;	/* 0: accepts any size, and grants none */
	int			max_pages;	/* 0: no fast registration */
	int			max_qp_wr;
	int			max_ird;
	int			max_ord;
	int			max_private_data; /* on iWARP; on RoCE the CM has the limit */
	u64			page_size_cap;	/* with small_pages */
	bool			atomics;
};

enum strict_counter {
	/* What was posted or called */
	STRICT_SENDS,
	STRICT_INLINE_SENDS,
	STRICT_READS,
	STRICT_WRITES,
	STRICT_EMPTY_WRITES,
	STRICT_ATOMICS,
	STRICT_REG_MRS,
	STRICT_LOCAL_INVS,
	STRICT_ALLOC_MRS,
	STRICT_DEREG_MRS,
	STRICT_MR_ENTRIES,
	STRICT_DMA_BYTES,
	/* What a quirk or a fault did */
	STRICT_SPOILT_SENDS,
	STRICT_HIDDEN_DEPTHS,
	STRICT_UNFLUSHED_QPS,
	STRICT_SWAPPED_PAGE_LISTS,
	STRICT_REFUSED_ATOMICS,
	STRICT_REFUSED_QPS,
	STRICT_SHORT_CQS,
	STRICT_DEREG_FAILURES,
	STRICT_FAILED_QPS,
	STRICT_LOST_READS,
	STRICT_HUNG_CALLS,
	/* Rules that were broken */
	STRICT_SQ_OVERRUNS,
	STRICT_RQ_OVERRUNS,
	STRICT_CQ_OVERRUNS,
	STRICT_TOO_MANY_SGES,
	STRICT_INLINE_TOO_LONG,
	STRICT_BAD_ADDRESSES,
	STRICT_BAD_OPCODES,
	STRICT_BAD_PAGE_SIZES,
	STRICT_BAD_IOVAS,
	STRICT_REG_WITHOUT_MAP,
	STRICT_ACCEPTOR_FIRST,
	STRICT_STALE_POLLS,
	STRICT_EARLY_CQ_FREES,
	STRICT_NR_COUNTERS
};

enum strict_fault {
	STRICT_FAULT_DEREG_BUSY,
	STRICT_FAULT_STALL_REG_MR,
	STRICT_FAULT_LOSE_REG_MR,
	STRICT_FAULT_FAIL_SEND,
	STRICT_FAULT_REFUSE_RTS,
	STRICT_FAULT_REFUSE_ERR,
	STRICT_FAULT_REFUSE_RECV,
	STRICT_FAULT_DEVICE_FATAL,
	STRICT_FAULT_LOSE_READ,
	STRICT_FAULT_HANG_ERR,
	STRICT_FAULT_REFUSE_SELF,
	STRICT_FAULT_REFUSE_LARGE_MR,
	STRICT_FAULT_HOLD_REG_MR,
	STRICT_FAULT_HOLD_LOCAL_INV,
	STRICT_FAULT_SLOW_MR,
	STRICT_NR_FAULTS
};

/* All the devices of one driver share this. */
struct strict_fabric {
	const char			*name;
	const struct strict_profile	*profiles;	/* ends with a NULL name */
	const struct strict_profile	*profile;
	unsigned long			quirks;
	const struct ib_device_ops	*stock;		/* the driver's own */
	atomic_long_t			counters[STRICT_NR_COUNTERS];
	atomic_t			faults[STRICT_NR_FAULTS];	/* how many are to come */
};

struct strict_cq {
	u32			size;
	atomic_t		nr_wrs;	/* in the work queues that complete here */
	bool			stale;	/* it may hold completions of a QP that has gone */
	struct rcu_gp_oldstate	armed;	/* when a softirq last armed it */
};

struct strict_wqe {
	u64			wr_id;
	bool			signalled;
	enum ib_wc_status	status;	/* if not success, it replaces the driver's */
};

/* A WR holds its entry until its own completion, or a later one, has been polled. */
struct strict_wq {
	struct strict_wqe	*wqes;
	struct strict_cq	*cq;
	u32			size;
	u64			head;
	u64			tail;
};

struct strict_qp {
	struct ib_qp		*ib_qp;
	struct strict_fabric	*fabric;
	struct ib_qp_cap	cap;		/* as granted */
	bool			is_rc;		/* counts and faults leave out the MADs' QP */
	bool			signal_all;
	struct work_struct	fail_work;
	struct rcu_head		rcu;

	/* This lock is held across the driver's post, so that both see WRs in one order. */
	spinlock_t		lock;
	struct strict_wq	sq;
	struct strict_wq	rq;
	bool			reached_rtr;
	bool			in_error;
	bool			flushing;	/* a completion with an error was polled */
	bool			must_receive;	/* an iWARP acceptor that has not yet */
	bool			holding;	/* the driver gets no WR from @first_held on */
	u64			first_held;
	u8			inline_data[];
};

/* main.c */
struct strict_fabric *strict_fabric(const struct ib_device *dev);
void strict_violation(struct strict_fabric *fabric, enum strict_counter rule);

static inline bool strict_has(const struct strict_fabric *fabric, enum strict_quirk quirk)
{
	return test_bit(quirk, &fabric->quirks);
}

static inline void strict_count(struct strict_fabric *fabric, enum strict_counter counter)
{
	atomic_long_inc(&fabric->counters[counter]);
}

static inline bool strict_fault_due(struct strict_fabric *fabric, enum strict_fault fault)
{
	return atomic_dec_if_positive(&fabric->faults[fault]) >= 0;
}

/* An xarray finds our state of a QP, CQ or MR by the address of the driver's object. */
static inline unsigned long strict_index(const void *object)
{
	return (unsigned long)object / sizeof(long);
}

/* profile.c */
extern const struct strict_profile strict_roce_profiles[], strict_iwarp_profiles[];
int strict_profile_choose(struct strict_fabric *fabric, char *words);

/* dma.c */
int strict_dma_init(void);
void strict_dma_exit(void);
bool strict_is_cpu_address(u64 addr);
bool strict_is_dma_address(u64 addr);

/* cq.c */
struct strict_cq *strict_cq(const struct ib_cq *ib_cq);
int strict_create_cq(struct ib_cq *ib_cq, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *attrs);
int strict_destroy_cq(struct ib_cq *ib_cq, struct ib_udata *udata);
int strict_req_notify_cq(struct ib_cq *ib_cq, enum ib_cq_notify_flags flags);
void strict_cq_lose_qp(struct ib_cq *ib_cq);
int strict_poll_cq(struct ib_cq *ib_cq, int num_entries, struct ib_wc *wc);

static inline struct strict_wqe *strict_wqe(const struct strict_wq *wq, u64 n)
{
	return &wq->wqes[n % wq->size];
}

static inline void strict_wq_release(struct strict_wq *wq, u64 tail)
{
	if (tail != wq->tail)
		atomic_sub(tail - wq->tail, &wq->cq->nr_wrs);
	wq->tail = tail;
}

/* qp.c */
struct strict_qp *strict_qp(const struct ib_qp *ib_qp);
int strict_create_qp(struct ib_qp *ib_qp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int strict_modify_qp(struct ib_qp *ib_qp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata);
int strict_query_qp(struct ib_qp *ib_qp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init);
int strict_destroy_qp(struct ib_qp *ib_qp, struct ib_udata *udata);
int strict_iw_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param);
int strict_iw_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param);

/* post.c */
int strict_post_send(struct ib_qp *ib_qp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr);
int strict_post_recv(struct ib_qp *ib_qp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr);

/* fault.c */
void strict_hold(struct strict_qp *qp, u64 first);
enum ib_wc_status strict_fault_inject(struct strict_qp *qp, struct ib_send_wr *wr);
void strict_fault_complete(struct strict_qp *qp, const struct strict_wqe *wqe, struct ib_wc *wc);
void strict_fault_hang(struct strict_qp *qp, enum ib_qp_state state);
bool strict_fault_refuse_state(struct strict_qp *qp, enum ib_qp_state state);
void strict_fail_work(struct work_struct *work);

/* mr.c */
struct ib_mr *strict_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_num_sg);
int strict_map_mr_sg(struct ib_mr *ib_mr, struct scatterlist *sg, int sg_nents,
		     unsigned int *sg_offset);
void strict_mr_check_reg(struct ib_mr *ib_mr);
int strict_dereg_mr(struct ib_mr *ib_mr, struct ib_udata *udata);
int strict_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata);

#endif
