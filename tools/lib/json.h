/* SPDX-License-Identifier: GPL-2.0 */
/*
 * JSON on standard output, one top-level value to a line.
 * A NULL key makes an array element or a top-level value.
 */
#ifndef RDSX_TOOLS_JSON_H
#define RDSX_TOOLS_JSON_H

#include "util.h"

extern bool json_output;	/* --json was given */

void json_begin_object(const char *key);
void json_begin_array(const char *key);
void json_begin_record(const char *type);
void json_end(void);

void json_string(const char *key, const char *value);
void json_uint(const char *key, u64 value);
void json_int(const char *key, long long value);
void json_double(const char *key, double value);
void json_bool(const char *key, bool value);
void json_null(const char *key);

#endif
