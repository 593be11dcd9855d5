// SPDX-License-Identifier: GPL-2.0
/*
 * The verdict and the report. Outside its code blocks, the report has only
 * our own words, numbers and numeric addresses.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "test.h"

/* GitHub takes 65,536 characters, and the user will add some. */
#define REPORT_MAX	60000
#define EVIDENCE_MAX	8192
#define EVIDENCE_MIN	128

static const char * const outcome_names[] = {
	[PASSED]	= "passed",
	[NOT_PERMITTED]	= "not permitted",
	[NOT_SUPPORTED]	= "not supported",
	[FAILED]	= "FAILED",
	[HUNG]		= "HUNG",
	[LEFT_OUT]	= "left out",
	[NOT_REACHED]	= "not reached",
};

static const char * const carrier_notes[NR_CARRIERS] = {
	[CARRIER_UNKNOWN]	= "has no RDMA device that could be found",
	[CARRIER_SOFTWARE]	= "uses software RDMA, so this run says nothing of an RDMA adapter",
	[CARRIER_TCP]		= "uses TCP, so this run says nothing of an RDMA adapter",
};

static struct addr_text names[NR_HOSTS];
static bool remove_at_exit;
static time_t started_at;
static int fd;

static void remove_unwritten(void)
{
	if (remove_at_exit)
		unlink(opts.output);
}

/* Hosts may share a folder, so the name has the address. */
static const char *default_name(void)
{
	static char name[128];
	char date[32];

	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", gmtime(&started_at));
	snprintf(name, sizeof(name), "rdsx-test-%s-%s.md", names[opts.self].text, date);
	return name;
}

/* Find out now whether the report can be written. An old one stays until there is a new one. */
void report_open(void)
{
	size_t i;

	started_at = time(NULL);
	for (i = 0; i < NR_HOSTS; i++) {
		names[i] = addr_format(&opts.hosts[i]);
		*strchrnul(names[i].text, '%') = '\0';
	}
	opts.output = opts.output ?: default_name();
	fd = open(opts.output, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	remove_at_exit = fd >= 0;
	atexit(remove_unwritten);
	if (fd < 0 && errno == EEXIST && !opts.force)
		die_usage("%s exists; -f/--force writes over it", opts.output);
	if (fd < 0 && errno == EEXIST)
		fd = open(opts.output, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		die(STATUS_SETUP, "cannot write %s: %s", opts.output, strerror(errno));
}

/* The figures of a benchmark, or which hosts kept the step from passing. */
static void put_remark(FILE *out, const struct step *step, const struct result *result)
{
	const char *before = "on ";
	size_t i;

	fputs(result->figures, out);
	if (result->outcome == PASSED || result->outcome >= LEFT_OUT)
		return;
	for (i = 0; i < NR_HOSTS; i++) {
		if (result->of_host[i] != result->outcome)
			continue;
		fprintf(out, "%s%s", before, names[i].text);
		before = " and ";
	}
	if (result->outcome == NOT_PERMITTED)
		fputs(step->kind == STEP_RESETS ? "; run it as root, or with --no-resets" :
						  "; its buffers are over a limit", out);
}

void report_print_step(const struct step *step, const struct result *result)
{
	printf("%-23s %-13s %5.1f s  ", step->name, outcome_names[result->outcome],
	       seconds(result->elapsed));
	put_remark(stdout, step, result);
	putchar('\n');
}

static size_t count(enum outcome outcome)
{
	size_t i, found = 0;

	for (i = 0; i < nr_steps; i++)
		found += results[i].outcome == outcome;
	return found;
}

static enum status judge(const char **verdict)
{
	*verdict = "INCOMPLETE";
	if (peer_lost())
		return STATUS_PEER;
	if (count(FAILED) || count(HUNG)) {
		*verdict = "FAILED";
		return STATUS_FAILED;
	}
	if (count(NOT_PERMITTED) || !count(PASSED))
		return STATUS_SETUP;
	*verdict = "PASSED";
	return STATUS_OK;
}

static void put_verdict(FILE *out, const char *bold)
{
	const char *verdict, *before = "";
	enum outcome outcome;
	size_t i;

	judge(&verdict);
	fprintf(out, "%s%s%s. Of %zu steps: ", bold, verdict, bold, nr_steps);
	for (outcome = 0; outcome < NR_OUTCOMES; outcome++) {
		if (!count(outcome))
			continue;
		fprintf(out, "%s%zu %s", before, count(outcome), outcome_names[outcome]);
		before = ", ";
	}
	fputs(".\n", out);
	if (interrupted())
		fputs("A signal ended the run.\n", out);
	else if (peer_lost())
		fprintf(out, "rdsx-test on %s was stopped, or no longer answers.\n",
			names[!opts.self].text);
	for (i = 0; i < NR_HOSTS; i++)
		if (hosts[i].facts.len && carrier_notes[hosts[i].carrier])
			fprintf(out, "%s %s.\n", names[i].text, carrier_notes[hosts[i].carrier]);
}

static void put_table(FILE *out)
{
	size_t i;

	fputs("\n| Step | What it tests | Result | Seconds | Remarks |\n", out);
	fputs("|---|---|---|--:|---|\n", out);
	for (i = 0; i < nr_steps; i++) {
		fprintf(out, "| %s | %s | %s | %.1f | ", steps[i].name, steps[i].title,
			outcome_names[results[i].outcome], seconds(results[i].elapsed));
		put_remark(out, &steps[i], &results[i]);
		fputs(" |\n", out);
	}
	fputs("\nA benchmark has one thread on each host, and checks every byte.\n", out);
	fprintf(out, "Its requests come from %s.\n", names[0].text);
}

static void put_block(FILE *out, const struct text *parts, size_t nr_parts)
{
	size_t i;

	fputs("\n```text\n", out);
	for (i = 0; i < nr_parts; i++)
		if (parts[i].len)
			fprintf(out, "%s%s%s", i ? "\n" : "", parts[i].chars,
				parts[i].chars[parts[i].len - 1] == '\n' ? "" : "\n");
	fputs("```\n", out);
}

static void put_report(FILE *out)
{
	struct text arguments = options_shared();
	size_t i, host;
	char date[32];

	fprintf(out, "# rdsx-test of %s and %s\n\n", names[0].text, names[1].text);
	put_verdict(out, "**");
	put_table(out);
	strftime(date, sizeof(date), "%F %T", gmtime(&started_at));
	fprintf(out, "\nStarted at %s UTC on %s, as `rdsx-test %s`.\n", date, names[opts.self].text,
		arguments.chars);
	fputs("This report holds the addresses and host names of both hosts.\n", out);
	text_free(&arguments);

	for (host = 0; host < NR_HOSTS; host++) {
		fprintf(out, "\n## Host %s\n", names[host].text);
		put_block(out, &hosts[host].facts, 1);
	}
	for (i = 0; i < nr_steps; i++) {
		if (!is_failure(results[i].outcome))
			continue;
		fprintf(out, "\n## Failed step: %s\n", steps[i].name);
		for (host = 0; host < NR_HOSTS; host++) {
			fprintf(out, "\nOn %s:\n", names[host].text);
			put_block(out, results[i].evidence[host], NR_EVIDENCE);
		}
	}
}

static void cut_texts(size_t limit)
{
	size_t i, host, part;

	for (host = 0; host < NR_HOSTS; host++) {
		text_cut(&hosts[host].facts, EVIDENCE_MAX);
		for (i = 0; i < nr_steps; i++)
			for (part = 0; part < NR_EVIDENCE; part++)
				text_cut(&results[i].evidence[host][part], limit);
	}
}

/* The longest pieces of evidence are shortened until the whole fits. */
static char *compose(size_t *len)
{
	size_t limit = EVIDENCE_MAX;
	char *report = NULL;

	do {
		FILE *out;

		free(report);
		out = open_memstream(&report, len);
		if (!out)
			die_errno("open_memstream");
		cut_texts(limit);
		put_report(out);
		if (fclose(out))
			die_errno("cannot make the report");
		limit -= limit / 8;
	} while (*len > REPORT_MAX && limit >= EVIDENCE_MIN);
	return report;
}

static bool save(const char *report, size_t len)
{
	FILE *file = fdopen(fd, "w");
	struct stat status;

	if (!file || fstat(fd, &status) || (S_ISREG(status.st_mode) && ftruncate(fd, 0)))
		return false;
	return fwrite(report, 1, len, file) == len && !fclose(file);
}

/* Return the exit code, which is the same on both hosts unless one cannot write. */
int report_write(void)
{
	const char *verdict;
	size_t len;
	char *report = compose(&len);

	put_verdict(stdout, "");
	if (!save(report, len))
		die(STATUS_SETUP, "cannot write %s: %s", opts.output, strerror(errno));
	remove_at_exit = false;
	free(report);
	printf("The report is %s. It holds addresses and host names.\n", opts.output);
	return judge(&verdict);
}
