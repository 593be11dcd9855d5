// SPDX-License-Identifier: GPL-2.0
/* Many requests that never prove the key. RDSX_FLOOD multiplies their number. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "key.h"

/* Of each kind. Under emulation one takes some milliseconds on TCP, and far more on RDMA. */
#define TCP_REQUESTS	500
#define RDMA_REQUESTS	25
#define BATCH		50
/* The streams that we keep open, and the most of them that the host may. */
#define OPEN_STREAMS	400
#define KEPT_MAX	192
/* KASAN keeps freed memory, so this is not checked with RDSX_KERNEL=debug. */
#define GROWTH_KIB_MAX	2048

static struct pollfd streams[OPEN_STREAMS];

/* A reset leaves nothing in TIME-WAIT, which would count as the host's memory. */
static void drop(struct pollfd *stream)
{
	struct linger at_once = { .l_onoff = 1 };

	if (!stream->events)
		return;
	setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
	close(stream->fd);
	stream->events = 0;
}

/* Sends a batch before it reads any verdict. The streams that are answered stay open. */
static void call_on_tcp(struct link *link, const uint8_t *request, unsigned int wanted)
{
	static unsigned int next;
	int fds[BATCH];

	for (int i = 0; i < BATCH; i++) {
		stream_dial(link, false);
		send_role(link, ROLE_KEY, request);
		fds[i] = link->fd;
	}
	for (int i = 0; i < BATCH; i++) {
		struct pollfd *stream = &streams[next % OPEN_STREAMS];

		link->fd = fds[i];
		link->state = UP;
		expect_verdict(link, await_verdict(link), wanted);
		if (wanted == REFUSE_ANSWER) {
			drop(stream);
			*stream = (struct pollfd) { .fd = link->fd, .events = POLLIN };
			link->fd = -1;
			next++;
		}
		link_close(link);
	}
}

static void call(struct link *link, const uint8_t *request, unsigned int wanted, int count)
{
	for (int i = 0; i < count; i += setup.tcp ? BATCH : 1) {
		if (setup.tcp)
			call_on_tcp(link, request, wanted);
		else
			expect_verdict(link, send_request(link, request), wanted);
		link_close(link);
	}
}

static void flood(struct link *link)
{
	const char *factor = getenv("RDSX_FLOOD") ?: "1", *kernel = getenv("RDSX_KERNEL") ?: "";
	int count = (setup.tcp ? TCP_REQUESTS : RDMA_REQUESTS) * atoi(factor);
	int64_t conns = ask((struct question) { .verb = ASK_CONNS });
	int64_t slab = ask((struct question) { .verb = ASK_SLAB });
	int64_t refused = counter("conn_refused_key"), resets = counter("conn_reset");
	int64_t began = now_ms(), growth;
	struct proof good, bad;

	proof_init(&good, link->local.sin_addr, link->host.sin_addr);
	bad = good;
	bad.key[0] ^= 1;
	noise_write_request(&good);
	noise_write_request(&bad);
	call(link, bad.request, REFUSE_WRONG_KEY, count);
	call(link, good.request, REFUSE_ANSWER, count);

	growth = ask((struct question) { .verb = ASK_SLAB }) - slab;
	ksft_print_msg("%d requests in %d ms; the slabs grew by %d KiB\n", 2 * count,
		       (int)(now_ms() - began), (int)growth);
	if (setup.tcp)
		expect_range("streams that the host keeps",
			     OPEN_STREAMS - poll(streams, OPEN_STREAMS, 0), 0, KEPT_MAX);
	EXPECT(growth <= GROWTH_KIB_MAX || !strcmp(kernel, "debug"));
	expect_equal("refusals", counter("conn_refused_key") - refused, count);
	expect_equal("connections", ask((struct question) { .verb = ASK_CONNS }), conns);
	expect_equal("conn_reset", counter("conn_reset"), resets);

	/* The replays still wait for their confirmations. */
	link_init(link, 0);
	keyed_open(link, ENCRYPT);
	ping(link);
	synchronize(link);
	for (int i = 0; i < OPEN_STREAMS; i++)
		drop(&streams[i]);
}

const struct test flood_tests[] = {
	{ "a flood of wrong and replayed requests costs little, and keeps no peer out", flood,
	  NULL },
	{}
};
