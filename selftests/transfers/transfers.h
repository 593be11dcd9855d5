/* SPDX-License-Identifier: GPL-2.0 */
/* rdsx-transfers: checked RDMA operations with cookies that outlive the programs that use them. */
#ifndef RDSX_TRANSFERS_H
#define RDSX_TRANSFERS_H

#include "../drive/drive.h"

#define REGIONS_MAX	16

/* A region has opt.size bytes for READs and WRITEs, and then a word for atomics. */
#define REGION_BYTES	(opt.size + sizeof(u64))

/* The owner answers a datagram of this size with a cookie. Those of operations have one byte. */
#define REQUEST_BYTES	2

extern u64 cookies[REGIONS_MAX];
extern u32 nr_cookies;

void run_own(void);
void run_borrow_cookie(void);
void run_use(void);
void run_queue(void);
void run_trespass(void);

#endif
