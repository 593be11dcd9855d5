/* SPDX-License-Identifier: GPL-2.0 */
/* Exit codes, messages, memory and time. */
#ifndef RDSX_TOOLS_UTIL_H
#define RDSX_TOOLS_UTIL_H

#include <linux/types.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

#define __printf(string, first)	__attribute__((__format__(printf, string, first)))
#define __always_unused		__attribute__((__unused__))
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#define NSEC_PER_USEC	1000ULL
#define NSEC_PER_MSEC	1000000ULL
#define NSEC_PER_SEC	1000000000ULL
#define NEVER		(~0ULL)

/* The same in every tool, and documented in the manual pages. */
enum status {
	STATUS_OK	= 0,
	STATUS_FAILED	= 1,
	STATUS_USAGE	= 2,
	STATUS_SETUP	= 3,
	STATUS_STALL	= 4,
	STATUS_PEER	= 5,
};

static inline u64 min_u64(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 max_u64(u64 a, u64 b)
{
	return a > b ? a : b;
}

static inline int compare_u64(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

#define fail(...)	die(STATUS_FAILED, __VA_ARGS__)

__printf(1, 2) void complain(const char *fmt, ...);
__printf(2, 3) _Noreturn void die(enum status status, const char *fmt, ...);
__printf(1, 2) _Noreturn void die_usage(const char *fmt, ...);
__printf(2, 3) _Noreturn void die_setup(const char *reason, const char *fmt, ...);
_Noreturn void die_errno(const char *what);
int flush_output(int status);
bool read_text(const char *path, char *text, size_t size);
void set_blocking(int fd);

void *xcalloc(size_t count, size_t size);
void *xrealloc(void *old, size_t size);
void *xgrow(void *array, size_t count, size_t size);
size_t sort_unique(void *array, size_t count, size_t size,
		   int (*compare)(const void *, const void *));

u64 now_ns(void);
double wall_seconds(void);
const char *wall_clock(void);
int poll_until(struct pollfd *fds, unsigned int count, u64 deadline);
int stop_signals_open(void);
void stop_signals_read(int fd);

#endif
