#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Today's build has all that selftests/release/offered lists. It may have more.
# cpus: 1
# kernels: 6.12 7.3 debug
# shellcheck source=selftests/release/observe.sh
. "$(dirname "$0")/../release/observe.sh"

loss_is_named() {
	local said

	sed -i '/^counter conn_reset$/d' /run/observed && ! said=$(nothing_gone counter) &&
		[[ $said == "gone: counter conn_reset" ]]
}

check "the modules and tools run" \
	observe "$RDSX_RUN/modules" "$RDSX_TOP/build/selftests/release/described" || finish
mapfile -t kinds < <(awk '/^[a-z]/ && !seen[$1]++ { print $1 }' "$OFFERED")
for kind in "${kinds[@]}"; do
	check "the release's items of the kind '$kind' are all there" nothing_gone "$kind"
done
check "an item that is missing is named" loss_is_named
finish
