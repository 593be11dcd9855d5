// SPDX-License-Identifier: GPL-2.0
/* Making addresses and sockets, and setting them up. */
#include <fcntl.h>
#include <sys/mman.h>

#include "support.h"

union address address_of(const char *text, int port)
{
	union address address = { .storage.ss_family = strchr(text, ':') ? AF_INET6 : AF_INET };

	if (address.any.sa_family == AF_INET)
		EXPECT_EQ(inet_pton(AF_INET, text, &address.v4.sin_addr), 1);
	else
		EXPECT_EQ(inet_pton(AF_INET6, text, &address.v6.sin6_addr), 1);
	return with_port(address, port);
}

/* Both families keep the port at the same offset. */
union address with_port(union address address, int port)
{
	address.v4.sin_port = htons(port);
	return address;
}

int port_of(union address address)
{
	return ntohs(address.v4.sin_port);
}

union address v4_mapped(union address address)
{
	union address mapped = address_of("::ffff:0.0.0.0", port_of(address));

	mapped.v6.sin6_addr.s6_addr32[3] = address.v4.sin_addr.s_addr;
	return mapped;
}

socklen_t length_of(union address address)
{
	return address.any.sa_family == AF_INET6 ? sizeof(address.v6) : sizeof(address.v4);
}

bool same_address(union address a, union address b)
{
	if (a.any.sa_family != b.any.sa_family || port_of(a) != port_of(b))
		return false;
	if (a.any.sa_family == AF_INET6)
		return IN6_ARE_ADDR_EQUAL(&a.v6.sin6_addr, &b.v6.sin6_addr) &&
		       a.v6.sin6_scope_id == b.v6.sin6_scope_id;
	return a.v4.sin_addr.s_addr == b.v4.sin_addr.s_addr;
}

int new_socket(void)
{
	return EXPECT_OK(socket(AF_RDS, SOCK_SEQPACKET, 0));
}

int try_bind(int fd, union address address)
{
	return bind(fd, &address.any, length_of(address));
}

int try_connect(int fd, union address address)
{
	return connect(fd, &address.any, length_of(address));
}

union address local_name(int fd)
{
	union address name = { .storage.ss_family = AF_MAX };
	socklen_t length = sizeof(name);

	EXPECT_OK(getsockname(fd, &name.any, &length));
	EXPECT_EQ(length, length_of(name));
	return name;
}

union address peer_name(int fd)
{
	union address name = { .storage.ss_family = AF_MAX };
	socklen_t length = sizeof(name);

	EXPECT_OK(getpeername(fd, &name.any, &length));
	EXPECT_EQ(length, length_of(name));
	return name;
}

/* The timeouts make a hang fail at the call that hung. */
struct endpoint bind_socket(int fd, union address address)
{
	EXPECT_OK(try_bind(fd, address));
	set_timeout(fd, SO_RCVTIMEO, PATIENCE_MS);
	set_timeout(fd, SO_SNDTIMEO, PATIENCE_MS);
	return (struct endpoint){ fd, local_name(fd) };
}

struct endpoint open_endpoint(union address address)
{
	return bind_socket(new_socket(), address);
}

struct pair open_pair_on(union address from, union address to)
{
	return (struct pair){ open_endpoint(from), open_endpoint(to) };
}

struct pair open_pair(void)
{
	return open_pair_on(config.addr, config.addr2);
}

struct pair open_pair6(void)
{
	return open_pair_on(config.addr6, config.addr6_2);
}

int try_set_int(int fd, int level, int option, int value)
{
	return setsockopt(fd, level, option, &value, sizeof(value));
}

int get_int(int fd, int level, int option)
{
	socklen_t length = sizeof(int);
	int value = 0x55555555;

	EXPECT_EQ(getsockopt(fd, level, option, &value, &length), 0);
	EXPECT_EQ(length, sizeof(int));
	return value;
}

int try_set_tos(int fd, rds_tos_t tos)
{
	return ioctl(fd, SIOCRDSSETTOS, &tos);
}

void set_send_limit(int fd, int bytes)
{
	EXPECT_OK(try_set_int(fd, SOL_SOCKET, SO_SNDBUFFORCE, bytes));
}

void set_receive_limit(int fd, int bytes)
{
	EXPECT_OK(try_set_int(fd, SOL_SOCKET, SO_RCVBUFFORCE, bytes));
}

/* A UDP socket has the host's default, whose sysctl a network namespace may not show. */
int default_buffer(int option)
{
	return get_int(EXPECT_OK(socket(AF_INET, SOCK_DGRAM, 0)), SOL_SOCKET, option);
}

void set_timeout(int fd, int option, int ms)
{
	struct timeval time = { ms / 1000, ms % 1000 * 1000 };

	EXPECT_OK(setsockopt(fd, SOL_SOCKET, option, &time, sizeof(time)));
}

void set_linger(int fd, int seconds)
{
	struct linger linger = { .l_onoff = 1, .l_linger = seconds };

	EXPECT_OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
}

void set_nonblocking(int fd)
{
	EXPECT_OK(fcntl(fd, F_SETFL, O_NONBLOCK));
}

int poll_for(int fd, int events, int ms)
{
	struct pollfd entry = { .fd = fd, .events = events };

	EXPECT_OK(poll(&entry, 1, ms));
	return entry.revents;
}

void *inaccessible_page(void)
{
	void *page = mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	EXPECT(page != MAP_FAILED);
	return page;
}

/* A real-time signal in place of SIGIO, so that each is queued and tells its cause. */
static sigset_t io_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	return set;
}

/* Threads inherit this, so it must come before any of them. */
void block_io_signal(void)
{
	sigset_t set = io_signal();

	EXPECT_OK(sigprocmask(SIG_BLOCK, &set, NULL));
}

bool take_io_signal(siginfo_t *info, int ms)
{
	sigset_t set = io_signal();

	return sigtimedwait(&set, info, &(struct timespec){ ms / 1000, ms % 1000 * 1000000 }) > 0;
}

void ask_for_io_signal(int fd)
{
	block_io_signal();
	while (take_io_signal(NULL, 0))
		;
	EXPECT_OK(fcntl(fd, F_SETOWN, getpid()));
	EXPECT_OK(fcntl(fd, F_SETSIG, SIGRTMIN));
	EXPECT_OK(fcntl(fd, F_SETFL, O_ASYNC));
}
