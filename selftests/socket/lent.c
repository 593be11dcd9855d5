// SPDX-License-Identifier: GPL-2.0
/* After close no completion can be read, so memory lent with MSG_ZEROCOPY is the caller's again. */
#include <sys/mman.h>

#include "message.h"

#define DATAGRAMS 4
#define LENGTH (256 * KIB)

/* Shared, so that it outlives a child. */
static char *new_buffer(void)
{
	char *data = mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	EXPECT(data != MAP_FAILED);
	return memcpy(data, payload(1, LENGTH), LENGTH);
}

static void lend(struct pair *pair, const char *data)
{
	for (int i = 0; i < DATAGRAMS; i++)
		EXPECT_EQ(try_lend(pair, data, LENGTH, i), LENGTH);
}

static void close_and_overwrite(struct pair *pair, char *data)
{
	EXPECT_OK(close(pair->tx.fd));
	memset(data, 'B', LENGTH);
}

static void expect_all(struct pair *pair)
{
	for (int i = 0; i < DATAGRAMS; i++)
		expect_datagram(pair->rx.fd, pair->tx.name, 1, LENGTH);
}

static void expect_any_intact(struct pair *pair)
{
	settle(pair);
	while (poll_for(pair->rx.fd, POLLIN, 0))
		expect_datagram(pair->rx.fd, pair->tx.name, 1, LENGTH);
}

RDSX_CASE(close_while_under_way)
{
	struct pair pair = allow_zerocopy(open_pair());
	char *data = new_buffer();

	settle(&pair);
	lend(&pair, data);
	close_and_overwrite(&pair, data);
	expect_all(&pair);
}

RDSX_CASE(close_while_connecting)
{
	struct pair pair = allow_zerocopy(open_pair());
	char *data = new_buffer();

	use_new_connection(pair.tx.fd);
	lend(&pair, data);
	close_and_overwrite(&pair, data);
	expect_all(&pair);
}

/* A second datagram might find the port congested, so the parked cases lend one. */
static void lend_one(struct pair *pair, const char *data)
{
	EXPECT_EQ(try_lend(pair, data, LENGTH, 0), LENGTH);
}

static void expect_parked_intact(struct pair *pair, struct pair *filler)
{
	relieve(filler);
	expect_datagram(pair->rx.fd, pair->tx.name, 1, LENGTH);
}

RDSX_CASE(close_while_parked)
{
	struct pair pair = allow_zerocopy(open_pair()), filler = fill_unannounced(&pair);
	char *data = new_buffer();

	lend_one(&pair, data);
	settle(&pair);
	close_and_overwrite(&pair, data);
	expect_parked_intact(&pair, &filler);
}

RDSX_CASE(linger_cut_short)
{
	struct pair pair = allow_zerocopy(open_pair()), filler = fill_unannounced(&pair);
	char *data = new_buffer();

	lend_one(&pair, data);
	set_linger(pair.tx.fd, PATIENCE_MS / 1000);
	start_interrupting();
	close_and_overwrite(&pair, data);
	alarm(0);
	expect_parked_intact(&pair, &filler);
}

RDSX_CASE(exit_while_parked)
{
	struct pair pair = open_pair(), filler = fill_unannounced(&pair);
	char *data = new_buffer();
	pid_t sender;

	close(pair.tx.fd);
	sender = fork_child();
	if (!sender) {
		pair = allow_zerocopy((struct pair){ open_endpoint(pair.tx.name), pair.rx });
		lend_one(&pair, data);
		exit(0);
	}
	expect_child_passed(sender);
	memset(data, 'B', LENGTH);
	expect_parked_intact(&pair, &filler);
}

/* Whether a link has a datagram in hand at that moment is chance, so there are some rounds. */
static void expect_dropping_harmless(bool cancel)
{
	for (int round = 0; round < 3; round++) {
		struct pair pair = allow_zerocopy(open_pair());
		char *data = new_buffer();

		settle(&pair);
		lend(&pair, data);
		if (cancel)
			EXPECT_OK(setsockopt(pair.tx.fd, SOL_RDS, RDS_CANCEL_SENT_TO, NULL, 0));
		else
			set_linger(pair.tx.fd, 0);
		close_and_overwrite(&pair, data);
		expect_any_intact(&pair);
	}
}

RDSX_CASE(close_after_cancel)
{
	expect_dropping_harmless(true);
}

RDSX_CASE(linger_zero)
{
	expect_dropping_harmless(false);
}
