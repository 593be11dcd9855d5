/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family of rdsx. */
#ifndef RDSX_TOOLS_NETLINK_H
#define RDSX_TOOLS_NETLINK_H

#include <libmnl/libmnl.h>
#include <linux/rdsx_netlink.h>

#include "lib/transport.h"

#define NL_ATTRS	128
#define NL_NAME_SIZE	65

/* A message's attributes by type. Those that it lacks are NULL. */
struct attrs {
	const struct nlattr *of[NL_ATTRS];
};

/* An extended ACK. What the kernel has left out is 0 or empty. */
struct nl_refusal {
	u32 offset;		/* of the attribute at fault, from the request's start */
	char text[NL_NAME_SIZE];
};

typedef void nl_reader(const struct attrs *attrs, void *context);

int nl_talk(int bus, struct nlmsghdr *request, mnl_cb_t take, void *data);
int nl_find_family(void);
bool nl_available(void);
struct nlmsghdr *nl_request(u8 command, bool dump);
int nl_exchange(struct nlmsghdr *request, nl_reader *reader, void *context);
const struct nl_refusal *nl_last_refusal(void);
_Noreturn void die_too_old(void);
_Noreturn void die_refused(const char *action, int err);
void nl_dump(u8 command, nl_reader *reader, void *context);

struct mnl_socket *nl_subscribe(const char *group_name);
int nl_read_events(struct mnl_socket *events, nl_reader *reader, void *context);

struct attrs attrs_of_message(const struct nlmsghdr *message, size_t header_size);
struct attrs attrs_of_nest(const struct nlattr *nest);
void attr_put_addr(struct nlmsghdr *request, u16 type, const union addr *addr);
union addr attr_addr(const struct nlattr *attr, const struct nlattr *scope);
u64 attr_uint(const struct nlattr *attr);
void attr_name(char name[NL_NAME_SIZE], const struct nlattr *attr);

#endif
