/* SPDX-License-Identifier: GPL-2.0 */
/* The compiler finds this file only if the kernel has none of its name, as before Linux 6.12. */
#include <asm/unaligned.h>
