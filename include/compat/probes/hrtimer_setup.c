// SPDX-License-Identifier: GPL-2.0
#include <linux/hrtimer.h>

#ifdef NEW
void *probe = hrtimer_setup;
#else
enum { hrtimer_setup };
#endif
