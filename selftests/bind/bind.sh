# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# binds RESULT ARGUMENT...: rdsx-bind gives this transport or error for every address.
binds() {
	local results result

	results=$("$RDSX_TOP/build/selftests/bind/rdsx-bind" "${@:2}") && echo "$results" || return
	[[ $results ]] || return
	for result in $results; do
		[[ $result == "$1" ]] || return
	done
}
