/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A script runs twice, on UDP and on RDS, and notes what it sees as a list of
 * words. The first word in which the two lists differ is their difference.
 */
#ifndef UDP_H
#define UDP_H

#include "../message.h"
#include "../waiter.h"

/* compare.c */
void run_comparison(void (*suite)(void));
void collect_subjects(void (*suite)(void));
/* @subject is the script's name in the first column of the manual's table. */
void compare(const char *subject, void (*script)(const void *arg), const void *arg);
void __printf(1, 2) see(const char *format, ...);
void see_result(long result);
void see_status(long result);
void see_waiter(struct waiter *waiter);

/* manual.c */
extern const char manual[];

struct row {
	const char *subject;
	const char *udp;
	const char *rds;
	bool excepted;	/* @rds is an exception for this kernel, and may be what UDP does */
	bool found;
};

const struct row *find_row(const char *subject);
bool cell_says(const char *cell, const char *word);
void expect_all_rows_found(void);

/* side.c: the sockets of the running script, which are closed when it ends */
struct scene {
	struct pair pair;
	bool writing;
	int fd;		/* the one that waits */
	union address dead;
};

void prepare_sides(void);
void enter_side(bool udp);
void leave_side(void);
int close_later(int fd);
void close_by_script(int fd);
int side_socket(void);
struct endpoint side_endpoint(int fd, union address address);
struct pair side_pair(void);
void side_settle(struct pair *pair);
void side_queue(struct pair *pair, size_t length);
struct scene open_scene(bool writing);
void make_blocked(struct scene *scene);
void make_ready(struct scene *scene);

/* The suites, each of which calls compare() for its scripts. */
void compare_reading(void);
void compare_writing(void);
bool has_io_uring(void);
void compare_io_uring(void);
void compare_options(void);
void compare_ioctls(void);
void compare_effects(void);
void compare_calls(void);

#define __unused __attribute__((__unused__))

#endif
