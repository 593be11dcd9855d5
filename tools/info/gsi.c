// SPDX-License-Identifier: GPL-2.0
/* The state of a port's management QP, from the netlink family of the RDMA core. */
#include <rdma/rdma_netlink.h>
#include <string.h>

#include "check.h"

/* These are IB_QPT_GSI and IB_QPS_ERR, which no header gives to programs. */
#define QP_TYPE_GSI	1
#define QP_STATE_ERR	6

struct query {
	const struct port *port;
	bool found;
	u32 device_index;
	bool failed;
};

static int take_device(const struct nlmsghdr *message, void *data)
{
	struct attrs attrs = attrs_of_message(message, 0);
	struct query *query = data;
	char name[NL_NAME_SIZE];

	attr_name(name, attrs.of[RDMA_NLDEV_ATTR_DEV_NAME]);
	if (!strcmp(name, query->port->device)) {
		query->found = true;
		query->device_index = attr_uint(attrs.of[RDMA_NLDEV_ATTR_DEV_INDEX]);
	}
	return MNL_CB_OK;
}

static int take_qps(const struct nlmsghdr *message, void *data)
{
	struct attrs attrs = attrs_of_message(message, 0);
	const struct nlattr *entry, *table = attrs.of[RDMA_NLDEV_ATTR_RES_QP];
	struct query *query = data;

	if (!table)
		return MNL_CB_OK;
	mnl_attr_for_each_nested(entry, table) {
		struct attrs qp = attrs_of_nest(entry);

		query->failed |= attr_uint(qp.of[RDMA_NLDEV_ATTR_RES_TYPE]) == QP_TYPE_GSI &&
				 attr_uint(qp.of[RDMA_NLDEV_ATTR_RES_STATE]) == QP_STATE_ERR;
	}
	return MNL_CB_OK;
}

static void dump(unsigned int command, mnl_cb_t take, struct query *query)
{
	struct nlmsghdr buffer[4] = {}, *request = mnl_nlmsg_put_header(buffer);

	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (query->found) {
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, query->device_index);
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, query->port->number);
	}
	/* A device that does not tell is not known to have failed. */
	nl_talk(NETLINK_RDMA, request, take, query);
}

bool port_gsi_failed(const struct port *port)
{
	struct query query = { .port = port };

	if (port->transport->type != RDS_TRANS_IB)
		return false;
	dump(RDMA_NLDEV_CMD_GET, take_device, &query);
	if (query.found)
		dump(RDMA_NLDEV_CMD_RES_QP_GET, take_qps, &query);
	return query.failed;
}
