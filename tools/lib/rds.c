// SPDX-License-Identifier: GPL-2.0
/* Setting up AF_RDS sockets, with errors that say what to do. */
#include <errno.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "escape.h"
#include "rds.h"

/* The socket does not block. */
int rds_open(void)
{
	int fd = socket(AF_RDS, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd >= 0)
		return fd;
	if (errno == EAFNOSUPPORT)
		die_setup("module_not_loaded", "the RDS module is not loaded; try 'modprobe rdsx'");
	die_errno("cannot open an RDS socket");
}

/* Return false if the port is taken. Any other failure is fatal. */
bool rds_bind(int fd, const union addr *addr)
{
	char vrf[IF_NAMESIZE];
	int err;

	if (!bind(fd, &addr->sa, addr_len(addr)))
		return true;
	err = errno;
	if (err == EADDRINUSE)
		return false;
	if (err != EADDRNOTAVAIL)
		die_setup("system", "cannot bind to %s: %s", addr_str(addr), strerror(err));
	if (addr_vrf(addr, vrf))
		die_setup("address_in_vrf", "%s is in the VRF %s, and RDS cannot work in a VRF",
			  addr_str(addr), for_terminal(vrf));
	if (!addr_is_local(addr))
		die_setup("address_not_local", "%s is not an address of this host", addr_str(addr));
	die_setup("no_rdma_device",
		  "no transport has the address %s; 'rdsx-info --check' says why",
		  addr_str(addr));
}

int rds_open_bound(const union addr *addr)
{
	int fd = rds_open();

	if (rds_bind(fd, addr))
		return fd;
	if (addr_port(addr))
		die_setup("port_in_use", "port %u of %s is in use", addr_port(addr),
			  addr_str(addr));
	die_setup("port_in_use", "no port is free on %s", addr_str(addr));
}

/* The socket's value of SO_RDS_TRANSPORT, or -1. */
int rds_transport(int fd)
{
	socklen_t len = sizeof(int);
	int type;

	return getsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &type, &len) ? -1 : type;
}

/* Call after binding and before sending. */
void rds_set_tos(int fd, u8 tos)
{
	u8 kept = 0;

	if (!tos)
		return;
	if ((ioctl(fd, SIOCRDSSETTOS, &tos) && errno != ENOTTY) || ioctl(fd, SIOCRDSGETTOS, &kept))
		die_setup("system", "cannot set TOS %u: %s", tos, strerror(errno));
	/* On TCP the call can succeed, and change nothing. */
	if (!kept)
		die_setup("system", "cannot set TOS %u: TCP has none without a hosts file or lanes",
			  tos);
}

/* Otherwise the kernel goes on connecting for what the closed socket has left unsent. */
void rds_withdraw_on_close(int fd)
{
	struct linger linger = { .l_onoff = 1 };

	if (setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)))
		die_errno("SO_LINGER");
}

/* @option is SO_SNDBUF or SO_RCVBUF. The limit is half of what the kernel reports. */
u32 rds_get_buffer(int fd, int option)
{
	socklen_t len = sizeof(int);
	int doubled;

	if (getsockopt(fd, SOL_SOCKET, option, &doubled, &len))
		die_errno("cannot read a buffer size");
	return doubled / 2;
}

/* Return the limit obtained, which without CAP_NET_ADMIN may be lower. */
u32 rds_try_buffer(int fd, int option, u32 bytes)
{
	int forced = option == SO_SNDBUF ? SO_SNDBUFFORCE : SO_RCVBUFFORCE;

	if (setsockopt(fd, SOL_SOCKET, forced, &bytes, sizeof(bytes)) &&
	    setsockopt(fd, SOL_SOCKET, option, &bytes, sizeof(bytes)))
		die_errno("cannot set a buffer size");
	return rds_get_buffer(fd, option);
}

void rds_need_buffer(int fd, int option, u32 bytes)
{
	u32 got = rds_try_buffer(fd, option, bytes);
	bool send = option == SO_SNDBUF;

	if (got < bytes)
		die_setup("buffer_limit",
			  "need a %s buffer of %u bytes but got %u; raise net.core.%s or run as root",
			  send ? "send" : "receive", bytes, got, send ? "wmem_max" : "rmem_max");
}

void rds_need_buffers(int fd, u32 bytes)
{
	rds_need_buffer(fd, SO_SNDBUF, bytes);
	rds_need_buffer(fd, SO_RCVBUF, bytes);
}

/* Return the value for msg_controllen. */
size_t rds_put_cmsg(struct rds_cmsg *cmsg, int type, const void *data, size_t size)
{
	struct cmsghdr header = {
		.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_RDS, .cmsg_type = type,
	};

	memset(cmsg, 0, sizeof(*cmsg));
	memcpy(cmsg->bytes, &header, sizeof(header));
	memcpy(cmsg->bytes + CMSG_LEN(0), data, size);
	return CMSG_SPACE(size);
}

/* @fd is bound to @addr. Freeing no region succeeds only on a transport that has RDMA. */
void rds_need_rdma(int fd, const union addr *addr)
{
	struct rds_free_mr_args nothing = {};

	if (setsockopt(fd, SOL_RDS, RDS_FREE_MR, &nothing, sizeof(nothing)))
		die_setup("no_rdma_device", "the transport of %s has no RDMA", addr_str(addr));
}

/* What to append to the text of an error from a call that pins memory. */
const char *rds_pin_hint(int err)
{
	return err == ENOMEM || err == EPERM ? "; RDMA needs enough locked memory (ulimit -l)" : "";
}

/* The reason, for die_setup(), of an error from a call that makes a region or an operation. */
const char *rds_rdma_reason(int err)
{
	return err == EOPNOTSUPP || err == EMSGSIZE ? "not_supported" : "system";
}

/* The value of net.rds.@name, or 0 if it cannot be read. */
u64 rds_setting(const char *name)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), "/proc/sys/net/rds/%s", name);
	return read_text(path, text, sizeof(text)) ? strtoull(text, NULL, 10) : 0;
}
