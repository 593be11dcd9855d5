/* SPDX-License-Identifier: GPL-2.0 */
/* Untrusted names, such as those of processes and devices, made safe for each kind of output. */
#ifndef RDSX_TOOLS_ESCAPE_H
#define RDSX_TOOLS_ESCAPE_H

#include "util.h"

#define ESCAPE_NAME_MAX		64	/* a longer name is cut */
#define UNICODE_REPLACEMENT	0xfffd

struct escaped {
	char text[4 * ESCAPE_NAME_MAX + sizeof("$''")];
};

/* Valid until the end of the calling statement. */
#define for_terminal(name)	(escape_terminal(name).text)
#define for_shell(name)		(escape_shell(name).text)
#define for_label(name)		(escape_label(name).text)

struct escaped escape_terminal(const char *name);
struct escaped escape_shell(const char *name);
struct escaped escape_label(const char *name);
u32 utf8_next(const char **text);

#endif
