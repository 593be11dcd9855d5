// SPDX-License-Identifier: GPL-2.0
/*
 * A borrower writes to a lender's region and reads it back, over and over. Each
 * transfer must end with a status. After a failure it asks for a new region.
 */
#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "drive.h"

#define ASK_AGAIN_MS	1000
#define CANCEL_GAP_US	300000

struct borrower {
	int		fd;
	union addr	lender;
	u64		loan;		/* numbers the requests */
	u64		cookie;
	void		*memory;
};

/* A request that is repeated gets no second answer, since the first cannot be lost. */
void run_lend(void)
{
	union addr here = host_at(&opt.here, 0, opt.port), from;
	struct rds_free_mr_args last = {};
	struct rds_get_mr_args map = {
		.vec = { (uintptr_t)alloc_pages(), opt.size },
		.cookie_addr = (uintptr_t)&last.cookie,
	};
	int fd = open_bound(&here, 0);
	u64 loan, served = 0;

	puts("ready");
	for (;;) {
		socklen_t len = sizeof(from);
		ssize_t got = recvfrom(fd, &loan, sizeof(loan), 0, &from.sa, &len);

		if (got < 0 && errno != ETIMEDOUT)
			fail("receive: %m");
		if (got != sizeof(loan) || loan == served)
			continue;
		if (last.cookie && setsockopt(fd, SOL_RDS, RDS_FREE_MR, &last, sizeof(last)))
			fail("RDS_FREE_MR: %m");
		last.cookie = 0;
		if (!send_control(fd, &loan, sizeof(loan), &from, RDS_CMSG_RDMA_MAP, &map,
				  sizeof(map), 0))
			served = loan;
		else if (errno != ENODEV && errno != EAGAIN)
			fail("map: %m");
	}
}

/* A request is lost if it comes while no lender runs. */
static void borrow(struct borrower *b)
{
	u64 deadline = now_ns() + opt.patience, loan;

	b->loan = now_ns();
	do {
		if (now_ns() > deadline)
			fail("the lender does not answer");
		send_to(b->fd, &b->loan, sizeof(b->loan), &b->lender);
		poll(&(struct pollfd){ .fd = b->fd, .events = POLLIN }, 1, ASK_AGAIN_MS);
	} while (recv(b->fd, NULL, 0, MSG_PEEK | MSG_DONTWAIT));
	if (receive_control(b->fd, &loan, sizeof(loan), RDS_CMSG_RDMA_DEST, &b->cookie,
			    sizeof(b->cookie)) != sizeof(loan) || loan != b->loan)
		fail("the lender's answer is not to the last request");
}

static int move_bytes(struct borrower *b, u64 flags, u64 token)
{
	struct rds_rdma_notify notify;

	send_transfer(b->fd, &b->lender, b->cookie, b->memory, flags, token);
	receive_control(b->fd, NULL, 0, RDS_CMSG_RDMA_STATUS, &notify, sizeof(notify));
	if (notify.user_token != token)
		fail("the status of transfer %llu came for %llu", notify.user_token, token);
	return notify.status;
}

/* Return: the status of the transfer that has failed, or 0. */
static int write_and_read(struct borrower *b, u64 number)
{
	int status;

	payload_fill(b->memory, opt.size, 0, number);
	status = move_bytes(b, RDS_RDMA_READWRITE, 2 * number);
	if (status)
		return status;
	memset(b->memory, 0, opt.size);
	status = move_bytes(b, RDS_RDMA_FENCE, 2 * number + 1);
	if (!status)
		payload_check(b->memory, opt.size, opt.size, 0, number);
	return status;
}

static struct borrower new_borrower(void)
{
	union addr here = host_at(&opt.here, 0, 0);

	return (struct borrower){
		.fd = open_bound(&here, 0),
		.lender = host_at(&opt.there, 0, opt.port),
		.memory = alloc_pages(),
	};
}

void run_borrow(void)
{
	struct borrower b = new_borrower();
	int status = -1;

	for (u64 n = 0; opt.gate ? !gate_exists() : n < opt.count; n++) {
		bool fresh = status;

		if (fresh)
			borrow(&b);
		status = write_and_read(&b, n);
		if (status && !opt.gate)
			fail("a transfer ended with status %d", status);
		if (status)
			printf("status %d\n", status);
		else if (fresh)
			puts("ready");
	}
}

/* The status comes when the device has let go of the memory, so it is there after a cancel. */
static void *cancel_all(void *arg)
{
	struct borrower *b = arg;
	struct pollfd status = { .fd = b->fd, .events = POLLIN };

	if (setsockopt(b->fd, SOL_RDS, RDS_CANCEL_SENT_TO, NULL, 0))
		fail("cancel: %m");
	if (poll(&status, 1, 0) != 1)
		fail("a cancel returned before the transfer had ended");
	return NULL;
}

void run_cancel(void)
{
	struct borrower b = new_borrower();
	pthread_t first;

	borrow(&b);
	if (write_and_read(&b, 0))
		fail("the first transfer failed");
	puts("ready");
	await_gate();

	send_transfer(b.fd, &b.lender, b.cookie, b.memory, RDS_RDMA_FENCE, 0);
	usleep(CANCEL_GAP_US);
	first = start_thread(cancel_all, &b);
	usleep(CANCEL_GAP_US);
	cancel_all(&b);
	pthread_join(first, NULL);
}
