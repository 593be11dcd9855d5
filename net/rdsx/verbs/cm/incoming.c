// SPDX-License-Identifier: GPL-2.0
/* Turning a peer's REQ into a connection request for the core. This runs in the CM handler. */
#include <net/ipv6.h>

#include "cm.h"

/* On entry, @tuple holds the listener's scope. Return: whether it now has the addresses of @id. */
static bool rdsx_verbs_id_tuple(const struct rdma_cm_id *id, struct rdsx_tuple *tuple)
{
	const struct rdma_addr *addr = &id->route.addr;

	if (!rdsx_addr_import(&tuple->laddr, &addr->src_addr) ||
	    !rdsx_addr_import(&tuple->faddr, &addr->dst_addr))
		return false;
	/*
	 * On iWARP, rdma_cm reports the first interface that has the local address. A VLAN
	 * and its parent share their link-local address, so the listener's scope takes
	 * precedence.
	 */
	if (!tuple->scope && ipv6_addr_type(&tuple->faddr) & IPV6_ADDR_LINKLOCAL)
		tuple->scope = addr->dev_addr.bound_dev_if;
	return true;
}

/* Return: 0 with @request and the TOS of @tuple filled in, or the reason to reject the REQ. */
static enum rdsx_reject_reason rdsx_verbs_request_check(struct rdsx_verbs_transport *vt,
							const struct rdma_conn_param *param,
							struct rdsx_conn_priv *request,
							struct rdsx_tuple *tuple)
{
	if (rdsx_verbs_request_parse(request, param->private_data, param->private_data_len,
				     !ipv6_addr_v4mapped(&tuple->laddr)))
		return RDSX_REJECT_VERSION;
	/* Without this check, a peer could take over or reset the connection of another host. */
	if (!ipv6_addr_equal(&request->from, &tuple->faddr) ||
	    !ipv6_addr_equal(&request->to, &tuple->laddr))
		return RDSX_REJECT_ADDRESS;

	if (!READ_ONCE(vt->settings.negotiate))
		request->revision = 0;
	if (!request->revision && vt->fabric->needs_credits)
		return RDSX_REJECT_VERSION;
	tuple->tos = request->tos;
	return 0;
}

/* Return: the link for a REQ, with @request filled in; or an ERR_PTR(), perhaps with @reason. */
static struct rdsx_link *rdsx_verbs_incoming(struct rdsx_verbs_transport *vt,
					     const struct rdsx_call *call,
					     const struct rdma_conn_param *param,
					     struct rdsx_conn_priv *request,
					     enum rdsx_reject_reason *reason)
{
	struct rdsx_tuple tuple = *call->addrs;
	struct rdsx_join join;
	int err = rdsx_join_parse(&join, param->private_data, param->private_data_len);

	if (!rdsx_key_admit_without(call)) {
		*reason = RDSX_REJECT_KEY_NEEDED;
		return ERR_PTR(-ECONNREFUSED);
	}
	if (!err && READ_ONCE(vt->settings.negotiate)) {
		rdsx_verbs_request_of_join(request, &tuple.faddr, &tuple.laddr, join.tos);
		return rdsx_link_incoming_join(&vt->trans, call->net, &tuple, &join);
	}
	if (err == -EPROTO) {
		rdsx_join_refuse(call->net, &tuple, "it is malformed");
		return ERR_PTR(-EACCES);
	}
	*reason = rdsx_verbs_request_check(vt, param, request, &tuple);
	if (!*reason)
		return rdsx_link_incoming(&vt->trans, call->net, &tuple);
	pr_info_ratelimited("refused %pI6c: %s\n", &tuple.faddr,
			    *reason == RDSX_REJECT_ADDRESS ? "it claims another address" :
							     "no common protocol version");
	return ERR_PTR(-ECONNREFUSED);
}

/* Like rdsx_verbs_incoming(), for the confirmation of a key's handshake. */
static struct rdsx_link *rdsx_verbs_incoming_keyed(struct rdsx_verbs_transport *vt,
						   const struct rdsx_call *call,
						   const struct rdsx_key_req *req,
						   struct rdsx_conn_priv *request,
						   enum rdsx_reject_reason *reason)
{
	struct rdsx_confirmation confirmation;
	struct rdsx_session session;
	struct rdsx_link *link;
	int err = rdsx_verbs_answer_take(call, req, &session, &confirmation);

	if (err) {
		*reason = err == -EBADMSG ? RDSX_REJECT_WRONG_KEY : RDSX_REJECT_CLAIM;
		return ERR_PTR(err);
	}
	rdsx_verbs_request_of_join(request, &call->addrs->faddr, &call->addrs->laddr,
				   confirmation.join.tos);
	link = rdsx_link_incoming_keyed(&vt->trans, call->net, call->addrs, &session,
					&confirmation);
	memzero_explicit(&session, sizeof(session));
	return link;
}

/* The listener's CM handler calls this. Return: 0 if we keep @id; else rdma_cm destroys it. */
int rdsx_verbs_handle_req(struct rdsx_verbs_transport *vt, u32 scope, struct rdma_cm_id *id,
			  const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct rdsx_link *link = ERR_PTR(-ECONNREFUSED);
	struct rdsx_tuple tuple = { .scope = scope };
	struct rdsx_call call = { &init_net, vt->trans.type, &tuple };
	enum rdsx_reject_reason reason = 0;
	struct rdsx_conn_priv request = {};
	struct rdsx_verbs_link *vl;
	struct rdsx_key_req req;

	if (!rdsx_verbs_id_tuple(id, &tuple))
		reason = RDSX_REJECT_ADDRESS;
	else if (!rdsx_verbs_key_req_parse(&req, param->private_data, param->private_data_len,
					   !ipv6_addr_v4mapped(&tuple.laddr)))
		link = rdsx_verbs_incoming(vt, &call, param, &request, &reason);
	else if (req.mark == RDSX_MARK_CONFIRMATION)
		link = rdsx_verbs_incoming_keyed(vt, &call, &req, &request, &reason);
	else
		return rdsx_verbs_answer(&call, id, req.message);

	if (link == ERR_PTR(-EACCES))
		reason = RDSX_REJECT_CLAIM;
	if (IS_ERR(link)) {
		rdsx_verbs_transport_count(vt, CONNECT_REFUSED, 1);
		rdsx_verbs_reject(id, reason ?: RDSX_REJECT_RESOURCES);
		return PTR_ERR(link);
	}

	vl = rdsx_verbs_link(link);
	rdsx_verbs_link_init(vl);
	link->rdsx_peer = request.revision;
	vl->priv = request;
	vl->param.responder_resources = param->responder_resources;
	vl->param.initiator_depth = param->initiator_depth;
	vl->dst_qp_num = param->qp_num;
	vl->id = id;
	id->context = vl;
	id->event_handler = rdsx_verbs_connect_event;
	if (!rdsx_verbs_device_attach(vl, id->device))
		rdsx_verbs_fail(vl, RDSX_REASON_NO_DEVICE);
	rdsx_link_queue_req(link);
	return 0;
}
