/* SPDX-License-Identifier: GPL-2.0 */
/* The key file, in which a line has one key. */
#ifndef RDSX_TOOLS_KEY_PARSE_H
#define RDSX_TOOLS_KEY_PARSE_H

#include <linux/rdsx_netlink.h>

#include "lib/util.h"

struct secrets {
	u8 keys[RDSX_KEYS_MAX][RDSX_KEY_BYTES];
	unsigned int count;
};

const char *secrets_parse(struct secrets *secrets, const char *text, size_t len,
			  unsigned int *line);

#endif
