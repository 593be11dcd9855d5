# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The commands of the administrator's guide, whose blocks open with "```sh NAME", and of the README.

# guide_block NAME: prints its commands. Fails if it has none.
guide_block() {
	awk -v name="$1" '
		$1 ~ /^```/ { inside = $1 == "```sh" && $2 == name; next }
		inside { print; found = 1 }
		END { exit !found }' "${RDSX_TOP:-$TOP}/Documentation/admin-guide.md" && return
	echo "the guide has no block named '$1'" >&2
	return 1
}

# The names of all blocks; "unnamed" for one that has none.
guide_names() {
	awk '$1 == "```sh" { print NF == 2 ? $2 : "unnamed" }' "$TOP/Documentation/admin-guide.md"
}

# readme_block HEADING: prints the first block of commands in that section. Fails if it has none.
readme_block() {
	awk -v heading="## $1" '
		/^## / { section = $0 }
		section != heading { next }
		/^```/ { if (inside) exit; inside = $1 == "```sh"; next }
		inside { print; found = 1 }
		END { exit !found }' "${RDSX_TOP:-$TOP}/README.md" && return
	echo "the README has no commands under '$1'" >&2
	return 1
}

# "Use it" needs a running kernel from its first modprobe on, so a chroot and a guest each take a part.
readme_installing() { readme_block 'Use it' | sed '/modprobe/,$d' | grep .; }
readme_loading() { readme_block 'Use it' | sed -n '/modprobe/,$p' | grep .; }

# Put before a script, inside a root: runs it as the guide's reader would.
# The PATH is that of Debian's users, without sbin. The umask is the strictest, since sudo passes it on.
# shellcheck disable=SC2034
AS_ADMIN=(/usr/bin/setpriv --reuid admin --regid admin --init-groups /usr/bin/env -C /home/admin/rdsx
	HOME=/home/admin PATH=/usr/local/bin:/usr/bin:/bin BASH_ENV=/home/admin/.umask bash -e -o pipefail -c)
