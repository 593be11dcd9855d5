// SPDX-License-Identifier: GPL-2.0
/*
 * usage: key-peer GROUP roce|iwarp|tcp KEY-FILE LOCAL HOST [OTHER CONTROL-ADDRESS CONTROL-PORT]
 *
 * Proves a key to the modules at HOST, rightly and wrongly, and prints TAP. OTHER is
 * another address of this node. All groups but "slow" need "witness -k" on the host.
 * On TCP, LOCAL must be the lower address, except as noted, and the host must listen for joins.
 *
 *   alone         callers without the key, of whose address the host knows nothing
 *   beside        the same and replays, beside a true link of the same addresses
 *   connect-back  such callers on TCP, from the higher address
 *   slow          callers that fall silent
 *   encrypted     a true link, forged frames and regions
 *   flood         many requests
 *   trusted       links and regions, of a host whose setting encrypt is 0
 *   admitted      callers without the key, of a host whose setting key_optional is 1
 *   responder     the host calls on TCP, from the lower address
 *   downgrade     the host calls on any transport, and is turned away
 *   optional      the same, by a host whose setting key_optional is 1
 */
#include <err.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "key.h"

#define USAGE \
	"usage: key-peer GROUP roce|iwarp|tcp KEY-FILE LOCAL HOST [OTHER CONTROL-ADDRESS PORT]"
#define RETRY_US	5000

uint8_t cluster_key[KEY_BYTES];

static const struct test none[] = { {} };

static void read_key(const char *path)
{
	FILE *file = fopen(path, "r");
	char hex[2 * KEY_BYTES];

	if (!file || !fread(hex, sizeof(hex), 1, file) ||
	    sodium_hex2bin(cluster_key, KEY_BYTES, hex, sizeof(hex), NULL, NULL, NULL))
		errx(2, "%s does not begin with a key", path);
	fclose(file);
}

/* Waits until the host has noticed the end of our links, so that no later case counts that. */
void settle(void)
{
	int64_t deadline = now_ms() + PATIENCE_MS;

	while (ask((struct question) { .verb = ASK_LINKS })) {
		EXPECT(now_ms() < deadline);
		usleep(RETRY_US);
	}
}

static void begin_unwitnessed(struct link *link)
{
	link_init(link, 0);
}

static void begin_beside(struct link *link)
{
	link_init(link, 0);
	witness_reset(0);
}

static void begin(struct link *link)
{
	begin_beside(link);
	settle();
}

static void run_group(const char *name)
{
	const struct test *rdma_strangers = setup.tcp ? none : rdma_stranger_tests;
	const struct test *regions = setup.tcp ? none : closed_region_tests;
	const struct test *first_qp = setup.iwarp ? first_qp_tests : none;
	const struct {
		const char		*name;
		void			(*begin)(struct link *link);
		const struct test	*tests[6];
	} groups[] = {
		{ "alone", begin, { stranger_tests, rdma_strangers } },
		{ "beside", begin_beside, { stranger_tests, rdma_strangers, replay_tests,
					    setup.tcp ? none : rdma_replay_tests } },
		{ "connect-back", begin, { connect_back_tests } },
		{ "slow", begin_unwitnessed, { slow_tests } },
		{ "encrypted", begin, { keyed_tests, forged_tests,
					setup.tcp ? forged_record_tests : forged_frame_tests,
					regions, first_qp } },
		{ "flood", begin, { flood_tests } },
		{ "trusted", begin, { trusted_tests, regions, first_qp,
				      setup.tcp ? none : open_region_tests } },
		{ "admitted", begin, { admitted_tests } },
		{ "responder", begin, { responder_tests } },
		{ "downgrade", begin, { downgrade_tests } },
		{ "optional", begin, { optional_tests } },
	};

	beside_link = !strcmp(name, "beside");
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (!strcmp(name, groups[i].name))
			run_tests(groups[i].tests, groups[i].begin);
	errx(2, "no group is named '%s'", name);
}

int main(int argc, char **argv)
{
	if (argc < 2 || argc != (strcmp(argv[1], "slow") ? 9 : 6))
		errx(2, USAGE);
	setup.iwarp = !strcmp(argv[2], "iwarp");
	setup.tcp = !strcmp(argv[2], "tcp");
	if (!setup.iwarp && !setup.tcp && strcmp(argv[2], "roce"))
		errx(2, USAGE);
	if (sodium_init() < 0)
		errx(1, "libsodium does not start");
	read_key(argv[3]);
	setup.local = parse_addr(argv[4], 0);
	setup.host = parse_addr(argv[5], setup.tcp ? STREAM_PORT : CM_PORT);
	if (argc == 9) {
		struct sockaddr_in control = parse_addr(argv[7], atoi(argv[8]));

		setup.bystander = parse_addr(argv[6], 0).sin_addr;
		witness_connect(&control);
	}
	run_group(argv[1]);
}
