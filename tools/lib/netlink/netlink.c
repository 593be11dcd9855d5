// SPDX-License-Identifier: GPL-2.0
/* Requests to the generic netlink family, its events, and their attributes. */
#include <errno.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <string.h>

#include "netlink.h"

/* The most that the kernel puts in one datagram of a dump. */
#define RECEIVE_SIZE	32768
#define REQUEST_SIZE	256

_Static_assert(RDSX_A_CONN_MAX < NL_ATTRS, "struct attrs is too small");

struct delivery {
	nl_reader *reader;
	void *context;
};

struct group {
	const char *name;
	u32 id;
};

static u16 family;
static struct nl_refusal refusal;

static void index_attr(struct attrs *attrs, const struct nlattr *attr)
{
	if (mnl_attr_get_type(attr) < NL_ATTRS)
		attrs->of[mnl_attr_get_type(attr)] = attr;
}

struct attrs attrs_of_message(const struct nlmsghdr *message, size_t header_size)
{
	const struct nlattr *attr;
	struct attrs attrs = {};

	mnl_attr_for_each(attr, message, header_size)
		index_attr(&attrs, attr);
	return attrs;
}

struct attrs attrs_of_nest(const struct nlattr *nest)
{
	const struct nlattr *attr;
	struct attrs attrs = {};

	mnl_attr_for_each_nested(attr, nest)
		index_attr(&attrs, attr);
	return attrs;
}

static int deliver(const struct nlmsghdr *message, void *data)
{
	struct attrs attrs = attrs_of_message(message, GENL_HDRLEN);
	const struct delivery *delivery = data;

	if (delivery->reader)
		delivery->reader(&attrs, delivery->context);
	return MNL_CB_OK;
}

/* The socket has NETLINK_CAP_ACK, so no copy of the request precedes the attributes. */
static void read_refusal(const struct nlmsghdr *ack)
{
	struct attrs attrs = attrs_of_message(ack, sizeof(struct nlmsgerr));

	refusal.offset = attr_uint(attrs.of[NLMSGERR_ATTR_OFFS]);
	attr_name(refusal.text, attrs.of[NLMSGERR_ATTR_MSG]);
}

/* What the kernel said of the last request, besides an error number. */
const struct nl_refusal *nl_last_refusal(void)
{
	return &refusal;
}

/* An ACK and the end of a dump both begin with an error number, which libmnl skips in the last. */
static int finish(const struct nlmsghdr *message, void *data __always_unused)
{
	const int *err = mnl_nlmsg_get_payload(message);

	if (message->nlmsg_type == NLMSG_ERROR && (message->nlmsg_flags & NLM_F_CAPPED))
		read_refusal(message);
	errno = mnl_nlmsg_get_payload_len(message) < sizeof(*err) ? 0 : -*err;
	return errno ? MNL_CB_ERROR : MNL_CB_STOP;
}

static struct mnl_socket *open_socket(int bus, int flags)
{
	struct mnl_socket *nl = mnl_socket_open2(bus, SOCK_CLOEXEC | flags);

	if (!nl || mnl_socket_bind(nl, 0, MNL_SOCKET_AUTOPID))
		die_errno("cannot open a netlink socket");
	return nl;
}

static struct nlmsghdr *begin_request(u16 type, u8 command, u16 flags)
{
	static struct nlmsghdr buffer[REQUEST_SIZE / sizeof(struct nlmsghdr)];
	struct nlmsghdr *request = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(buffer)));
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	header->cmd = command;
	header->version = RDSX_GENL_VERSION;
	return request;
}

/* A request must fit the send buffer. If the buffer cannot grow, the send fails with EMSGSIZE. */
static void prepare_socket(struct mnl_socket *nl, int request_len)
{
	int fd = mnl_socket_get_fd(nl), on = 1;

	mnl_socket_setsockopt(nl, NETLINK_CAP_ACK, &on, sizeof(on));
	mnl_socket_setsockopt(nl, NETLINK_EXT_ACK, &on, sizeof(on));
	if (request_len > REQUEST_SIZE &&
	    setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &request_len, sizeof(request_len)))
		setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &request_len, sizeof(request_len));
}

/* Call @take for each reply on any netlink @bus. Return 0 or a negative errno. */
int nl_talk(int bus, struct nlmsghdr *request, mnl_cb_t take, void *data)
{
	mnl_cb_t controls[] = { [NLMSG_ERROR] = finish, [NLMSG_DONE] = finish };
	struct nlmsghdr buffer[RECEIVE_SIZE / sizeof(struct nlmsghdr)];
	struct mnl_socket *nl = open_socket(bus, 0);
	ssize_t result;

	refusal = (struct nl_refusal){};
	prepare_socket(nl, request->nlmsg_len);
	result = mnl_socket_sendto(nl, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(nl, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run2(buffer, result, 0, 0, take, data, controls,
					     ARRAY_SIZE(controls));
	}
	if (result)
		result = -errno;
	mnl_socket_close(nl);
	return result;
}

/* Call @reader, if any, for each reply. Return 0 or a negative errno. */
int nl_exchange(struct nlmsghdr *request, nl_reader *reader, void *context)
{
	return nl_talk(NETLINK_GENERIC, request, deliver, &(struct delivery){ reader, context });
}

static void read_group(const struct nlattr *group, struct group *wanted)
{
	struct attrs attrs = attrs_of_nest(group);
	char name[NL_NAME_SIZE];

	attr_name(name, attrs.of[CTRL_ATTR_MCAST_GRP_NAME]);
	if (!strcmp(name, wanted->name))
		wanted->id = attr_uint(attrs.of[CTRL_ATTR_MCAST_GRP_ID]);
}

static void read_family(const struct attrs *attrs, void *wanted)
{
	const struct nlattr *groups = attrs->of[CTRL_ATTR_MCAST_GROUPS], *group;

	family = attr_uint(attrs->of[CTRL_ATTR_FAMILY_ID]);
	if (!groups || !wanted)
		return;
	mnl_attr_for_each_nested(group, groups)
		read_group(group, wanted);
}

static int ask_family(struct group *wanted)
{
	struct nlmsghdr *request = begin_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);

	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, RDSX_GENL_NAME);
	return nl_exchange(request, read_family, wanted);
}

/* Return 0 or a negative errno: -ENOENT if there is no such family. */
int nl_find_family(void)
{
	return ask_family(NULL);
}

/* Asking for a family that is missing would run modprobe, so the kernel's RDS is spared that. */
bool nl_available(void)
{
	return !module_loaded("rds") && !nl_find_family();
}

static void need_family(void)
{
	int err = nl_find_family();

	if (!err)
		return;
	if (err != -ENOENT)
		die_setup("system", "cannot look up the netlink family: %s", strerror(-err));
	if (module_loaded("rds"))
		die_setup("not_rdsx",
			  "this needs rdsx, but the kernel's own RDS is loaded; try --check");
	die_setup("module_not_loaded", "the rdsx module is not loaded; try 'modprobe rdsx'");
}

/* Valid until the next call. The family's number is asked for anew, as a reload changes it. */
struct nlmsghdr *nl_request(u8 command, bool dump)
{
	need_family();
	return begin_request(family, command, dump ? NLM_F_DUMP : NLM_F_ACK);
}

void die_too_old(void)
{
	die_setup("module_too_old", "the loaded rdsx module is too old for this; reload it");
}

/* The kernel has answered the last request with the negative @err. */
void die_refused(const char *action, int err)
{
	const char *text = nl_last_refusal()->text;

	if (err == -EPERM)
		die_setup("not_permitted", "%s needs CAP_NET_ADMIN; run it as root", action);
	if (err == -EOPNOTSUPP)
		die_too_old();
	die_setup("system", "cannot %s: %s", action, *text ? text : strerror(-err));
}

void nl_dump(u8 command, nl_reader *reader, void *context)
{
	int err = nl_exchange(nl_request(command, true), reader, context);

	if (err == -EOPNOTSUPP)
		die_too_old();
	if (err)
		die_setup("system", "cannot read a list through netlink: %s", strerror(-err));
}

static void join(struct mnl_socket *events, u32 group)
{
	if (mnl_socket_setsockopt(events, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)))
		die_errno("cannot subscribe to events");
}

/* The socket does not block. Only the controller's group tells that our family has gone. */
struct mnl_socket *nl_subscribe(const char *group_name)
{
	struct mnl_socket *events = open_socket(NETLINK_GENERIC, SOCK_NONBLOCK);
	struct group group = { group_name, 0 };

	join(events, GENL_ID_CTRL);
	need_family();
	if (ask_family(&group) || !group.id)
		die_too_old();
	join(events, group.id);
	return events;
}

static void read_removal(const struct attrs *attrs, void *context __always_unused)
{
	if (attr_uint(attrs->of[CTRL_ATTR_FAMILY_ID]) == family)
		die_setup("module_not_loaded", "the rdsx module was unloaded");
}

static int deliver_event(const struct nlmsghdr *message, void *data)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(message);

	if (message->nlmsg_type == GENL_ID_CTRL && header->cmd == CTRL_CMD_DELFAMILY)
		return deliver(message, &(struct delivery){ read_removal, NULL });
	if (message->nlmsg_type == family)
		return deliver(message, data);
	return MNL_CB_OK;
}

/* Read one datagram. Return 0, -EAGAIN, or -ENOBUFS if the kernel has dropped events. */
int nl_read_events(struct mnl_socket *events, nl_reader *reader, void *context)
{
	struct nlmsghdr buffer[RECEIVE_SIZE / sizeof(struct nlmsghdr)];
	struct delivery delivery = { reader, context };
	ssize_t len = mnl_socket_recvfrom(events, buffer, sizeof(buffer));

	if (len < 0 && (errno == EAGAIN || errno == ENOBUFS))
		return -errno;
	if (len < 0 || mnl_cb_run(buffer, len, 0, 0, deliver_event, &delivery) < 0)
		die_errno("cannot read events");
	return 0;
}

void attr_put_addr(struct nlmsghdr *request, u16 type, const union addr *addr)
{
	struct in6_addr mapped = addr_mapped(addr);

	mnl_attr_put(request, type, sizeof(mapped), &mapped);
}

union addr attr_addr(const struct nlattr *attr, const struct nlattr *scope)
{
	bool valid = attr && mnl_attr_get_payload_len(attr) == sizeof(struct in6_addr);
	union addr addr;

	addr = addr_from_bytes(AF_INET6, valid ? mnl_attr_get_payload(attr) : &in6addr_any);
	if (addr_is_link_local(&addr))
		addr.v6.sin6_scope_id = attr_uint(scope);
	return addr;
}

/* A number of any width. A flag is 1, and what is absent is 0. */
u64 attr_uint(const struct nlattr *attr)
{
	if (!attr)
		return 0;
	switch (mnl_attr_get_payload_len(attr)) {
	case 0:
		return 1;
	case sizeof(u8):
		return mnl_attr_get_u8(attr);
	case sizeof(u16):
		return mnl_attr_get_u16(attr);
	case sizeof(u32):
		return mnl_attr_get_u32(attr);
	case sizeof(u64):
		return mnl_attr_get_u64(attr);
	default:
		return 0;
	}
}

void attr_name(char name[NL_NAME_SIZE], const struct nlattr *attr)
{
	snprintf(name, NL_NAME_SIZE, "%.*s", attr ? mnl_attr_get_payload_len(attr) : 0,
		 attr ? mnl_attr_get_str(attr) : "");
}
