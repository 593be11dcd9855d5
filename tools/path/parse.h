/* SPDX-License-Identifier: GPL-2.0 */
/* The hosts file, in which a line has the addresses of one host. */
#ifndef RDSX_TOOLS_PARSE_H
#define RDSX_TOOLS_PARSE_H

#include "lib/netlink/hosts.h"

/* @cause is printable ASCII, whatever the file holds. */
typedef void mistake_reporter(unsigned int line, const char *cause, void *context);

size_t hosts_parse(struct hosts *hosts, const char *text, size_t len, mistake_reporter *report,
		   void *context);

#endif
