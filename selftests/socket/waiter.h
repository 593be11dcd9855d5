/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that make one blocking call, and what has become of it. */
#ifndef WAITER_H
#define WAITER_H

#include <pthread.h>
#include <stdatomic.h>

#include "support.h"

struct waiter {
	pthread_t thread;
	long (*call)(int fd, void *arg);
	int fd;
	void *arg;
	atomic_int tid;
	atomic_bool returned;
	long result;
	int error;
	long sleeps;
};

struct waiter *start_waiter(long (*call)(int fd, void *arg), int fd, void *arg);
bool has_returned(struct waiter *waiter);
long await_result(struct waiter *waiter);
int count_returned(struct waiter **waiters, int count);
int count_woken(struct waiter **waiters, int count);
void interrupt(struct waiter *waiter, int flags);

long call_recv(int fd, void *flags);
long call_send(int fd, void *to);
long call_close(int fd, void *unused);

#endif
