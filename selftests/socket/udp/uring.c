// SPDX-License-Identifier: GPL-2.0
/* Waiting with io_uring, by its system calls. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include <linux/io_uring.h>

#include "udp.h"

#define ENTRIES 16
#define BUFFERS 4
#define REQUEST 1	/* the user_data of what a script watches */

struct script {
	const char *subject;
	void (*run)(struct scene *scene, struct io_uring_sqe request);
	bool writing;
	struct io_uring_sqe request;
};

static struct {
	int fd;
	struct io_uring_params params;
	char *rings;
	struct io_uring_sqe *sqes;
} ring;

static char data[BUFFERS][16];

#define RING_WORD(offset) ((_Atomic __u32 *)(ring.rings + ring.params.offset))

bool has_io_uring(void)
{
	int fd = syscall(__NR_io_uring_setup, 1, &(struct io_uring_params){});

	return fd >= 0 && !close(fd);
}

static void *map_ring(size_t size, off_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, offset);

	EXPECT(memory != MAP_FAILED);
	return memory;
}

static void open_ring(void)
{
	ring.fd = EXPECT_OK(syscall(__NR_io_uring_setup, ENTRIES, &ring.params));
	ring.rings = map_ring(ring.params.sq_off.array + ENTRIES * sizeof(__u32),
			      IORING_OFF_SQ_RING);
	ring.sqes = map_ring(ENTRIES * sizeof(*ring.sqes), IORING_OFF_SQES);
}

static void enter(int submit, int wait)
{
	EXPECT_EQ(syscall(__NR_io_uring_enter, ring.fd, submit, wait, IORING_ENTER_GETEVENTS,
			  NULL, 0), submit);
}

static void add(struct io_uring_sqe request)
{
	__u32 index = *RING_WORD(sq_off.tail) % ENTRIES;

	ring.sqes[index] = request;
	RING_WORD(sq_off.array)[index] = index;
	++*RING_WORD(sq_off.tail);
}

static void submit(struct io_uring_sqe request)
{
	add(request);
	enter(1, 0);
}

static struct io_uring_cqe *next_completion(void)
{
	struct io_uring_cqe *cqes = (void *)RING_WORD(cq_off.cqes);

	return &cqes[*RING_WORD(cq_off.head) % ring.params.cq_entries];
}

/* Takes all completions, and notes those of the request. The kernel posts them on entry. */
static void see_completions(void)
{
	enter(0, 0);
	for (; *RING_WORD(cq_off.head) != *RING_WORD(cq_off.tail); ++*RING_WORD(cq_off.head)) {
		struct io_uring_cqe *cqe = next_completion();

		if (cqe->user_data != REQUEST)
			continue;
		errno = -cqe->res;
		see_result(cqe->res);
		if (cqe->flags & IORING_CQE_F_MORE)
			see("more");
	}
	see("no other");
}

static void cancel(void)
{
	submit((struct io_uring_sqe){ .opcode = IORING_OP_ASYNC_CANCEL, .addr = REQUEST });
	see_completions();
}

/* The second round is for requests that stay armed. */
static void woken(struct scene *scene, struct io_uring_sqe request)
{
	submit(request);
	see_completions();
	make_ready(scene);
	see_completions();
	make_blocked(scene);
	make_ready(scene);
	see_completions();
	cancel();
}

static void ready_before(struct scene *scene, struct io_uring_sqe request)
{
	make_ready(scene);
	submit(request);
	see_completions();
}

/* A second completion tells that the buffer is free, and must not reach another script. */
static void zero_copy(struct scene *scene, struct io_uring_sqe request)
{
	struct io_uring_cqe *first = next_completion();

	make_ready(scene);
	add(request);
	enter(1, 1);
	errno = -first->res;
	see_status(first->res);
	if (first->flags & IORING_CQE_F_MORE)
		enter(0, 2);
	see_completions();
}

static void cancelled(struct scene *scene __unused, struct io_uring_sqe request)
{
	submit(request);
	cancel();
}

static void timed_out(struct scene *scene __unused, struct io_uring_sqe request)
{
	struct __kernel_timespec time = { .tv_nsec = 10000000 };

	request.flags |= IOSQE_IO_LINK;
	add(request);
	add((struct io_uring_sqe){
		.opcode = IORING_OP_LINK_TIMEOUT, .addr = USER_ADDRESS(&time), .len = 1,
	});
	enter(2, 2);
	see_completions();
}

static void with_buffers(struct scene *scene, struct io_uring_sqe request)
{
	static int group;

	submit((struct io_uring_sqe){
		.opcode = IORING_OP_PROVIDE_BUFFERS, .fd = BUFFERS, .buf_group = ++group,
		.addr = USER_ADDRESS(data), .len = sizeof(*data),
	});
	request.flags = IOSQE_BUFFER_SELECT;
	request.buf_group = group;
	request.addr = 0;
	request.len = 0;
	side_queue(&scene->pair, 2);
	side_queue(&scene->pair, 3);
	submit(request);
	see_completions();
	make_ready(scene);
	see_completions();
	cancel();
}

static void two_requests(struct scene *scene, struct io_uring_sqe request)
{
	submit(request);
	submit(request);
	for (int round = 0; round < 2; round++) {
		make_ready(scene);
		see_completions();
	}
}

#define OP(name, ...) { .opcode = IORING_OP_##name, __VA_ARGS__ }
#define POLL_ONCE(events) OP(POLL_ADD, .poll32_events = events)
#define POLL_MULTI(events) OP(POLL_ADD, .poll32_events = events, .len = IORING_POLL_ADD_MULTI)

static const struct script scripts[] = {
	{ "IORING_OP_RECV", woken, false, OP(RECV) },
	{ "IORING_OP_RECVMSG", woken, false, OP(RECVMSG) },
	{ "IORING_OP_READ", woken, false, OP(READ) },
	{ "a ready IORING_OP_RECV", ready_before, false, OP(RECV) },
	{ "a cancelled IORING_OP_RECV", cancelled, false, OP(RECV) },
	{ "IORING_OP_RECV with a timeout", timed_out, false, OP(RECV) },
	{ "IORING_OP_RECV twice", two_requests, false, OP(RECV) },
	{ "IORING_RECV_MULTISHOT", with_buffers, false, OP(RECV, .ioprio = IORING_RECV_MULTISHOT) },
	{ "IORING_OP_POLL_ADD to read", woken, false, POLL_ONCE(POLLIN) },
	{ "IORING_POLL_ADD_MULTI to read", woken, false, POLL_MULTI(POLLIN) },
	{ "IORING_OP_SEND", woken, true, OP(SEND) },
	{ "IORING_OP_SENDMSG", woken, true, OP(SENDMSG) },
	{ "IORING_OP_WRITE", woken, true, OP(WRITE) },
	{ "a ready IORING_OP_SEND", ready_before, true, OP(SEND) },
	{ "a cancelled IORING_OP_SEND", cancelled, true, OP(SEND) },
	{ "IORING_OP_SEND with a timeout", timed_out, true, OP(SEND) },
	{ "IORING_OP_POLL_ADD to write", woken, true, POLL_ONCE(POLLOUT) },
	{ "IORING_POLL_ADD_MULTI to write", woken, true, POLL_MULTI(POLLOUT) },
	{ "IORING_OP_SEND_ZC", zero_copy, true, OP(SEND_ZC) },
};

static void run_script(const void *arg)
{
	static struct iovec vec = { data, 1 };
	static struct msghdr header = { .msg_iov = &vec, .msg_iovlen = 1 };
	const struct script *script = arg;
	struct io_uring_sqe request = script->request;
	struct scene scene = open_scene(script->writing);

	if (!ring.rings)
		open_ring();
	request.fd = scene.fd;
	request.user_data = REQUEST;
	if (request.opcode == IORING_OP_RECVMSG || request.opcode == IORING_OP_SENDMSG) {
		request.addr = USER_ADDRESS(&header);
	} else if (request.opcode != IORING_OP_POLL_ADD) {
		request.addr = USER_ADDRESS(data);
		request.len = 1;
	}
	script->run(&scene, request);
}

void compare_io_uring(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		compare(scripts[i].subject, run_script, &scripts[i]);
}
