// SPDX-License-Identifier: GPL-2.0
/* Callers that fall silent. They sit out the host's timeouts together, and need no witness. */
#include <unistd.h>

#include "key.h"

/* The confirmation is due within 10 s. */
#define LATE_S		11

static void silent_streams(struct link *first)
{
	static struct link links[4];
	struct header header = role_header(ROLE_KEY);
	struct proof proof;

	for (int i = 0; i < 4; i++)
		links[i] = *first;
	proof_init(&proof, first->local.sin_addr, first->host.sin_addr);
	get_answer(&links[0], &proof);
	for (int i = 1; i < 4; i++)
		stream_dial(&links[i], false);
	stream_write(&links[1], &header, sizeof(header) / 2);
	stream_write(&links[2], &header, sizeof(header));
	stream_write(&links[2], proof.request, MESSAGE_BYTES / 2);
	for (int i = 0; i < 4; i++) {
		expect_equal("the verdict", await_verdict(&links[i]), HUNG_UP);
		link_close(&links[i]);
	}
}

static void late_confirmation(struct link *link)
{
	struct proof proof;

	proof_init(&proof, link->local.sin_addr, link->host.sin_addr);
	get_answer(link, &proof);
	sleep(LATE_S);
	/* On iWARP the host has accepted the first QP, and must not keep it. */
	expect_hang_up(link);
	send_confirmation(link, proof.confirmation, proof.id);
	expect_verdict(link, await_verdict(link), REFUSE_WRONG_KEY);
}

static void silence(struct link *link)
{
	if (setup.tcp)
		silent_streams(link);
	else
		late_confirmation(link);
}

const struct test slow_tests[] = {
	{ "gives up a caller that falls silent within the handshake", silence, NULL },
	{}
};
