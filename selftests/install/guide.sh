# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The commands of the administrator's guide, whose blocks open with "```sh NAME".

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

# Put before a script, inside a root: runs it as the guide's reader would.
# shellcheck disable=SC2034
AS_ADMIN=(/usr/bin/setpriv --reuid admin --regid admin --init-groups /usr/bin/env -C /home/admin/rdsx
	HOME=/home/admin PATH=/usr/local/bin:/usr/bin:/bin bash -e -o pipefail -c)
