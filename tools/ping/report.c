// SPDX-License-Identifier: GPL-2.0
/* What rdsx-ping prints, and the statistics behind it. */
#include <math.h>
#include <stdio.h>

#include "lib/json.h"
#include "ping.h"

static struct {
	u64 sent;
	u64 received;
	u64 timed_out;
	double min, max, sum, sum_of_squares;	/* microseconds */
	struct diagnosis diagnosis;		/* of the latest timeout */
} stats;

void report_start(void)
{
	if (!json_output && !opts.quiet)
		printf("RDS PING %s (%s) from %s: %u bytes, TOS %u\n", opts.host,
		       addr_str(&opts.dest), addr_str(&opts.source), opts.size, opts.tos);
}

void report_sent(void)
{
	stats.sent++;
}

void report_reply(u64 seq, int fd, u64 rtt)
{
	double usec = (double)rtt / NSEC_PER_USEC;

	if (!stats.received)
		warn_of_transports(fd);
	if (!stats.received++ || usec < stats.min)
		stats.min = usec;
	if (usec > stats.max)
		stats.max = usec;
	stats.sum += usec;
	stats.sum_of_squares += usec * usec;

	if (opts.quiet)
		return;
	if (!json_output) {
		printf("%4llu: %.0f usec\n", seq, usec);
		return;
	}
	json_begin_record("reply");
	json_uint("seq", seq);
	json_double("rtt_us", usec);
	json_end();
}

void report_timeout(u64 seq, int fd)
{
	const char *state;

	stats.diagnosis = diagnose(fd);
	state = rds_conn_state_name(stats.diagnosis.state);
	stats.timed_out++;
	if (opts.quiet)
		return;
	if (!json_output) {
		printf("%4llu: no answer (connection %s)\n", seq, state);
		return;
	}
	json_begin_record("timeout");
	json_uint("seq", seq);
	json_string("connection", state);
	json_string("reason", stats.diagnosis.reason);
	json_end();
}

static double rtt_mean(void)
{
	return stats.sum / stats.received;
}

static double rtt_deviation(void)
{
	return sqrt(fmax(stats.sum_of_squares / stats.received - rtt_mean() * rtt_mean(), 0));
}

static double loss_percent(void)
{
	return 100.0 * (stats.sent - stats.received) / stats.sent;
}

static void summary_text(u64 elapsed)
{
	printf("%s--- %s RDS ping statistics ---\n", opts.quiet ? "" : "\n", opts.host);
	printf("%llu packets transmitted, %llu received, %.4g%% packet loss, time %llums\n",
	       stats.sent, stats.received, loss_percent(), elapsed / NSEC_PER_MSEC);
	if (stats.received)
		printf("rtt min/avg/max/mdev = %.3f/%.3f/%.3f/%.3f ms\n", stats.min / 1000,
		       rtt_mean() / 1000, stats.max / 1000, rtt_deviation() / 1000);
}

static void summary_json(u64 elapsed)
{
	json_begin_record("summary");
	json_string("host", opts.host);
	json_string("remote_addr", addr_str(&opts.dest));
	json_string("local_addr", addr_str(&opts.source));
	json_uint("tos", opts.tos);
	json_uint("size", opts.size);
	json_uint("sent", stats.sent);
	json_uint("received", stats.received);
	json_uint("timed_out", stats.timed_out);
	json_double("loss_percent", loss_percent());
	json_double("elapsed_s", (double)elapsed / NSEC_PER_SEC);
	if (stats.received) {
		json_begin_object("rtt_us");
		json_double("min", stats.min);
		json_double("avg", rtt_mean());
		json_double("max", stats.max);
		json_double("mdev", rtt_deviation());
		json_end();
	} else {
		json_null("rtt_us");
	}
	json_string("reason", stats.diagnosis.reason);
	json_string("message", stats.diagnosis.reason ? stats.diagnosis.message : NULL);
	json_end();
}

/* Return the exit code. A ping cut short by a signal fails only if none was answered. */
int report_summary(u64 elapsed, int pending_fd)
{
	if (!stats.received && !stats.diagnosis.reason)
		stats.diagnosis = diagnose(pending_fd);
	if (json_output)
		summary_json(elapsed);
	else
		summary_text(elapsed);
	if (!stats.diagnosis.reason)
		return STATUS_OK;
	complain("%s to %s: %s", addr_str(&opts.source), addr_str(&opts.dest),
		 stats.diagnosis.message);
	return STATUS_FAILED;
}
