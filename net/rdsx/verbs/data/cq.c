// SPDX-License-Identifier: GPL-2.0
/*
 * Polling a link's CQ from NAPI, as IPoIB does, so that a socket can busy poll it.
 *
 * The handler of a completion only records it. Each poll then handles the received frames,
 * reposts their buffers and kicks the link, once for all its completions.
 */
#include "data.h"

#define RDSX_POLL_BATCH		8

/* Before Linux 6.14, the caller must serialise changes to a netdev's list of NAPI instances. */
static DEFINE_MUTEX(rdsx_napi_lock);

/* Return: how many completions were passed to their handlers. */
static int rdsx_verbs_cq_process(struct rdsx_verbs_link *vl, int budget)
{
	struct ib_wc wcs[RDSX_POLL_BATCH] __uninitialized;
	struct ib_wc *wc;
	int done = 0, n;

	do {
		n = ib_poll_cq(vl->cq, min(budget - done, RDSX_POLL_BATCH), wcs);
		for (wc = wcs; wc < wcs + n; wc++, done++) {
			/* A failed link handles no frame, so the earlier ones go first. */
			if (unlikely(wc->status != IB_WC_SUCCESS))
				rdsx_verbs_recv_polled(vl);
			if (likely(wc->wr_cqe))
				wc->wr_cqe->done(vl->cq, wc);
		}
	} while (n == RDSX_POLL_BATCH && done < budget);

	if (done && rdsx_verbs_recv_polled(vl))
		rdsx_verbs_send_kick(vl);
	return done;
}

static int rdsx_verbs_cq_poll(struct napi_struct *napi, int budget)
{
	struct rdsx_verbs_link *vl = container_of(napi, struct rdsx_verbs_link, napi);
	int done = rdsx_verbs_cq_process(vl, budget);

	vl->nr_polls++;
	vl->polled_at = jiffies;
	if (test_bit(NAPI_STATE_IN_BUSY_POLL, &napi->state)) {
		/* napi_disable() waits for a busy poller, which lets go only to reschedule. */
		if (unlikely(napi_disable_pending(napi))) {
			set_tsk_need_resched(current);
			set_preempt_need_resched();
		}
	} else if (napi->defer_hard_irqs_count) {
		/*
		 * A preferred busy poll starts NAPI's timer before its last call. If that has
		 * expired meanwhile, only napi_complete_done() brings another poll.
		 */
		done = min(done, budget - 1);
	}
	/*
	 * NAPI defers the interrupt after a poll that reports work, and for SO_PREFER_BUSY_POLL.
	 * Only the latter is wanted, since deferring delays the link's other sockets.
	 */
	if (done < budget && napi_complete_done(napi, 0) &&
	    ib_req_notify_cq(vl->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		napi_schedule(napi);
	return done;
}

static void rdsx_verbs_cq_irq_work(struct irq_work *work)
{
	napi_schedule(&container_of(work, struct rdsx_verbs_link, irq_work)->napi);
}

/*
 * Software drivers call this from a task. A softirq that a task raises would wait for ksoftirqd,
 * or on Linux 6.1 for the next interrupt. It runs at once if the task enables softirqs, and a
 * task that has interrupts off cannot do that, so it interrupts itself.
 */
static void rdsx_verbs_cq_event(struct ib_cq *cq, void *context)
{
	struct rdsx_verbs_link *vl = context;

	rdsx_verbs_count(vl, CQ_INTERRUPTS);
	if (in_interrupt()) {
		napi_schedule(&vl->napi);
	} else if (irqs_disabled()) {
		irq_work_queue(&vl->irq_work);
	} else {
		local_bh_disable();
		napi_schedule(&vl->napi);
		local_bh_enable();
	}
}

/* Drivers give their first vectors to the CPUs of the adapter's node: cpumask_local_spread(). */
static u32 rdsx_verbs_cq_vector(struct ib_device *ib_dev)
{
	static atomic_t next;
	int node = ibdev_to_node(ib_dev);
	u32 cpus = node == NUMA_NO_NODE ? 0 : nr_cpus_node(node);

	return (u32)atomic_inc_return(&next) %
	       clamp_t(u32, ib_dev->num_comp_vectors, 1, cpus ?: num_online_cpus());
}

/*
 * ib_drain_qp() works on this CQ as on one from ib_alloc_cq(): the poll calls the ib_cqe of each
 * WR, and the CQ is not marked IB_POLL_DIRECT, so the drain waits and does not poll.
 */
int rdsx_verbs_cq_create(struct rdsx_verbs_link *vl, unsigned int entries)
{
	struct ib_device *ib_dev = vl->dev->ib_dev;
	struct ib_cq_init_attr attr = {
		.cqe = entries,
		.comp_vector = rdsx_verbs_cq_vector(ib_dev),
	};
	struct ib_cq *cq = ib_create_cq(ib_dev, rdsx_verbs_cq_event, NULL, vl, &attr);

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	vl->cq = cq;
	vl->cq_vector = attr.comp_vector;
	vl->polled_at = jiffies;
	init_irq_work(&vl->irq_work, rdsx_verbs_cq_irq_work);
	mutex_lock(&rdsx_napi_lock);
	netif_napi_add(vl->vt->napi_dev, &vl->napi, rdsx_verbs_cq_poll);
	mutex_unlock(&rdsx_napi_lock);
	napi_enable(&vl->napi);
	vl->link.napi_id = vl->napi.napi_id;
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
}

/*
 * Ends polling for good. A last poll takes the completions whose interrupt came too late, since
 * one of them may tell why the link failed.
 *
 * A grace period must pass before rdsx_verbs_cq_destroy(). rdsx_verbs_cq_poll() arms the CQ
 * after it has let napi_disable() return, and a busy poller may still look at the instance.
 */
void rdsx_verbs_cq_stop(struct rdsx_verbs_link *vl)
{
	napi_disable(&vl->napi);
	mutex_lock(&rdsx_napi_lock);
	__netif_napi_del(&vl->napi);
	mutex_unlock(&rdsx_napi_lock);

	local_bh_disable();
	rdsx_verbs_cq_process(vl, vl->cq->cqe);
	local_bh_enable();
}

void rdsx_verbs_cq_destroy(struct rdsx_verbs_link *vl)
{
	ib_destroy_cq(vl->cq);
	irq_work_sync(&vl->irq_work);
	/* napi_complete_done() starts this timer after it has let napi_disable() return. */
	hrtimer_cancel(&vl->napi.timer);
}
