/* SPDX-License-Identifier: GPL-2.0 */
/* What the cases share. Unless it returns a call's result, a function fails the case itself. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/rds.h>
#include <linux/sockios.h>

#include "expect.h"

#define KIB 1024
#define MAX_DATAGRAM (1024 * KIB)
/* The send or receive limit of the cases that fill one, and what they fill it with. */
#define LIMIT (8 * KIB)
#define CHUNK KIB
#define SHORT_TIMEOUT_MS 100
#define NOBODY 65534
#define TRANSPORT_LOOPBACK 3
#define READABLE (POLLIN | POLLRDNORM)
#define WRITABLE (POLLOUT | POLLWRNORM)
#define PORT_CLEARED (READABLE | POLLWRBAND)

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_storage storage;
};

struct endpoint {
	int fd;
	union address name;
};

struct pair {
	struct endpoint tx, rx;
};

/* config.c */
struct config {
	union address addr, addr2, addr6, addr6_2, dead;
	int transport;
	size_t max_region;
	bool has_atomics;
};

extern struct config config;

bool can_refuse_generic_options(void);

/* network.c */
#define PRIVATE_NETDEV "rdsx0"
#define MAX_OVERRUN "/proc/sys/net/rds/max_overrun_bytes"
#define TCP_LOOPBACK "/proc/sys/net/rds/tcp_loopback"
#define UEK_ABI "/proc/sys/net/rds/uek_abi"
#define UNREACHABLE_DELAY "/proc/sys/net/rds/unreachable_delay_ms"

void enter_new_namespace(void);
void enter_private_network(void);
void add_private_address(union address address);
void delete_private_address(union address address);
int read_sysctl(const char *path);
void set_sysctl(const char *path, int value);

/* endpoint.c */
union address address_of(const char *text, int port);
union address with_port(union address address, int port);
union address v4_mapped(union address address);
int port_of(union address address);
socklen_t length_of(union address address);
bool same_address(union address a, union address b);

int new_socket(void);
int try_bind(int fd, union address address);
int try_connect(int fd, union address address);
union address local_name(int fd);
union address peer_name(int fd);
struct endpoint bind_socket(int fd, union address address);
struct endpoint open_endpoint(union address address);
struct pair open_pair_on(union address from, union address to);
struct pair open_pair(void);
struct pair open_pair6(void);

int try_set_int(int fd, int level, int option, int value);
int get_int(int fd, int level, int option);
int try_set_tos(int fd, rds_tos_t tos);
void set_send_limit(int fd, int bytes);
void set_receive_limit(int fd, int bytes);
int default_buffer(int option);
void set_timeout(int fd, int option, int ms);
void set_linger(int fd, int seconds);
void set_nonblocking(int fd);
int poll_for(int fd, int events, int ms);
void *inaccessible_page(void);
void block_io_signal(void);
void ask_for_io_signal(int fd);
bool take_io_signal(siginfo_t *info, int ms);

/* traffic.c: a payload is a function of its seed and length */
void *payload(unsigned int seed, size_t length);
ssize_t try_send(int fd, union address to, size_t length, int flags);
void send_datagram(int fd, union address to, unsigned int seed, size_t length);
void expect_datagram(int fd, union address from, unsigned int seed, size_t length);
void expect_delivery(struct pair *pair, size_t length);
void queue_datagram(struct pair *pair, unsigned int seed, size_t length);
void expect_empty(int fd);
void expect_timeout(long start, long ms);
void use_new_connection(int fd);
bool all_acked(int fd);
void settle(struct pair *pair);
struct endpoint open_stuck_sender(void);
struct pair open_with_full_share(void);
void cancel_stuck(int fd);
void send_chunks(struct pair *pair, int count);
void read_chunks(struct pair *pair, int count);
void wait_until_congested(struct pair *pair);
void wait_until_clear(struct pair *pair);
void congest(struct pair *pair);
void relieve(struct pair *pair);

/* park.c */
struct pair fill_unannounced(struct pair *pair);

/* lists.c */
struct list {
	void *records;
	int record_size;
	int count;
};

struct list read_list(int which);
long read_counter(const char *name);
int count_queued(int which, union address from, union address to);
struct rds_info_message *find_queued(int which, union address from, union address to);
bool is_our_transport(const __u8 name[TRANSNAMSIZ]);
struct rds_info_connection *find_connection(int tos);
int unused_tos(void);

#endif
