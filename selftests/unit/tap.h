/* SPDX-License-Identifier: GPL-2.0 */
/* TAP output. A result fails if any EXPECT() since the one before did. */
#ifndef TAP_H
#define TAP_H

#include <linux/types.h>

#define EXPECT(condition)	tap_expect(condition, #condition, __FILE__, __LINE__)
#define RUN(test)		tap_run(test, #test)

void tap_expect(bool holds, const char *text, const char *file, int line);
void tap_result(const char *format, ...) __attribute__((format(printf, 1, 2)));
void tap_run(void (*test)(void), const char *name);
int tap_finish(void);

#endif
