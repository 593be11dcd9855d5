// SPDX-License-Identifier: GPL-2.0
#include <linux/sockptr.h>

#ifdef NEW
int (*probe)(void *, size_t, sockptr_t, unsigned int) = copy_safe_from_sockptr;
#else
enum { copy_safe_from_sockptr };
#endif
