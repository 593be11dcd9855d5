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

# usage [STATUS]: prints the comment at the top of the script, and exits.
# shellcheck disable=SC2120
usage() {
	sed -n '3,/^[^#]/s/^# \?//p' "$0" >&$((${1:-2} ? 2 : 1))
	exit "${1:-2}"
}
