// SPDX-License-Identifier: GPL-2.0
/* How long the datagrams of a closed socket are kept. */
#include "support.h"

#define ORPHAN_TIMEOUT "/proc/sys/net/rds/orphan_timeout_ms"
#define BRIEF_MS 40

static int count_orphans(struct endpoint tx)
{
	return count_queued(RDS_INFO_SEND_MESSAGES, tx.name, with_port(config.dead, 7000));
}

RDSX_CASE(dropped_while_down)
{
	struct endpoint tx = open_stuck_sender();

	set_sysctl(ORPHAN_TIMEOUT, BRIEF_MS);
	EXPECT_EQ(count_orphans(tx), 1);
	close(tx.fd);
	WAIT_UNTIL(!count_orphans(tx));
}

RDSX_CASE(lower_timeout_applies_at_once)
{
	struct endpoint tx = open_stuck_sender();

	set_sysctl(ORPHAN_TIMEOUT, 40 * PATIENCE_MS);
	close(tx.fd);
	EXPECT_EQ(count_orphans(tx), 1);
	set_sysctl(ORPHAN_TIMEOUT, BRIEF_MS);
	WAIT_UNTIL(!count_orphans(tx));
}

RDSX_CASE(kept_while_parked)
{
	struct pair pair = open_pair(), filler = fill_unannounced(&pair);

	set_sysctl(ORPHAN_TIMEOUT, BRIEF_MS);
	send_datagram(pair.tx.fd, pair.rx.name, 1, LIMIT);
	close(pair.tx.fd);
	usleep(4 * BRIEF_MS * 1000);
	EXPECT_EQ(count_queued(RDS_INFO_RECV_MESSAGES, pair.tx.name, pair.rx.name), 0);

	relieve(&filler);
	expect_datagram(pair.rx.fd, pair.tx.name, 1, LIMIT);
}
