// SPDX-License-Identifier: GPL-2.0
/* A network namespace from which nothing can leave, and the settings of the current one. */
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>

#include <linux/rtnetlink.h>

#include "support.h"

#define PRIVATE_MTU 16000
#define SETTINGS_MAX 8

struct request {
	struct nlmsghdr header;
	char bytes[128];
};

static struct saved_setting {
	int fd, value;
	pid_t owner;
} saved[SETTINGS_MAX];
static int nr_saved;

static void append(struct request *request, const void *data, size_t size)
{
	memcpy((char *)request + request->header.nlmsg_len, data, size);
	request->header.nlmsg_len += NLMSG_ALIGN(size);
}

static void append_attribute(struct request *request, int type, const void *data, size_t size)
{
	append(request, &(struct rtattr){ RTA_LENGTH(size), type }, sizeof(struct rtattr));
	append(request, data, size);
}

static struct request new_request(int type, const void *body, size_t size)
{
	struct request request = { .header = {
		.nlmsg_len = NLMSG_HDRLEN, .nlmsg_type = type,
		.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE,
	} };

	append(&request, body, size);
	return request;
}

static int try_request(struct request *request)
{
	int fd = EXPECT_OK(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} reply;

	EXPECT_OK(send(fd, request, request->header.nlmsg_len, 0));
	EXPECT_EQ(recv(fd, &reply, sizeof(reply), 0), sizeof(reply));
	close(fd);
	errno = -reply.body.error;
	return errno ? -1 : 0;
}

/* Makes the interface if it is of a @kind. Either way it comes up, and resolves neighbours. */
static int try_bring_up(const char *name, const char *kind)
{
	struct ifinfomsg link = { .ifi_flags = IFF_UP, .ifi_change = IFF_UP | IFF_NOARP };
	struct request request = new_request(RTM_NEWLINK, &link, sizeof(link));

	append_attribute(&request, IFLA_IFNAME, name, strlen(name) + 1);
	if (kind) {
		struct rtattr nest = { RTA_LENGTH(RTA_SPACE(strlen(kind))), IFLA_LINKINFO };

		append_attribute(&request, IFLA_MTU, &(int){ PRIVATE_MTU }, sizeof(int));
		append(&request, &nest, sizeof(nest));
		append_attribute(&request, IFLA_INFO_KIND, kind, strlen(kind));
	}
	return try_request(&request);
}

static void change_private_address(int type, union address address)
{
	bool v4 = address.any.sa_family == AF_INET;
	struct ifaddrmsg body = {
		.ifa_family = address.any.sa_family, .ifa_prefixlen = v4 ? 24 : 64,
		.ifa_flags = IFA_F_NODAD, .ifa_index = if_nametoindex(PRIVATE_NETDEV),
	};
	struct request request = new_request(type, &body, sizeof(body));

	if (v4)
		append_attribute(&request, IFA_LOCAL, &address.v4.sin_addr, 4);
	else
		append_attribute(&request, IFA_LOCAL, &address.v6.sin6_addr, 16);
	EXPECT_OK(try_request(&request));
}

void add_private_address(union address address)
{
	change_private_address(RTM_NEWADDR, address);
}

void delete_private_address(union address address)
{
	change_private_address(RTM_DELADDR, address);
}

void enter_new_namespace(void)
{
	EXPECT_OK(unshare(CLONE_NEWNET));
	EXPECT_OK(try_bring_up("lo", NULL));
}

/* A new namespace with a dummy interface, whose addresses become those under test. */
void enter_private_network(void)
{
	enter_new_namespace();
	if (try_bring_up(PRIVATE_NETDEV, "dummy"))
		ksft_exit_fail_msg("Cannot make a dummy interface (%m): try \"modprobe dummy\"\n");
	config = (struct config){
		.addr = address_of("198.19.0.1", 0),
		.addr2 = address_of("198.19.0.2", 0),
		.addr6 = address_of("2001:db8:19::1", 0),
		.addr6_2 = address_of("2001:db8:19::2", 0),
		.dead = address_of("198.19.0.250", 0),
		.transport = RDS_TRANS_TCP,
		.max_region = MAX_DATAGRAM,
	};
	add_private_address(config.addr);
	add_private_address(config.addr2);
	add_private_address(config.addr6);
	add_private_address(config.addr6_2);
	/* The cases exercise TCP between these addresses. */
	if (!access(TCP_LOOPBACK, F_OK))
		set_sysctl(TCP_LOOPBACK, 0);
}

int read_sysctl(const char *path)
{
	FILE *file = fopen(path, "r");
	int value;

	EXPECT(file);
	EXPECT_EQ(fscanf(file, "%d", &value), 1);
	fclose(file);
	return value;
}

static void restore_settings(void)
{
	while (nr_saved--)
		if (saved[nr_saved].owner == getpid())
			dprintf(saved[nr_saved].fd, "%d\n", saved[nr_saved].value);
}

/* The old value comes back when the case ends, even if it fails. */
void set_sysctl(const char *path, int value)
{
	int fd = EXPECT_OK(open(path, O_WRONLY));

	EXPECT(nr_saved < SETTINGS_MAX);
	if (!nr_saved)
		atexit(restore_settings);
	saved[nr_saved++] = (struct saved_setting){ fd, read_sysctl(path), getpid() };
	EXPECT_OK(dprintf(fd, "%d\n", value));
	EXPECT_OK(lseek(fd, 0, SEEK_SET));
}
