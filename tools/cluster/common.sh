# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the host-side scripts share.

CLUSTER=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
TOP=$(realpath "$CLUSTER/../..")
CACHE=$(realpath -m "${RDSX_CACHE:-$HOME/.cache/rdsx}")

# Debian keeps depmod and modprobe off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

# A make that started us must not pass its variables on to a kernel build.
unset MAKEFLAGS MFLAGS MAKELEVEL

ARM64_PREFIX=aarch64-linux-gnu-
ARM64_CC=${ARM64_PREFIX}gcc-12
ARM64_KBUILD=(ARCH=arm64 "CROSS_COMPILE=$ARM64_PREFIX" "CC=$ARM64_CC")

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 2
}

host_suite() {
	sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "there is no sudo here; as root, run: $*"
	fi
}

# lock FILE: holds FILE's lock until the calling shell or subshell exits.
lock() {
	local fd

	mkdir -p "${1%/*}"
	exec {fd}>>"$1"
	flock -w 2 "$fd" && return
	say "waiting for another process that holds $1"
	flock "$fd"
}

# is_arm64 KERNEL-FOLDER: whether that kernel's guests are not of the host's architecture.
is_arm64() {
	grep -qsx arm64 "$1/arch"
}

# link_sources DIR: keeps links there to the checkout's files that standard input names.
link_sources() {
	local file

	mkdir -p "$1"
	find "$1" -xtype l -delete
	while read -r file; do
		[[ $1/$file -ef $TOP/$file ]] && continue
		[[ -d $1/${file%/*} || $file != */* ]] || mkdir -p "$1/${file%/*}"
		ln -sf "$TOP/$file" "$1/$file"
	done
}

# build_agent COMPILER PROGRAM
build_agent() (
	lock "$2.lock"
	[[ $2 -nt $CLUSTER/agent.c ]] && return
	"$1" -O2 -Wall -Wextra -static -o "$2.new" "$CLUSTER/agent.c"
	mv "$2.new" "$2"
)

# usage [STATUS]: prints the comment at the top of the script, and exits.
# shellcheck disable=SC2120
usage() {
	sed -n '3,/^[^#]/s/^# \?//p' "$0" >&$((${1:-2} ? 2 : 1))
	exit "${1:-2}"
}
