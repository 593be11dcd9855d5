/* SPDX-License-Identifier: GPL-2.0 */
/* Command-line values. A bad one ends the program with a message that names it. */
#ifndef RDSX_TOOLS_ARGS_H
#define RDSX_TOOLS_ARGS_H

#include <getopt.h>

#include "util.h"

int arg_next(int argc, char **argv, const char *shorts, const struct option *longs);
u64 arg_uint(const char *flag, const char *text, u64 min, u64 max);
u64 arg_size(const char *flag, const char *text, u64 min, u64 max);
size_t arg_choice(const char *flag, const char *text, const char * const *names, size_t count);
u64 arg_time(const char *flag, const char *text, bool may_be_zero);

#endif
