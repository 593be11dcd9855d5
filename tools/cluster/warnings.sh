# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# An extended regular expression for the first line of a kernel's complaint.
KERNEL_WARNING='BUG:|WARNING:|Oops|UBSAN:|ODEBUG:|kernel BUG at|Kernel panic|general protection fault'
KERNEL_WARNING+='|blocked for more than|detected (expedited )?stall|INFO: trying to register non-static key'
KERNEL_WARNING+='|\[ BUG|unregister_netdevice: waiting for|invoked oom-killer| int3: 0000 '

# stale_breakpoint CONSOLE...: whether the emulator is to blame for every guest that complained.
# QEMU before 8.1 can keep the translation of a breakpoint that the kernel used to patch its
# text. The first complaint is then an int3, yet the code that it shows has no 0xcc there.
stale_breakpoint() {
	local console report blamed=0

	for console; do
		report=$(grep -aE -m 1 -A 20 "$KERNEL_WARNING" "$console") || continue
		[[ ${report%%$'\n'*} == *" int3: 0000 "* ]] || return 1
		[[ $report =~ Code:[\ 0-9a-f]*\ ([0-9a-f]{2})\ \< && ${BASH_REMATCH[1]} != cc ]] || return 1
		blamed=1
	done
	((blamed))
}
