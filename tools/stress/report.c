// SPDX-License-Identifier: GPL-2.0
/* What rdsx-stress prints, and its verdict. */
#include <stdio.h>

#include "lib/json.h"
#include "stress.h"

#define MEGA	1e6

struct verdict {
	const char *key;
	const char *text;
	enum status status;
};

static const struct verdict passed = {
	"ok", "every datagram came once, in order and intact", STATUS_OK
};

static const struct verdict failed = { "failed", "a check failed", STATUS_FAILED };
static const struct verdict empty = { "empty", "nothing was sent", STATUS_FAILED };
static const struct verdict stalled = { "stalled", "a flow stood still", STATUS_STALL };
static const struct verdict peer_lost = {
	"peer_lost", "another process is gone; these counts are local", STATUS_PEER
};

static const char * const count_names[] = {
	[REQUESTS_SENT]		= "requests_sent",
	[REQUESTS_RECEIVED]	= "requests_received",
	[REPLIES_SENT]		= "replies_sent",
	[REPLIES_RECEIVED]	= "replies_received",
	[BYTES_SENT]		= "bytes_sent",
	[BYTES_RECEIVED]	= "bytes_received",
	[SEND_FULL]		= "eagain",
	[SEND_CONGESTED]	= "enobufs",
	[LOST]			= "lost",
	[DUPLICATED]		= "duplicated",
	[REORDERED]		= "reordered",
	[CORRUPTED]		= "corrupted",
	[UNEXPECTED]		= "unexpected",
	[RDMA_CORRUPTED]	= "rdma_corrupted",
	[RDMA_FAILED]		= "rdma_failed",
	[RDMA_READS]		= "rdma_reads",
	[RDMA_WRITES]		= "rdma_writes",
	[RDMA_BYTES_SENT]	= "rdma_bytes_sent",
	[RDMA_BYTES_RECEIVED]	= "rdma_bytes_received",
};

static const struct {
	const char *name;
	double fraction;
} percentiles[] = {
	{ "min", 0 }, { "p50", 0.5 }, { "p90", 0.9 }, { "p99", 0.99 }, { "p999", 0.999 },
	{ "max", 1 },
};

static u64 sent(const u64 *tally)
{
	return tally[REQUESTS_SENT] + tally[REPLIES_SENT];
}

static u64 received(const u64 *tally)
{
	return tally[REQUESTS_RECEIVED] + tally[REPLIES_RECEIVED];
}

/* Sent, and neither received nor passed by a later datagram. */
static u64 outstanding(const u64 *tally)
{
	return sent(tally) - min_u64(sent(tally), received(tally) + tally[LOST]);
}

/* They have no count of their own, since older versions must be able to add the tallies. */
static u64 atomics(const u64 *tally)
{
	return opts.rdma == RDMA_ATOMIC ? tally[RDMA_BYTES_RECEIVED] / ATOMIC_SIZE : 0;
}

static void json_latency(const u64 *tally)
{
	size_t i;

	if (!latency_samples(tally + LATENCY)) {
		json_null("rtt_us");
		return;
	}
	json_begin_object("rtt_us");
	for (i = 0; i < ARRAY_SIZE(percentiles); i++)
		json_double(percentiles[i].name,
			    latency_usec(tally + LATENCY, percentiles[i].fraction));
	json_end();
}

void report_start(void)
{
	if (json_output) {
		json_begin_record("start");
		json_uint("nodes", opts.nr_nodes);
		json_uint("jobs", opts.jobs);
		json_uint("senders", opts.senders);
		json_uint("receivers", opts.receivers);
		json_bool("one_way", opts.one_way);
		json_uint("seed", opts.seed);
		if (opts.rdma)
			json_string("rdma", rdma_mode_names[opts.rdma]);
		else
			json_null("rdma");
		json_end();
		return;
	}
	printf("started: %s, nodes %u, jobs %u, senders %u, receivers %u, seed %llu",
	       opts.one_way ? "one-way" : "RPC", opts.nr_nodes, opts.jobs, opts.senders,
	       opts.receivers, opts.seed);
	if (opts.rdma)
		printf(", RDMA %s", rdma_mode_names[opts.rdma]);
	putchar('\n');
	if (opts.quiet)
		return;
	printf("%6s %10s %10s %9s %9s %10s %10s", "time", "tx/s", "rx/s", "tx MB/s", "rx MB/s",
	       "p50 us", "p99 us");
	if (opts.rdma)
		printf(" %13s %13s", "RDMA tx MB/s", "RDMA rx MB/s");
	putchar('\n');
}

static void interval_text(const u64 *delta, double elapsed, double seconds)
{
	printf("%6.0f %10.0f %10.0f %9.2f %9.2f", elapsed, sent(delta) / seconds,
	       received(delta) / seconds, delta[BYTES_SENT] / seconds / MEGA,
	       delta[BYTES_RECEIVED] / seconds / MEGA);
	if (latency_samples(delta + LATENCY))
		printf(" %10.0f %10.0f", latency_usec(delta + LATENCY, 0.5),
		       latency_usec(delta + LATENCY, 0.99));
	else
		printf(" %10s %10s", "-", "-");
	if (opts.rdma)
		printf(" %13.2f %13.2f", delta[RDMA_BYTES_SENT] / seconds / MEGA,
		       delta[RDMA_BYTES_RECEIVED] / seconds / MEGA);
	putchar('\n');
}

static void interval_json(const u64 *delta, double elapsed, double seconds)
{
	json_begin_record("interval");
	json_double("elapsed_s", elapsed);
	json_double("interval_s", seconds);
	json_uint("sent", sent(delta));
	json_uint("received", received(delta));
	json_uint("bytes_sent", delta[BYTES_SENT]);
	json_uint("bytes_received", delta[BYTES_RECEIVED]);
	json_uint("rdma_bytes_sent", delta[RDMA_BYTES_SENT]);
	json_uint("rdma_bytes_received", delta[RDMA_BYTES_RECEIVED]);
	json_latency(delta);
	json_end();
}

/* What this process has done since the last call. */
void report_interval(u64 elapsed)
{
	static u64 before[TALLY_SIZE], before_at;
	double seconds = (double)(elapsed - before_at) / NSEC_PER_SEC;
	u64 delta[TALLY_SIZE];
	size_t i;

	if (opts.quiet)
		return;
	workers_tally(delta);
	for (i = 0; i < TALLY_SIZE; i++) {
		delta[i] -= before[i];
		before[i] += delta[i];
	}
	before_at = elapsed;
	if (json_output)
		interval_json(delta, (double)elapsed / NSEC_PER_SEC, seconds);
	else
		interval_text(delta, (double)elapsed / NSEC_PER_SEC, seconds);
}

static void print_counts(const u64 *tally, enum tally_index first, enum tally_index last)
{
	for (; first <= last; first++)
		printf(" %s %llu", count_names[first], tally[first]);
}

static void summary_text(const u64 *tally, double seconds, bool whole_run)
{
	size_t i;

	printf("requests: %llu sent, %llu received in %.2f s; %.0f/s\n", tally[REQUESTS_SENT],
	       tally[REQUESTS_RECEIVED], seconds, tally[REQUESTS_RECEIVED] / seconds);
	if (!opts.one_way)
		printf("replies:  %llu sent, %llu received\n", tally[REPLIES_SENT],
		       tally[REPLIES_RECEIVED]);
	printf("payload:  %llu bytes received; %.2f MB/s\n", tally[BYTES_RECEIVED],
	       tally[BYTES_RECEIVED] / seconds / MEGA);
	if (opts.rdma == RDMA_ATOMIC)
		printf("rdma:     %llu atomics; %.0f/s\n", atomics(tally),
		       atomics(tally) / seconds);
	else if (opts.rdma)
		printf("rdma:     %llu READs, %llu WRITEs, %llu bytes; %.2f MB/s\n",
		       tally[RDMA_READS], tally[RDMA_WRITES], tally[RDMA_BYTES_RECEIVED],
		       tally[RDMA_BYTES_RECEIVED] / seconds / MEGA);
	if (latency_samples(tally + LATENCY)) {
		printf("rtt us:  ");
		for (i = 0; i < ARRAY_SIZE(percentiles); i++)
			printf(" %s %.0f", percentiles[i].name,
			       latency_usec(tally + LATENCY, percentiles[i].fraction));
		putchar('\n');
	}
	printf("refusals:");
	print_counts(tally, SEND_FULL, SEND_CONGESTED);
	printf("\nfaults:  ");
	print_counts(tally, LOST, opts.rdma ? RDMA_FAILED : UNEXPECTED);
	if (whole_run)
		printf(" outstanding %llu", outstanding(tally));
	putchar('\n');
}

static void summary_json(const u64 *tally, double seconds, bool whole_run, const char *result)
{
	size_t i;

	json_begin_record("summary");
	json_string("result", result);
	json_double("elapsed_s", seconds);
	for (i = 0; i < ARRAY_SIZE(count_names); i++)
		json_uint(count_names[i], tally[i]);
	json_uint("rdma_atomics", atomics(tally));
	if (whole_run)
		json_uint("outstanding", outstanding(tally));
	else
		json_null("outstanding");
	json_double("requests_per_s", tally[REQUESTS_RECEIVED] / seconds);
	json_double("bytes_per_s", tally[BYTES_RECEIVED] / seconds);
	json_double("rdma_bytes_per_s", tally[RDMA_BYTES_RECEIVED] / seconds);
	json_latency(tally);
	json_end();
}

static const struct verdict *judge(const u64 *tally, bool whole_run)
{
	enum tally_index i;

	for (i = LOST; i <= RDMA_FAILED; i++)
		if (tally[i])
			return &failed;
	if (tally[STALLS])
		return &stalled;
	if (!whole_run)
		return &peer_lost;
	if (sent(tally) != received(tally) || tally[RDMA_BYTES_SENT] != tally[RDMA_BYTES_RECEIVED])
		return &failed;
	return sent(tally) ? &passed : &empty;
}

/* Return the exit code. @tally is that of all processes if @whole_run, or else ours. */
int report_summary(const u64 *tally, u64 elapsed, bool whole_run)
{
	const struct verdict *verdict = judge(tally, whole_run);
	double seconds = (double)elapsed / NSEC_PER_SEC;

	if (json_output) {
		summary_json(tally, seconds, whole_run, verdict->key);
	} else {
		summary_text(tally, seconds, whole_run);
		printf("result:   %s: %s\n", verdict->key, verdict->text);
	}
	return verdict->status;
}
