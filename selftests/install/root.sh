# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Debian roots that have a guest's kernel, and commands inside them on the host.

# inside ROOT COMMAND...: as root. The kernel is the host's, so nothing that runs
# here may load or unload a module; and no process or mount outlasts the command.
inside() {
	as_root unshare --mount --pid --fork --kill-child --mount-proc="$1/proc" \
		setpriv --bounding-set -sys_module --inh-caps -sys_module \
		chroot "$1" /usr/bin/env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root \
		DEBIAN_FRONTEND=noninteractive INITRD=No \
		${http_proxy:+"http_proxy=$http_proxy"} "${@:2}" </dev/null
}

# put FILE [MODE]: from standard input.
put() {
	as_root install -D -m "${2:-644}" /dev/stdin "$1"
}

# add_archives ROOT SUITE: debootstrap leaves out those that have the newer kernels.
add_archives() {
	local main

	main=$(awk '$1 == "deb" { print $2; exit }' "$1/etc/apt/sources.list")
	{
		echo "deb $main-security $2-security main"
		[[ $2 == bookworm ]] || echo "deb $main $2-backports main"
	} | put "$1/etc/apt/sources.list.d/kernels.list"
}

# add_kernel ROOT SUITE RELEASE: unsigned, like the cluster's own.
add_kernel() {
	case $2 in
	bookworm) inside "$1" apt-get install "linux-image-$3-unsigned" ;;
	*) inside "$1" apt-get install -t "$2-backports" "linux-binary-unsigned-$3" "linux-modules-$3" ;;
	esac
}

# add_admin ROOT: a user who has sudo, and an apt that asks no questions.
add_admin() {
	put "$1/etc/apt/apt.conf.d/unattended" <<-EOF &&
		APT::Get::Assume-Yes "true";
		APT::Install-Recommends "false";
		Dpkg::Use-Pty "false";
		Dpkg::Options { "--force-unsafe-io"; };
	EOF
		printf '#!/bin/sh\nexit 101\n' | put "$1/usr/sbin/policy-rc.d" 755 &&
		inside "$1" apt-get update &&
		inside "$1" apt-get install sudo &&
		inside "$1" useradd -m -s /bin/bash admin &&
		put "$1/etc/sudoers.d/admin" 440 <<-EOF
			Defaults !fqdn, !use_pty, env_keep += "DEBIAN_FRONTEND http_proxy"
			admin ALL=(ALL) NOPASSWD: ALL
		EOF
}

# furnish ROOT SUITE RELEASE: a host as its administrator finds it.
furnish() {
	add_archives "$1" "$2" && add_admin "$1" && inside "$1" apt-get install systemd iproute2 && add_kernel "$@"
}

# base_root SUITE RELEASE: prints the folder of a furnished root in the cache.
base_root() (
	dir=$CACHE/root-$1-$2

	lock "$dir.lock"
	if [[ ! -e $dir.ready ]]; then
		minimal=$("$CLUSTER/root" "$1") || exit
		say "making a root with Linux $2 in $dir"
		as_root rm -rf --one-file-system "$dir"
		as_root cp -a "$minimal" "$dir" || exit
		furnish "$dir" "$1" "$2" &>"$dir.log" ||
			die "failed; see $dir.log. If Debian has replaced that kernel, delete it from $CACHE"
		touch "$dir.ready"
	fi
	echo "$dir"
)

# new_root BASE ROOT RELEASE: a copy in which uname names the guests' kernel.
new_root() {
	as_root cp -a "$1" "$2" &&
		put "$2/usr/local/bin/uname" 755 <<-EOF &&
			#!/bin/sh
			/usr/bin/uname "\$@" | sed "s/\$(/usr/bin/uname -r)/$3/"
		EOF
		inside "$2" apt-get update
}

# unreadable ROOT: the system's files that only root can read. DKMS copies a clone's modes into /usr/src.
unreadable() {
	inside "$1" find /usr /etc/modprobe.d /etc/modules-load.d -path /usr/src -prune -o ! -perm -o=r -print | sort
}

# contents ROOT: every name in it, but for scratch space, and what depmod knows.
# DKMS makes its signing key on first use, and keeps it for other modules.
contents() {
	inside "$1" find / -xdev -regextype posix-extended \
		-regex '/(home|tmp|run|var/(log|cache|lib/apt|lib/dkms/mok\.(key|pub)))' -prune -o -print |
		sort && cat "$1"/usr/lib/modules/*/modules.{dep,alias,symbols} | sort
}
