// SPDX-License-Identifier: GPL-2.0
/*
 * Hands the wanted cases to the kernel's kselftest harness. Its header defines
 * global symbols, so only one file of a program can include it and use TEST().
 * The others declare their cases with CASE(), and each file becomes a fixture.
 */
#define TH_LOG_STREAM stdout
#include <kselftest_harness.h>

#include "case.h"

#define CASE_SECONDS 60

static const char usage[] =
"usage: run [--list] [GROUP | GROUP.CASE]...\n"
"\n"
"Tests the AF_RDS socket interface of this host. Run it as root, with rdsx and\n"
"rdsx_tcp loaded. It makes a network namespace with a dummy interface, and tests\n"
"TCP there. These name a fabric of the host instead, which must have the modules\n"
"of all transports loaded and no other RDS traffic:\n"
"\n"
"  RDSX_ADDR, RDSX_ADDR2     two local IPv4 addresses on one interface\n"
"  RDSX_ADDR6, RDSX_ADDR6_2  two IPv6 addresses on it; link-local ones with %NETDEV\n"
"  RDSX_TRANSPORT            0 if that has IB or RoCE, 1 if iWARP, 2 if neither\n"
"  RDSX_DEAD_ADDR            an address on that subnet which no host uses;\n"
"                            optional on the test cluster's subnets\n"
"  RDSX_MAX_REGION           the device's largest region in bytes, if under 1 MiB\n"
"  RDSX_ATOMICS              0 or 1: whether it has atomics (1 except on iWARP)\n"
"\n"
"  RDSX_32BIT=1              run the cases as a 32-bit program\n"
"  RDSX_VERBOSE=1            print all that the group udp sees\n"
"  RDSX_INTREE=1             leave out what only rdsx does, so as to check\n"
"                            the tests against the kernel's own RDS\n"
"\n"
"Exit status: 0 if no case failed, or else 1.\n";

struct harness_test {
	struct __test_metadata metadata;
	const struct test_case *test;
};

static struct test_case *cases, **last_case = &cases;
static struct __test_metadata *running;

void register_case(struct test_case *test)
{
	*last_case = test;
	last_case = &test->next;
}

void skip_case(const char *reason)
{
	struct __test_metadata *_metadata = running;

	SKIP(exit(KSFT_SKIP), "%s", reason);
	__builtin_unreachable();
}

static bool has_name(const struct test_case *test, const char *name)
{
	size_t length = strlen(test->group);

	return !strncmp(test->group, name, length) &&
	       (!name[length] || (name[length] == '.' && !strcmp(test->name, name + length + 1)));
}

static bool is_wanted(const struct test_case *test, char **names)
{
	if (test->rdsx_only && testing_intree())
		return false;
	if (test->fabrics == (testing_tcp() ? RDMA_ONLY : TCP_ONLY))
		return false;
	if (test->fabrics == WITH_TRANSFERS && testing_tcp() && testing_intree())
		return false;
	if (!*names)
		return true;
	while (*names && !has_name(test, *names))
		names++;
	return *names;
}

static void check_names(char **names)
{
	for (; *names; names++) {
		struct test_case *test = cases;

		while (test && !is_wanted(test, (char *[]){ *names, NULL }))
			test = test->next;
		if (!test)
			ksft_exit_fail_msg("No case is called %s; see --list\n", *names);
	}
}

/* The harness would end the process without the exit handlers, which restore settings. */
static void run_case(struct __test_metadata *metadata, struct __fixture_variant_metadata *variant)
{
	const struct test_case *test = ((struct harness_test *)metadata)->test;

	(void)variant;
	running = metadata;
	enter_case(test);
	test->run();
	exit(KSFT_PASS);
}

static void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		ksft_exit_fail_msg("Out of memory\n");
	return memory;
}

static void add_to_harness(const struct test_case *test)
{
	struct harness_test *added = allocate(sizeof(*added));
	static struct __fixture_metadata *fixture;

	if (!fixture || strcmp(fixture->name, test->group)) {
		fixture = allocate(sizeof(*fixture));
		fixture->name = test->group;
		__register_fixture(fixture);
	}
	added->test = test;
	added->metadata.name = test->name;
	added->metadata.fn = run_case;
	added->metadata.fixture = fixture;
	added->metadata.termsig = -1;
	added->metadata.timeout = CASE_SECONDS;
	__register_test(&added->metadata);
}

int main(int argc, char **argv)
{
	bool list = argc > 1 && !strcmp(argv[1], "--list");
	char **names = argv + 1 + list;

	if (argc > 1 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) < 0;
	check_names(names);
	for (struct test_case *test = cases; test; test = test->next) {
		if (!is_wanted(test, names))
			continue;
		if (list)
			printf("%s.%s\n", test->group, test->name);
		else
			add_to_harness(test);
	}
	if (list)
		return 0;
	load_config();
	return test_harness_run(1, argv);
}
