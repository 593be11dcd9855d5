// SPDX-License-Identifier: GPL-2.0
/*
 * Answering a key's request, and keeping the session until its confirmation comes in another REQ.
 *
 * A caller without the key leaves nothing here. One that replays a request leaves a session, and
 * on iWARP a connection. Both are limited in number and in time, and the oldest gives way.
 */
#include <linux/hashtable.h>
#include <linux/wait_bit.h>

#include "cm.h"

#define RDSX_ANSWERS_MAX	4096
/* Half of these may be open, and the rest closing. */
#define RDSX_ANSWER_CONNS_MAX	1024

struct rdsx_answer {
	struct hlist_node	hash_node;
	struct list_head	node;
	unsigned long		expires;
	struct rdsx_tuple	addrs;
	unsigned int		type;
	u32			id;
	struct rdsx_session	session;
};

/* An iWARP connection whose REP has carried an answer. It lasts until the peer closes it. */
struct rdsx_answer_conn {
	struct list_head	node;
	struct rdsx_device	*dev;
	struct rdma_cm_id	*id;
	struct ib_qp		*qp;
	struct delayed_work	close_work;
};

/* Protects the answers, and each device's answer_conns. It is a leaf. */
static DEFINE_MUTEX(rdsx_answers_lock);
static DEFINE_HASHTABLE(rdsx_answer_ids, 8);
static LIST_HEAD(rdsx_answers);		/* the oldest first */
static unsigned int rdsx_nr_answers;

static void rdsx_verbs_answers_expire(struct work_struct *work);
static DECLARE_DELAYED_WORK(rdsx_answers_dwork, rdsx_verbs_answers_expire);

static void rdsx_verbs_answer_free(struct rdsx_answer *answer)
{
	lockdep_assert_held(&rdsx_answers_lock);
	hash_del(&answer->hash_node);
	list_del(&answer->node);
	rdsx_nr_answers--;
	kfree_sensitive(answer);
}

/* Frees the answers that have expired, and the oldest until at most @keep are left. */
static void rdsx_verbs_answers_trim(unsigned int keep)
{
	struct rdsx_answer *answer, *next;

	list_for_each_entry_safe(answer, next, &rdsx_answers, node) {
		long left = answer->expires - jiffies;

		if (left > 0 && rdsx_nr_answers <= keep) {
			queue_delayed_work(system_dfl_wq, &rdsx_answers_dwork, left);
			return;
		}
		rdsx_verbs_answer_free(answer);
	}
}

static void rdsx_verbs_answers_expire(struct work_struct *work)
{
	mutex_lock(&rdsx_answers_lock);
	rdsx_verbs_answers_trim(RDSX_ANSWERS_MAX);
	mutex_unlock(&rdsx_answers_lock);
}

/* Turns the request in @message into its answer. Return: 0, or the reason to reject the REQ. */
static enum rdsx_reject_reason rdsx_verbs_answer_add(const struct rdsx_call *call, u8 *message)
{
	struct rdsx_answer *answer = kzalloc(sizeof(*answer), GFP_KERNEL);
	enum rdsx_reason reason;
	static atomic_t ids;

	if (!answer)
		return RDSX_REJECT_RESOURCES;
	answer->id = atomic_inc_return(&ids) & GENMASK(23, 0);
	reason = rdsx_key_answer(call, message, answer->id, &answer->session);
	if (reason) {
		kfree(answer);
		if (reason == RDSX_REASON_NO_MEMORY)
			return RDSX_REJECT_RESOURCES;
		return reason == RDSX_REASON_NO_KEY ? RDSX_REJECT_NO_KEY : RDSX_REJECT_WRONG_KEY;
	}
	answer->addrs = *call->addrs;
	answer->type = call->type;

	mutex_lock(&rdsx_answers_lock);
	answer->expires = jiffies + RDSX_HANDSHAKE_TIMEOUT;
	hash_add(rdsx_answer_ids, &answer->hash_node, answer->id);
	list_add_tail(&answer->node, &rdsx_answers);
	rdsx_nr_answers++;
	rdsx_verbs_answers_trim(RDSX_ANSWERS_MAX);
	mutex_unlock(&rdsx_answers_lock);
	return 0;
}

/*
 * Finds the session that a confirmation proves, which can happen only once. The caller must wipe
 * @session on success.
 *
 * Return: 0; -EBADMSG, with the refusal recorded, if there is none; or -EPROTO.
 */
int rdsx_verbs_answer_take(const struct rdsx_call *call, const struct rdsx_key_req *req,
			   struct rdsx_session *session, struct rdsx_confirmation *confirmation)
{
	struct rdsx_answer *answer;
	int err = -EBADMSG;

	mutex_lock(&rdsx_answers_lock);
	hash_for_each_possible(rdsx_answer_ids, answer, hash_node, req->id) {
		if (answer->id == req->id && answer->type == call->type &&
		    rdsx_tuple_same_addrs(&answer->addrs, call->addrs))
			err = rdsx_key_check(&answer->session, req->message, confirmation);
		if (err != -EBADMSG)
			break;
	}
	if (!err)
		*session = answer->session;
	if (answer)
		rdsx_verbs_answer_free(answer);
	mutex_unlock(&rdsx_answers_lock);

	if (err == -EBADMSG)
		rdsx_key_refuse(call, RDSX_REASON_WRONG_KEY);
	return err;
}

static void rdsx_verbs_answer_conn_close(struct work_struct *work)
{
	struct rdsx_answer_conn *conn = container_of(work, typeof(*conn), close_work.work);
	struct rdsx_device *dev = conn->dev;

	/* Once the list and the CM ID are gone, nobody can queue this work again. */
	mutex_lock(&rdsx_answers_lock);
	list_del_init(&conn->node);
	mutex_unlock(&rdsx_answers_lock);
	rdma_destroy_id(conn->id);
	cancel_delayed_work(&conn->close_work);

	rdsx_verbs_key_qp_destroy(conn->qp);
	kfree(conn);
	if (atomic_dec_and_test(&dev->nr_answer_conns))
		wake_up_var(&dev->nr_answer_conns);
}

static int rdsx_verbs_answer_conn_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdsx_answer_conn *conn = id->context;

	if (event->event != RDMA_CM_EVENT_ESTABLISHED)
		mod_delayed_work(conn->dev->close_wq, &conn->close_work, 0);
	return 0;
}

/* Return: whether the device had an open connection, which is now closing. */
static bool rdsx_verbs_answer_conn_close_oldest(struct rdsx_device *dev)
{
	struct rdsx_answer_conn *conn;

	mutex_lock(&rdsx_answers_lock);
	conn = list_first_entry_or_null(&dev->answer_conns, struct rdsx_answer_conn, node);
	if (conn) {
		list_del_init(&conn->node);
		mod_delayed_work(dev->close_wq, &conn->close_work, 0);
	}
	mutex_unlock(&rdsx_answers_lock);
	return conn;
}

/* Return: whether @id is now ours. A device's removal waits for its listeners' handlers. */
static bool rdsx_verbs_answer_conn_accept(struct rdma_cm_id *id, const void *data, u8 len)
{
	struct rdma_conn_param param = RDSX_KEY_CONN_PARAM(data, len);
	struct rdsx_device *dev = rdsx_verbs_device_usable(id->device);
	struct rdsx_answer_conn *conn;
	unsigned long delay;

	if (!dev || atomic_read(&dev->nr_answer_conns) >= RDSX_ANSWER_CONNS_MAX)
		return false;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		return false;
	conn->qp = rdsx_verbs_key_qp_create(dev, id);
	if (IS_ERR(conn->qp)) {
		kfree(conn);
		return false;
	}
	if (atomic_inc_return(&dev->nr_answer_conns) > RDSX_ANSWER_CONNS_MAX / 2)
		rdsx_verbs_answer_conn_close_oldest(dev);

	conn->dev = dev;
	conn->id = id;
	INIT_DELAYED_WORK(&conn->close_work, rdsx_verbs_answer_conn_close);
	id->context = conn;
	id->event_handler = rdsx_verbs_answer_conn_event;
	delay = rdma_accept(id, &param) ? 0 : RDSX_HANDSHAKE_TIMEOUT;

	mutex_lock(&rdsx_answers_lock);
	list_add_tail(&conn->node, &dev->answer_conns);
	queue_delayed_work(dev->close_wq, &conn->close_work, delay);
	mutex_unlock(&rdsx_answers_lock);
	return true;
}

/* Handles a REQ that has a key's request. Return: as rdsx_verbs_handle_req(). */
int rdsx_verbs_answer(const struct rdsx_call *call, struct rdma_cm_id *id, u8 *message)
{
	enum rdsx_reject_reason reason = rdsx_verbs_answer_add(call, message);
	u8 data[RDSX_PRIVATE_DATA_MAX], len = rdsx_verbs_answer_build(data, message);

	/* A REJ costs us no QP. But see rdsx_verbs_driver_keeps_reject_data() for iWARP. */
	if (!reason && rdma_cap_ib_cm(id->device, id->port_num)) {
		rdma_reject(id, data, len, IB_CM_REJ_CONSUMER_DEFINED);
		return -ECONNREFUSED;
	}
	if (!reason && rdsx_verbs_answer_conn_accept(id, data, len))
		return 0;
	rdsx_verbs_reject(id, reason ?: RDSX_REJECT_RESOURCES);
	return -ECONNREFUSED;
}

/* The device has no listener left. */
void rdsx_verbs_answers_remove_device(struct rdsx_device *dev)
{
	while (rdsx_verbs_answer_conn_close_oldest(dev))
		;
	wait_var_event(&dev->nr_answer_conns, !atomic_read(&dev->nr_answer_conns));
}

/* No listener is left. */
void rdsx_verbs_answers_exit(void)
{
	mutex_lock(&rdsx_answers_lock);
	rdsx_verbs_answers_trim(0);
	mutex_unlock(&rdsx_answers_lock);
	cancel_delayed_work_sync(&rdsx_answers_dwork);
}
