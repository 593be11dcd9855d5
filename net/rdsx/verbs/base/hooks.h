/* SPDX-License-Identifier: GPL-2.0 */
/* Hooks for fault injection. They are empty unless the module is built with RDSX_TEST=1. */
#ifndef _RDSX_HOOKS_H
#define _RDSX_HOOKS_H

#include "base.h"

#ifdef RDSX_TEST
void rdsx_verbs_hooks_init(void (*recv_resume)(struct rdsx_verbs_link *vl));
bool rdsx_verbs_hook_hold_frames(struct rdsx_verbs_link *vl);
void rdsx_verbs_hook_after_grab(struct rdsx_verbs_link *vl);
bool rdsx_verbs_hook_reset(struct rdsx_verbs_link *vl);
void rdsx_verbs_hook_corrupt(u8 *data, u32 len);
bool rdsx_verbs_hook_fail_handshake(struct rdsx_verbs_link *vl);
void rdsx_verbs_hook_lookups(unsigned int running);
u32 rdsx_verbs_hook_driver_id(const struct ib_device *ib_dev);
#else
static inline void rdsx_verbs_hooks_init(void (*recv_resume)(struct rdsx_verbs_link *vl)) { }
static inline bool rdsx_verbs_hook_hold_frames(struct rdsx_verbs_link *vl) { return false; }
static inline void rdsx_verbs_hook_after_grab(struct rdsx_verbs_link *vl) { }
static inline bool rdsx_verbs_hook_reset(struct rdsx_verbs_link *vl) { return false; }
static inline void rdsx_verbs_hook_corrupt(u8 *data, u32 len) { }
static inline bool rdsx_verbs_hook_fail_handshake(struct rdsx_verbs_link *vl) { return false; }
static inline void rdsx_verbs_hook_lookups(unsigned int running) { }
static inline u32 rdsx_verbs_hook_driver_id(const struct ib_device *ib_dev) { return 0; }
#endif

#endif
