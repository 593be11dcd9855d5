// SPDX-License-Identifier: GPL-2.0
/* Detecting recvmmsg() by its system call number, since no flag tells a protocol of it. */
#include <asm/syscall.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>

#include "af.h"

/* A 64-bit kernel's headers lack the system call numbers of 32-bit programs. */
#define RDSX_NR32_RECVMMSG_TIME64	417
#define RDSX_NR_ARM_RECVMMSG		365
#define RDSX_NR_I386_RECVMMSG		337
#define RDSX_NR_I386_SOCKETCALL		102

static bool rdsx_in_recvmmsg32(struct pt_regs *regs, long nr)
{
	unsigned long args[6];

	if (IS_ENABLED(CONFIG_X86) && nr == RDSX_NR_I386_SOCKETCALL) {
		syscall_get_arguments(current, regs, args);
		return args[0] == SYS_RECVMMSG;
	}
	return nr == RDSX_NR32_RECVMMSG_TIME64 ||
	       (IS_ENABLED(CONFIG_X86) && nr == RDSX_NR_I386_RECVMMSG) ||
	       (IS_ENABLED(CONFIG_ARM64) && nr == RDSX_NR_ARM_RECVMMSG);
}

bool rdsx_in_recvmmsg(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	long nr = syscall_get_nr(current, regs);

	if ((in_compat_syscall() || !IS_ENABLED(CONFIG_64BIT)) && rdsx_in_recvmmsg32(regs, nr))
		return true;
#ifdef __NR_recvmmsg
	return !in_compat_syscall() && nr == __NR_recvmmsg;
#else
	return false;
#endif
}
