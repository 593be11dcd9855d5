# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Which release is pinned, and where selftests/release/build leaves it.

RELEASE_COMMIT=92ffb983ae60aa365cbb9dfdf8413a90501fe55b
RELEASE=${RELEASE_COMMIT::7}
RELEASE_DIR=${TOP:-$RDSX_TOP}/build/release
