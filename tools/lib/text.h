/* SPDX-License-Identifier: GPL-2.0 */
/* Text files that people edit. */
#ifndef RDSX_TOOLS_TEXT_H
#define RDSX_TOOLS_TEXT_H

#include "util.h"

#define UTF8_BOM	"\xef\xbb\xbf"

bool is_utf16(const char *text, size_t len);
__printf(3, 4) void tell(const char *file, unsigned int line, const char *fmt, ...);

#endif
