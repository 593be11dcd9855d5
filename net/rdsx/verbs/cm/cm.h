/* SPDX-License-Identifier: GPL-2.0 */
/* Connection management: listeners, handshakes, and creating and destroying QPs. */
#ifndef _RDSX_VERBS_CM_H
#define _RDSX_VERBS_CM_H

#include <rdma/ib_cm.h>

#include "../rdma/mr.h"
#include "../rdma/rdma.h"

static inline u16 rdsx_verbs_fabric_port(const struct rdsx_fabric *fabric, bool ipv6)
{
	return ipv6 ? fabric->ipv6_port : RDSX_CM_PORT;
}

/* A CM ID lasts for at most this long before its link runs. */
#define RDSX_HANDSHAKE_TIMEOUT	(10 * HZ)

/* An iWARP adapter may end its handshake with a READ. */
#define RDSX_KEY_CONN_PARAM(data, len) ((struct rdma_conn_param) {	\
	.private_data = data,						\
	.private_data_len = len,					\
	.responder_resources = 1,					\
	.initiator_depth = 1,						\
})

static inline void rdsx_verbs_reject(struct rdma_cm_id *id, enum rdsx_reject_reason reason)
{
	u8 data[RDSX_PRIVATE_DATA_MAX];

	rdma_reject(id, data, rdsx_verbs_reject_build(data, reason), IB_CM_REJ_CONSUMER_DEFINED);
}

/* qp.c */
void rdsx_verbs_link_init(struct rdsx_verbs_link *vl);
int rdsx_verbs_qp_create(struct rdsx_verbs_link *vl);
void rdsx_verbs_qp_drain(struct rdsx_verbs_link *vl);
void rdsx_verbs_qp_destroy(struct rdsx_verbs_link *vl);
struct ib_qp *rdsx_verbs_key_qp_create(struct rdsx_device *dev, struct rdma_cm_id *id);
void rdsx_verbs_key_qp_destroy(struct ib_qp *qp);

/* addr.c */
struct rdma_cm_id *rdsx_verbs_id_bind(const struct rdsx_fabric *fabric, const struct in6_addr *addr,
				      u32 scope, u16 port, rdma_cm_event_handler handler,
				      void *context);
int rdsx_verbs_probe_addr(const struct rdsx_fabric *fabric, const struct in6_addr *addr, u32 scope);
int rdsx_verbs_fabric_check_addr(const struct rdsx_fabric *fabric, const struct in6_addr *addr,
				 u32 scope);

/* connect.c */
int rdsx_verbs_connect_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void rdsx_verbs_connect_start(struct rdsx_verbs_link *vl);
void rdsx_verbs_connect_advance(struct rdsx_verbs_link *vl);
void rdsx_verbs_connect_end(struct rdsx_verbs_link *vl);

/* answer.c */
int rdsx_verbs_answer(const struct rdsx_call *call, struct rdma_cm_id *id, u8 *message);
int rdsx_verbs_answer_take(const struct rdsx_call *call, const struct rdsx_key_req *req,
			   struct rdsx_session *session, struct rdsx_confirmation *confirmation);
void rdsx_verbs_answers_remove_device(struct rdsx_device *dev);
void rdsx_verbs_answers_exit(void);

/* incoming.c */
int rdsx_verbs_handle_req(struct rdsx_verbs_transport *vt, u32 scope, struct rdma_cm_id *id,
			  const struct rdma_cm_event *event);

/* netdev.c */
bool rdsx_verbs_netdevs_contain(const struct net_device *netdev);
bool rdsx_verbs_netdevs_walk(bool (*visit)(struct net_device *netdev));
void rdsx_verbs_netdevs_exit(void);

/* listen.c */
void rdsx_verbs_listen_add_transport(struct rdsx_verbs_transport *vt);
void rdsx_verbs_listen_remove_transport(struct rdsx_verbs_transport *vt);
struct rdsx_device_mrs *rdsx_verbs_listen_mrs(const struct in6_addr *addr, u32 scope);
void rdsx_verbs_listen_count_region(const struct in6_addr *addr, u32 scope);
bool rdsx_verbs_listen_device(const struct in6_addr *addr, u32 scope);
void rdsx_verbs_listen_device_changed(void);
void rdsx_verbs_listen_remove_device(const struct ib_device *ib_dev);
int rdsx_verbs_listen_init(void);
void rdsx_verbs_listen_exit(void);

#endif
