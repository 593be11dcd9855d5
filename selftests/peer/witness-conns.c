// SPDX-License-Identifier: GPL-2.0
/* What netlink tells the witness of the host's connections. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <string.h>

#include <linux/genetlink.h>
#include <linux/rdsx_netlink.h>

#include "witness.h"

struct survey {
	const struct question	*question;
	struct in_addr		here;
	struct in_addr		peer;
	int64_t			value;
};

static struct mnl_socket *netlink;
static char buffer[32768];

static const struct nlattr *find(const struct nlmsghdr *message, int type)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == type)
			return attr;
	errx(1, "a reply lacks attribute %d", type);
}

static struct nlmsghdr *begin(uint16_t family, uint8_t command, uint16_t flags)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *head = mnl_nlmsg_put_extra_header(message, sizeof(*head));

	message->nlmsg_type = family;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	head->cmd = command;
	head->version = 1;
	return message;
}

static void talk(const struct nlmsghdr *message, mnl_cb_t take, void *data)
{
	int status = mnl_socket_sendto(netlink, message, message->nlmsg_len);

	while (status > 0) {
		status = mnl_socket_recvfrom(netlink, buffer, sizeof(buffer));
		if (status > 0)
			status = mnl_cb_run(buffer, status, 0, 0, take, data);
	}
	if (status < 0)
		err(1, "netlink");
}

static int take_family(const struct nlmsghdr *message, void *family)
{
	*(uint16_t *)family = mnl_attr_get_u16(find(message, CTRL_ATTR_FAMILY_ID));
	return MNL_CB_STOP;
}

static int take_conn(const struct nlmsghdr *message, void *data)
{
	const struct in6_addr *laddr = mnl_attr_get_payload(find(message, RDSX_A_CONN_LADDR));
	const struct in6_addr *faddr = mnl_attr_get_payload(find(message, RDSX_A_CONN_FADDR));
	struct survey *survey = data;
	const struct question *q = survey->question;

	if (q->verb == ASK_CONNS)
		survey->value++;
	else if (laddr->s6_addr32[3] != survey->here.s_addr ||
		 faddr->s6_addr32[3] != survey->peer.s_addr)
		return MNL_CB_OK;
	else if (q->verb == ASK_LINKS)
		survey->value += mnl_attr_get_u8(find(message, RDSX_A_CONN_STATE)) == RDSX_CONN_UP;
	else if (mnl_attr_get_u8(find(message, RDSX_A_CONN_TOS)) == q->first)
		survey->value = mnl_attr_get_u32(find(message, RDSX_A_CONN_REASON));
	return MNL_CB_OK;
}

int64_t answer_conns(const struct question *q, struct in_addr here, struct in_addr peer)
{
	struct survey survey = { q, here, peer, 0 };
	static uint16_t family;

	if (!netlink) {
		struct nlmsghdr *message = begin(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);

		netlink = mnl_socket_open(NETLINK_GENERIC);
		if (!netlink)
			return -errno;
		mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, RDSX_GENL_NAME);
		talk(message, take_family, &family);
	}
	talk(begin(family, RDSX_CMD_CONN_GET, NLM_F_DUMP), take_conn, &survey);
	return survey.value;
}
