/* SPDX-License-Identifier: GPL-2.0 */
/* rdsx-tenant: programs that share a host. It has the options and payloads of rdsx-drive. */
#ifndef RDSX_TENANT_H
#define RDSX_TENANT_H

#include <linux/rdsx.h>

#include "../drive/drive.h"

/* The datagrams that a socket queues for a dead peer before it cancels them or closes. */
#define QUEUED_EACH	20

/* The cost benchmark's addresses, which its script routes. */
#define LOCAL_RANGE	"10.3.0.1"
#define DEAD_RANGE	"10.4.0.1"

int open_at(const struct hosts *hosts, u32 index, u16 port);
void set_option(int fd, int option, int value);
void set_peer_options(int fd);
bool try_send(int fd, const void *data, size_t len, const union addr *to, int refusal);
void ping(int fd, const union addr *host);
union addr dead_peer(u32 index);
void queue_for_dead_peer(int fd);
u32 congest(int sender, int reader);

void add_bystanders(const char *kind, u32 count);

void run_monitor(void);
void run_busy(void);
void run_unread(void);
void run_fill(void);
void run_connect(void);
void run_orphans(void);
void run_cost(void);

extern const char *bystander_kind;

#endif
