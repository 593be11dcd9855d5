/* SPDX-License-Identifier: GPL-2.0 */
/* Fault injection hooks. They do nothing unless the module is built with RDSX_TEST=1. */
#ifndef _RDSX_TCP_HOOKS_H
#define _RDSX_TCP_HOOKS_H

#include "tcp.h"

#ifdef RDSX_TEST
bool rdsx_tcp_hook_hold_frame(struct rdsx_tcp_link *tl, const struct rdsx_dgram_hdr *hdr);
void rdsx_tcp_hook_reset(struct rdsx_tcp_link *tl);
void rdsx_tcp_hook_corrupt(u8 *data, u32 len);
#else
static inline bool rdsx_tcp_hook_hold_frame(struct rdsx_tcp_link *tl,
					    const struct rdsx_dgram_hdr *hdr) { return false; }
static inline void rdsx_tcp_hook_reset(struct rdsx_tcp_link *tl) { }
static inline void rdsx_tcp_hook_corrupt(u8 *data, u32 len) { }
#endif

#endif
