/* SPDX-License-Identifier: GPL-2.0 */
/* Connection management: listeners, handshakes, and creating and destroying QPs. */
#ifndef _RDSX_VERBS_CM_H
#define _RDSX_VERBS_CM_H

#include "../rdma/mr.h"
#include "../rdma/rdma.h"

static inline u16 rdsx_verbs_fabric_port(const struct rdsx_fabric *fabric, bool ipv6)
{
	return ipv6 ? fabric->ipv6_port : RDSX_CM_PORT;
}

/* qp.c */
void rdsx_verbs_link_init(struct rdsx_verbs_link *vl);
int rdsx_verbs_qp_create(struct rdsx_verbs_link *vl);
void rdsx_verbs_qp_drain(struct rdsx_verbs_link *vl);
void rdsx_verbs_qp_destroy(struct rdsx_verbs_link *vl);

/* addr.c */
struct rdma_cm_id *rdsx_verbs_id_bind(const struct rdsx_fabric *fabric, const struct in6_addr *addr,
				      u32 scope, u16 port, rdma_cm_event_handler handler,
				      void *context);
int rdsx_verbs_probe_addr(const struct rdsx_fabric *fabric, const struct in6_addr *addr, u32 scope);
int rdsx_verbs_fabric_check_addr(const struct rdsx_fabric *fabric, const struct in6_addr *addr,
				 u32 scope);

/* connect.c */
int rdsx_verbs_handle_req(struct rdsx_verbs_transport *vt, u32 scope, struct rdma_cm_id *id,
			  const struct rdma_cm_event *event);
void rdsx_verbs_connect_start(struct rdsx_verbs_link *vl);
void rdsx_verbs_connect_advance(struct rdsx_verbs_link *vl);
void rdsx_verbs_connect_end(struct rdsx_verbs_link *vl);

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
