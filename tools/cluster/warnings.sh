# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# An extended regular expression for the first line of a kernel's complaint.
KERNEL_WARNING='BUG:|WARNING:|Oops|UBSAN:|ODEBUG:|kernel BUG at|Kernel panic|general protection fault'
KERNEL_WARNING+='|blocked for more than|detected (expedited )?stall|INFO: trying to register non-static key'
KERNEL_WARNING+='|\[ BUG|unregister_netdevice: waiting for|invoked oom-killer'
