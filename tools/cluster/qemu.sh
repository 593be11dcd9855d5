# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# How the guests' machines are built.

# An emulated guest reads the host's TSC. If it measures the rate itself on a busy
# host, it can be wrong by a factor of 30, and then sees its CPUs stall.
tsc_argument() {
	awk '$1 == "bogomips" { printf "tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo
}

# qemu ACCEL KERNEL-FOLDER INITRD CONSOLE-FILE KERNEL-ARGUMENTS [OPTION...]
# Replaces the calling subshell with a guest that cannot outlive its parent.
# With addresses that vary, the emulator would translate libc anew for each program.
qemu() {
	local cpu=qemu64,+cx16,+popcnt,+ssse3,+sse4.1,+sse4.2${RDSX_CPU_FEATURES:+,$RDSX_CPU_FEATURES}
	local machine=(qemu-system-x86_64 -M q35) console=ttyS0
	local always="loglevel=5 panic=-1 mitigations=off no_timer_check"
	# These make booting, starting a program and unloading a module quicker.
	local quick="rcupdate.rcu_expedited=1 init_on_alloc=0 cryptomgr.notests=1 audit=0 lsm=apparmor"

	if is_arm64 "$2"; then
		# The newer CPUs authenticate pointers, which is slow to emulate.
		machine=(qemu-system-aarch64 -M virt) cpu=cortex-a72 console=ttyAMA0
		always+=" $quick"
	elif [[ $1 != tcg ]]; then
		cpu=host
	elif [[ " $* " != *" -icount "* ]]; then
		# QEMU 7.2 can corrupt the flags when an interrupt follows cmpxchg16b, and the
		# guest dies of a double fault. Counts of instructions are truer with it.
		cpu=${cpu/+cx16/-cx16}
		always+=" $(tsc_argument) $quick"
	fi
	exec setpriv --pdeathsig KILL "${machine[@]}" -accel "$1" -cpu "$cpu" \
		-nodefaults -no-user-config -display none -no-reboot \
		-kernel "$2/vmlinuz" -initrd "$3" -serial "file:$4" \
		-append "console=$console $always norandmaps kunit.enable=1 $5" "${@:6}"
}

# kvm_works KERNEL-FOLDER INITRD
# Inside some virtual machines /dev/kvm opens but its guests hang or crawl, so
# boot one. The answer holds until the host reboots.
kvm_works() {
	local memo console

	[[ -r /dev/kvm && -w /dev/kvm ]] || return 1
	memo=$CACHE/kvm-$(</proc/sys/kernel/random/boot_id)
	if [[ ! -s $memo ]]; then
		say "trying whether KVM works"
		console=$(mktemp)
		(qemu kvm "$1" "$2" "$console" PROBE=1 -smp 2 -m 1024) &>/dev/null &
		timeout 10 tail -s 0.1 --pid=$! -f /dev/null || kill -KILL $!
		wait $! 2>/dev/null || true
		grep -c 'probe passed' "$console" >"$memo" || say "it does not; using emulation"
		rm "$console"
	fi
	[[ $(<"$memo") == 1 ]]
}

# accelerator KERNEL-FOLDER INITRD: prints kvm or tcg.
accelerator() {
	case ${RDSX_ACCEL:-auto} in
	tcg | kvm) echo "$RDSX_ACCEL" ;;
	auto) if kvm_works "$@"; then echo kvm; else echo tcg; fi ;;
	*) die "RDSX_ACCEL is '$RDSX_ACCEL'; choose tcg, kvm or auto" ;;
	esac
}

# network_options NODE NODES NETWORKS-OF-A-FABRIC: prints options, one a line.
# Node 1 holds a hub for each network. The others plug into it through unix
# sockets in the current directory.
network_options() {
	local net n plug

	(($2 > 1)) || return 0
	for ((net = 0; net <= 3 * $3; net++)); do
		plug=addr.type=unix,addr.path=plug$net
		if (($1 == 1)); then
			printf '%s\n' -netdev "hubport,id=net$net,hubid=$net"
			for ((n = 2; n <= $2; n++)); do
				printf '%s\n' -netdev "stream,id=plug$net.$n,server=on,$plug.$n" \
					-netdev "hubport,id=port$net.$n,hubid=$net,netdev=plug$net.$n"
			done
		else
			printf '%s\n' -netdev "stream,id=net$net,server=off,$plug.$1"
		fi
		printf '%s\n' -device "virtio-net-pci,id=nic$net,netdev=net$net,mac=52:54:00:00:0$net:0$1,romfile="
	done
}
