/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDSX_TOOLS_KEY_H
#define RDSX_TOOLS_KEY_H

#include "lib/netlink/keys.h"

enum command { CMD_SHOW, CMD_GENERATE, CMD_LOAD, CMD_UNLOAD };

struct options {
	enum command command;
	const char *file;
};

extern struct options opts;

void options_parse(int argc, char **argv);

/* The commands. Each returns the exit status. */
int run_show(void);
int run_generate(void);
int run_load(void);
int run_unload(void);

void secrets_guard(void);
void *secret_alloc(size_t size);
bool others_can_read(int fd);

#endif
