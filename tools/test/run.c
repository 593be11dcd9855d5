// SPDX-License-Identifier: GPL-2.0
/* Running one step, together with the peer. Both hosts must make the same swaps. */
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test.h"

#define RESETS		10
#define RESET_INTERVAL	(50 * NSEC_PER_MSEC)
#define DETAILS_TIME	(10 * NSEC_PER_SEC)
#define MEGA		1e6

/* A load that cannot be killed keeps its port, so the next one takes another. */
static u16 ports_lost;

/* This leaves rdsx-stress the time to meet its peer, find a stall and say so. */
u64 run_limit(void)
{
	return opts.duration + 3 * opts.stall_timeout;
}

static enum outcome outcome_of(int status)
{
	return status == CHILD_HUNG ? HUNG : status ? FAILED : PASSED;
}

static bool may_reset(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, caps) &&
	       caps[CAP_TO_INDEX(CAP_NET_ADMIN)].effective & CAP_TO_MASK(CAP_NET_ADMIN);
}

/* Start rdsx-stress with the load of @step, and then @rest. */
static void start_stress(struct child *child, const struct step *step, const char *rdma_size,
			 const char *rest)
{
	struct text rdma = {};

	if (step->rdma)
		text_printf(&rdma, " -m %s", step->rdma);
	if (rdma_size)
		text_printf(&rdma, " -D %s", rdma_size);
	child_start(child, "rdsx-stress -q%s %s -Q %u -W %.9g --join-timeout %.9g -p %u %s",
		    text_str(&rdma), step->load, opts.tos, seconds(opts.stall_timeout),
		    seconds(opts.stall_timeout), (u16)(addr_port(&opts.control) + ports_lost),
		    rest);
	text_free(&rdma);
}

/*
 * Try one request of the largest size within this host. What the host refuses is then known
 * before the peer sends it an operation that it cannot do, or waits for it in vain.
 */
static enum outcome try_alone(const struct step *step, struct text *output)
{
	const char *size = step->rdma_size, *dash = size ? strchr(size, '-') : NULL;
	struct child child;
	char rest[128];
	int status;

	if (step->kind == STEP_CHECK)
		return PASSED;
	if (step->kind == STEP_RESETS && !may_reset())
		return NOT_PERMITTED;

	snprintf(rest, sizeof(rest), "--json -c 1 %s", addr_str(own_addr));
	start_stress(&child, step, dash ? dash + 1 : size, rest);
	status = child_finish(&child, now_ns() + run_limit(), output);
	if (status == STATUS_SETUP && (strstr(output->chars, "\"reason\":\"not_supported\"") ||
				       strstr(output->chars, "\"reason\":\"no_rdma_device\"")))
		return NOT_SUPPORTED;
	if (status == STATUS_SETUP && strstr(output->chars, "\"reason\":\"buffer_limit\""))
		return NOT_PERMITTED;
	return outcome_of(status);
}

/* A benchmark goes from the first host to the second, and all else both ways. */
static void start_load(struct child *child, const struct step *step)
{
	bool benchmark = step->kind == STEP_BENCHMARK;
	struct text rest = {};

	if (step->kind != STEP_RESETS && !strstr(step->load, "-c "))
		text_printf(&rest, "-T %.9g ", seconds(opts.duration));
	text_printf(&rest, "%s-C %s", benchmark ? "--json " : "", addr_str(&opts.control));
	text_printf(&rest, " %s%s", addr_str(&opts.hosts[0]), benchmark ? "/send" : "");
	text_printf(&rest, " %s%s", addr_str(&opts.hosts[1]), benchmark ? "/recv" : "");
	start_stress(child, step, step->rdma_size, rest.chars);
	text_free(&rest);
}

static int ping_peer(struct text *output)
{
	return child_run(output, run_limit(), "rdsx-ping -q -c 1 -W %.9g -Q %u -I %s %s",
			 seconds(opts.stall_timeout), opts.tos, addr_str(own_addr),
			 addr_str(peer_addr));
}

static int reset_connection(struct text *output)
{
	return child_run(output, run_limit(),
			 "rdsx-info --reset --transport %s --tos %u --local %s %s",
			 device.transport ? device.transport->name : "unknown", opts.tos,
			 addr_str(own_addr), addr_str(peer_addr));
}

/* A ping shows that the connection is back, so each reset ends a link. The last turn only pings. */
static int take_turn(unsigned int turn, struct text *output)
{
	struct text said = {};
	int status = ping_peer(&said);

	poll_until(NULL, 0, now_ns() + RESET_INTERVAL);
	if (!status && turn < RESETS)
		status = reset_connection(&said);
	if (status)
		text_printf(output, "[after %u resets]\n%s", turn, said.chars);
	text_free(&said);
	return status;
}

static bool both_passed(enum outcome own)
{
	return peer_swap(own, LEFT_OUT) == PASSED && own == PASSED && !peer_lost();
}

static enum outcome run_resets(const struct step *step, struct text *output)
{
	enum outcome outcome = PASSED;
	struct child load;
	unsigned int turn;

	start_load(&load, step);
	if (!child_await_line(&load, "started", now_ns() + run_limit()))
		outcome = FAILED;
	for (turn = 0; both_passed(outcome) && turn <= RESETS; turn++)
		if (turn % NR_HOSTS == opts.self)
			outcome = outcome_of(take_turn(turn, output));
	kill(load.pid, SIGTERM);
	return max_u64(outcome, outcome_of(child_finish(&load, now_ns() + run_limit(), output)));
}

static enum outcome run_together(const struct step *step, struct text *output)
{
	struct child load;

	if (step->kind == STEP_CHECK)
		return outcome_of(child_run(output, run_limit(),
					    "rdsx-info --check -W %.9g --tos %u --local %s %s",
					    seconds(opts.stall_timeout), opts.tos,
					    addr_str(own_addr), addr_str(peer_addr)));
	if (step->kind == STEP_RESETS)
		return run_resets(step, output);
	start_load(&load, step);
	return outcome_of(child_finish(&load, now_ns() + run_limit(), output));
}

/* A member of the summary that rdsx-stress printed, or 0 if there is none. */
static double figure(const struct text *output, const char *name)
{
	const char *found;
	char key[32];

	snprintf(key, sizeof(key), "\"%s\":", name);
	found = strstr(output->chars, key);
	return found ? strtod(found + strlen(key), NULL) : 0;
}

static void take_figures(const struct step *step, const struct text *output, struct result *result)
{
	double rate = figure(output, "requests_per_s"), median = figure(output, "p50");

	if (median && !step->rdma)
		snprintf(result->figures, sizeof(result->figures),
			 "%.0f/s; median %.1f us, 99%% within %.1f us", rate, median,
			 figure(output, "p99"));
	else
		snprintf(result->figures, sizeof(result->figures), "%.0f/s; %.2f MB/s", rate,
			 figure(output, step->rdma ? "rdma_bytes_per_s" : "bytes_per_s") / MEGA);
}

static void agree(struct result *result, enum outcome own)
{
	result->of_host[opts.self] = own;
	result->of_host[!opts.self] = peer_swap(own, LEFT_OUT);
	result->outcome = max_u64(result->of_host[0], result->of_host[1]);
	if (result->outcome == HUNG)
		ports_lost = children_stuck + peer_swap(children_stuck, 1 << 16);
}

static void gather_evidence(struct result *result)
{
	struct text *own = result->evidence[opts.self];
	enum evidence i;

	child_run(&own[EVIDENCE_CONNECTION], DETAILS_TIME, "rdsx-info -d --tos %u --local %s %s",
		  opts.tos, addr_str(own_addr), addr_str(peer_addr));
	own[EVIDENCE_LOG] = log_take();
	for (i = 0; i < NR_EVIDENCE; i++)
		peer_swap_text(&own[i], &result->evidence[!opts.self][i]);
}

void run_step(const struct step *step, struct result *result)
{
	struct text *output = &result->evidence[opts.self][EVIDENCE_OUTPUT];
	u64 start = now_ns();

	agree(result, try_alone(step, output));
	if (result->outcome == PASSED && !peer_lost()) {
		text_free(output);
		agree(result, run_together(step, output));
	}
	result->elapsed = now_ns() - start;
	log_read();

	/* Half a result is no pass. A host that goes amid a step may have crashed of it. */
	if (interrupted()) {
		result->outcome = NOT_REACHED;
	} else if (peer_lost()) {
		result->of_host[!opts.self] = FAILED;
		result->outcome = FAILED;
		text_printf(&result->evidence[!opts.self][EVIDENCE_OUTPUT],
			    "[rdsx-test on this host was stopped, or no longer answers]\n");
	}
	if (is_failure(result->outcome))
		gather_evidence(result);
	else if (result->outcome == PASSED && step->kind == STEP_BENCHMARK)
		take_figures(step, output, result);
}
