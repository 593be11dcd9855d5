// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into rdsx-stress, this commits the faults that RDS must not, so
 * that tests can see them detected. SHIM_FAULT names a fault from the table
 * below. It strikes datagram SHIM_AT, counted from 0, of each thread.
 *
 * If SHIM_WORD is set, only a program with that word among its arguments is struck.
 *
 * The load must fit the socket buffers: an extra datagram is not retried.
 */
#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/rds.h>

struct datagram {
	int fd;
	struct sockaddr_storage dest;
	socklen_t dest_len;
	char *data;
	size_t len;
	const struct msghdr *original;
};

/* @age is 0 for the chosen datagram, and counts up after it. Returns 0 or an errno. */
struct fault {
	const char *name;
	int (*strike)(struct datagram *datagram, long age);
};

static const struct fault *fault;
static long fault_at;

static _Noreturn void die(const char *what)
{
	fprintf(stderr, "shim: %s\n", what);
	_exit(99);
}

static int transmit(const struct datagram *datagram)
{
	if (sendto(datagram->fd, datagram->data, datagram->len, 0,
		   (const struct sockaddr *)&datagram->dest, datagram->dest_len) < 0)
		die(strerror(errno));
	return 0;
}

static int drop(struct datagram *datagram, long age)
{
	return age ? transmit(datagram) : 0;
}

static int duplicate(struct datagram *datagram, long age)
{
	if (!age)
		transmit(datagram);
	return transmit(datagram);
}

static int reorder(struct datagram *datagram, long age)
{
	static __thread struct datagram held;

	if (!age) {
		held = *datagram;
		datagram->data = NULL;
		return 0;
	}
	transmit(datagram);
	if (age == 1) {
		transmit(&held);
		free(held.data);
	}
	return 0;
}

static int flip_first(struct datagram *datagram, long age)
{
	if (!age && datagram->len)
		datagram->data[0] ^= 1;
	return transmit(datagram);
}

static int flip_last(struct datagram *datagram, long age)
{
	if (!age && datagram->len)
		datagram->data[datagram->len - 1] ^= 1;
	return transmit(datagram);
}

static int shorten(struct datagram *datagram, long age)
{
	datagram->len -= !age && datagram->len;
	return transmit(datagram);
}

static int lengthen(struct datagram *datagram, long age)
{
	datagram->len += !age;
	return transmit(datagram);
}

/* A copy goes to the sender's own port. */
static int misdeliver(struct datagram *datagram, long age)
{
	struct datagram copy = *datagram;

	if (!age) {
		if (getsockname(copy.fd, (struct sockaddr *)&copy.dest, &copy.dest_len))
			die(strerror(errno));
		transmit(&copy);
	}
	return transmit(datagram);
}

/* The port seems congested once, and no update follows. */
static int congest(struct datagram *datagram, long age)
{
	return age ? transmit(datagram) : ENOBUFS;
}

/* The send buffer seems full once, and poll() then finds room. */
static int refuse(struct datagram *datagram, long age)
{
	return age ? transmit(datagram) : EAGAIN;
}

static int fail(struct datagram *datagram, long age)
{
	return age ? transmit(datagram) : EIO;
}

/* The datagram is whole, but its READ or WRITE leaves out the last byte. */
static int shorten_transfer(struct datagram *datagram, long age)
{
	struct cmsghdr *cmsg = CMSG_FIRSTHDR(datagram->original);
	struct rds_rdma_args args;

	if (!age && cmsg && cmsg->cmsg_type == RDS_CMSG_RDMA_ARGS) {
		memcpy(&args, CMSG_DATA(cmsg), sizeof(args));
		((struct rds_iovec *)(uintptr_t)args.local_vec_addr)[args.nr_local - 1].bytes--;
	}
	return syscall(SYS_sendmsg, datagram->fd, datagram->original, 0) < 0 ? errno : 0;
}

/* The whole process stops, and so never ends. */
static int freeze(struct datagram *datagram, long age)
{
	if (!age)
		raise(SIGSTOP);
	return transmit(datagram);
}

static const struct fault faults[] = {
	{ "drop", drop }, { "duplicate", duplicate }, { "reorder", reorder },
	{ "flip_first", flip_first }, { "flip_last", flip_last }, { "shorten", shorten },
	{ "lengthen", lengthen }, { "misdeliver", misdeliver }, { "congest", congest },
	{ "refuse", refuse }, { "fail", fail }, { "shorten_transfer", shorten_transfer },
	{ "freeze", freeze }, {}
};

static void __attribute__((constructor)) choose_fault(int argc, char **argv)
{
	const char *name = getenv("SHIM_FAULT"), *at = getenv("SHIM_AT");
	const char *word = getenv("SHIM_WORD");

	if (!name || !at)
		die("SHIM_FAULT and SHIM_AT must be set");
	fault_at = word ? LONG_MAX : atol(at);
	while (word && argc--)
		if (!strcmp(argv[argc], word))
			fault_at = atol(at);
	for (fault = faults; fault->name; fault++)
		if (!strcmp(fault->name, name))
			return;
	die("SHIM_FAULT names no fault");
}

/* The copy has a spare byte at its end. */
static struct datagram gather(int fd, const struct msghdr *msg)
{
	struct datagram datagram = { .fd = fd, .dest_len = msg->msg_namelen, .original = msg };
	size_t i, size = 1;

	for (i = 0; i < msg->msg_iovlen; i++)
		size += msg->msg_iov[i].iov_len;
	datagram.data = calloc(size, 1);
	if (!datagram.data)
		die("out of memory");
	for (i = 0; i < msg->msg_iovlen; i++) {
		const struct iovec *iov = &msg->msg_iov[i];

		memcpy(datagram.data + datagram.len, iov->iov_base, iov->iov_len);
		datagram.len += iov->iov_len;
	}
	memcpy(&datagram.dest, msg->msg_name, msg->msg_namelen);
	return datagram;
}

/* rdsx-stress calls this for RDS alone. */
ssize_t sendmsg(int fd, const struct msghdr *msg, int flags)
{
	static __thread long calls;
	struct datagram datagram;
	long age = calls++ - fault_at;
	size_t len;
	int err;

	if (age < 0)
		return syscall(SYS_sendmsg, fd, msg, flags);
	datagram = gather(fd, msg);
	len = datagram.len;
	err = fault->strike(&datagram, age);
	free(datagram.data);
	errno = err;
	return err ? -1 : (ssize_t)len;
}
