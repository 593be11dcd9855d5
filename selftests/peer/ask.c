// SPDX-License-Identifier: GPL-2.0
/* Questions to the witness. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "peer.h"

#define RETRY_US	10000

static int witness;
static bool answer_owed;

void witness_connect(const struct sockaddr_in *control)
{
	int64_t deadline = now_ms() + PATIENCE_MS;

	for (;;) {
		witness = socket(AF_INET, SOCK_STREAM, 0);
		if (!connect(witness, (const struct sockaddr *)control, sizeof(*control)))
			return;
		if (errno != ECONNREFUSED || now_ms() > deadline)
			err(1, "cannot reach the witness");
		close(witness);
		usleep(RETRY_US);
	}
}

void ask_begin(struct question question)
{
	if (send(witness, &question, sizeof(question), MSG_NOSIGNAL) != sizeof(question))
		err(1, "cannot ask the witness");
	answer_owed = true;
}

int64_t ask_end(void)
{
	int64_t value;

	if (recv(witness, &value, sizeof(value), MSG_WAITALL) != sizeof(value))
		errx(1, "the witness is gone");
	answer_owed = false;
	if (value < 0)
		fail("the witness says: %s", strerror(-value));
	return value;
}

int64_t ask(struct question question)
{
	ask_begin(question);
	return ask_end();
}

/* The last case may have failed with a question open. */
void witness_reset(uint8_t tos)
{
	if (answer_owed)
		ask_end();
	ask((struct question) { .verb = ASK_REOPEN, .first = tos });
}

static int64_t ask_by_name(enum verb verb, const char *prefix, const char *name)
{
	struct question question = { .verb = verb };

	snprintf(question.name, sizeof(question.name), "%s%s", prefix, name);
	return ask(question);
}

int64_t counter(const char *name)
{
	return ask_by_name(ASK_COUNTER, "", name);
}

int64_t fabric_counter(const char *name)
{
	return ask_by_name(ASK_COUNTER, setup.tcp ? "tcp_" : setup.iwarp ? "iw_" : "ib_", name);
}

int64_t logged(const char *text)
{
	return ask_by_name(ASK_LOGGED, "", text);
}

/* Gives the counter time to rise that far: the device may hang up before the modules count. */
void expect_counter(const char *name, int64_t wanted)
{
	int64_t deadline = now_ms() + PATIENCE_MS / 4;

	while (counter(name) < wanted && now_ms() < deadline)
		usleep(RETRY_US);
	expect_equal(name, counter(name), wanted);
}
