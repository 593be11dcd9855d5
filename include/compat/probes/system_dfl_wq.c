// SPDX-License-Identifier: GPL-2.0
#include <linux/workqueue.h>

#ifdef NEW
struct workqueue_struct **probe = &system_dfl_wq;
#else
enum { system_dfl_wq };
#endif
