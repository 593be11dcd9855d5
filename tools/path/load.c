// SPDX-License-Identifier: GPL-2.0
/* load: give the kernel the hosts of a file. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/text.h"
#include "parse.h"
#include "path.h"

#define FILE_MIB_MAX	8
#define FILE_MAX	(FILE_MIB_MAX << 20)
#define MISTAKES_SHOWN	50

static void tell_mistake(unsigned int line, const char *cause, void *context)
{
	size_t *told = context;

	if ((*told)++ < MISTAKES_SHOWN)
		tell(opts.file, line, "%s", cause);
}

static char *read_file(size_t *len)
{
	FILE *file = strcmp(opts.file, "-") ? fopen(opts.file, "re") : stdin;
	char *text = xcalloc(FILE_MAX + 1, 1);

	*len = file ? fread(text, 1, FILE_MAX + 1, file) : 0;
	if (!file || ferror(file))
		tell(opts.file, 0, "%s", strerror(errno));
	else if (*len > FILE_MAX)
		tell(opts.file, 0, "the file is larger than %u MiB", FILE_MIB_MAX);
	else if (!fclose(file))
		return text;
	fail("cannot read the file; nothing was changed");
}

static struct hosts parse_file(void)
{
	size_t len, mistakes, told = 0;
	char *text = read_file(&len);
	struct hosts hosts;

	mistakes = hosts_parse(&hosts, text, len, tell_mistake, &told);
	free(text);
	if (mistakes > MISTAKES_SHOWN)
		fail("%zu mistakes, of which the first %u are shown; nothing was changed", mistakes,
		     MISTAKES_SHOWN);
	if (mistakes)
		fail("%zu mistake%s; nothing was changed", mistakes, mistakes == 1 ? "" : "s");
	return hosts;
}

/* These are only warnings, because an address can come or go after the file is loaded. */
static void check_own_lines(const struct hosts *hosts)
{
	unsigned int own = 0;

	for (size_t i = 0; i < hosts->count; i++) {
		const struct listed_host *host = &hosts->all[i];

		if (!host_is_own(host))
			continue;
		if (own)
			tell(opts.file, host->line,
			     "warning: this host also has an address of line %u", own);
		own = own ?: host->line;
	}
	if (hosts->count && !own)
		tell(opts.file, 0,
		     "warning: no line has an address of this host, so it gets no paths");
}

static size_t attr_size(const struct listed_host *host)
{
	return MNL_ATTR_HDRLEN + host->count * sizeof(struct in6_addr);
}

static struct nlmsghdr *build_request(const struct hosts *hosts)
{
	const struct nlmsghdr *head = nl_request(RDSX_CMD_HOSTS_SET, false);
	size_t i, size = head->nlmsg_len;
	struct nlmsghdr *request;

	for (i = 0; i < hosts->count; i++)
		size += attr_size(&hosts->all[i]);
	request = memcpy(xcalloc(size, 1), head, head->nlmsg_len);
	for (i = 0; i < hosts->count; i++) {
		const struct listed_host *host = &hosts->all[i];
		struct in6_addr mapped[RDSX_HOST_ADDRS_MAX];

		for (unsigned int j = 0; j < host->count; j++)
			mapped[j] = addr_mapped(&host->addrs[j]);
		mnl_attr_put(request, RDSX_A_HOST_ADDRS, host->count * sizeof(*mapped), mapped);
	}
	return request;
}

/* Return the line whose attribute is at @offset in a request that ends at @end, or 0. */
static unsigned int line_at(const struct hosts *hosts, size_t offset, size_t end)
{
	for (size_t i = hosts->count; i--;) {
		end -= attr_size(&hosts->all[i]);
		if (offset >= end)
			return hosts->all[i].line;
	}
	return 0;
}

static void send_hosts(const struct hosts *hosts)
{
	struct nlmsghdr *request = build_request(hosts);
	int err = nl_exchange(request, NULL, NULL);
	const struct nl_refusal *refusal = nl_last_refusal();

	if (err == -EINVAL) {
		tell(opts.file, line_at(hosts, refusal->offset, request->nlmsg_len), "%s",
		     *refusal->text ? refusal->text : strerror(EINVAL));
		fail("the kernel has refused the file; nothing was changed");
	}
	if (err == -EMSGSIZE)
		die_setup("not_permitted",
			  "so many addresses need the host's root, or a net.core.wmem_max of %u",
			  request->nlmsg_len);
	if (err)
		die_refused("load", err);
	free(request);
}

int run_load(void)
{
	struct hosts hosts = parse_file();

	if (!opts.dry_run)
		send_hosts(&hosts);
	check_own_lines(&hosts);
	free(hosts.all);
	return STATUS_OK;
}
