// SPDX-License-Identifier: GPL-2.0
/* Selects cases, runs each in a process of its own, and prints TAP. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "support.h"

#define CASE_SECONDS 60

static const char usage[] =
"usage: run [--list] [GROUP | GROUP.CASE]...\n"
"\n"
"Tests the AF_RDS socket interface of this host. Run it as root, with the\n"
"modules of all transports loaded and no other RDS traffic.\n"
"\n"
"  RDSX_ADDR, RDSX_ADDR2     two local IPv4 addresses on one interface\n"
"  RDSX_ADDR6, RDSX_ADDR6_2  two IPv6 addresses on it; link-local ones with %NETDEV\n"
"  RDSX_TRANSPORT            0 if that has IB or RoCE, 1 if iWARP, 2 if neither\n"
"  RDSX_DEAD_ADDR            an address on that subnet which no host uses;\n"
"                            optional on the test cluster's subnets\n"
"  RDSX_32BIT=1              run them as a 32-bit program\n"
"  RDSX_INTREE=1             leave out what only rdsx does, so as to check\n"
"                            the tests against the kernel's own RDS\n"
"\n"
"Exit status: 0 all passed, 1 some failed, 2 could not run.\n";

static struct test_case *cases, **last_case = &cases;

void register_case(struct test_case *test)
{
	*last_case = test;
	last_case = &test->next;
}

static bool has_name(const struct test_case *test, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(test->name, name, length) &&
	       (!test->name[length] || test->name[length] == '.');
}

static bool is_wanted(const struct test_case *test, char **names)
{
	if (test->rdsx_only && testing_intree())
		return false;
	if (test->fabrics == (testing_tcp() ? RDMA_ONLY : TCP_ONLY))
		return false;
	if (!*names)
		return true;
	while (*names && !has_name(test, *names))
		names++;
	return *names;
}

static int count_wanted(char **names)
{
	int count = 0;

	for (struct test_case *test = cases; test; test = test->next)
		count += is_wanted(test, names);
	return count;
}

static void check_names(char **names)
{
	for (; *names; names++)
		if (!count_wanted((char *[]){ *names, NULL }))
			bail_out("No case is called %s; see --list", *names);
}

/* A case stuck in the kernel may not die, so it is killed but not awaited. */
static bool await_case(pid_t pid)
{
	struct timespec limit = { .tv_sec = CASE_SECONDS };
	sigset_t child;
	int status;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	while (waitpid(pid, &status, WNOHANG) != pid) {
		if (sigtimedwait(&child, NULL, &limit) < 0 && errno == EAGAIN) {
			printf("# still running after %d s\n", CASE_SECONDS);
			kill(pid, SIGKILL);
			return false;
		}
	}
	if (WIFSIGNALED(status))
		printf("# ended by signal %d\n", WTERMSIG(status));
	return !status;
}

static bool run_case(const struct test_case *test)
{
	pid_t pid = fork_child();

	if (pid)
		return await_case(pid);
	enter_case(test);
	test->run();
	exit(0);
}

static int run_cases(char **names)
{
	int number = 0, failed = 0;
	long start = now_ms();

	printf("TAP version 13\n1..%d\n", count_wanted(names));
	for (struct test_case *test = cases; test; test = test->next) {
		bool passed;

		if (!is_wanted(test, names))
			continue;
		passed = run_case(test);
		failed += !passed;
		printf("%s %d %s\n", passed ? "ok" : "not ok", ++number, test->name);
	}
	printf("# pass:%d fail:%d in %ld ms\n", number - failed, failed, now_ms() - start);
	return !!failed;
}

static int list_cases(char **names)
{
	check_names(names);
	for (struct test_case *test = cases; test; test = test->next)
		if (is_wanted(test, names))
			puts(test->name);
	return 0;
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	if (argc > 1 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) < 0;
	if (argc > 1 && !strcmp(argv[1], "--list"))
		return list_cases(argv + 2);
	check_names(argv + 1);
	load_config();
	return run_cases(argv + 1);
}
