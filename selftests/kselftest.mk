# SPDX-License-Identifier: GPL-2.0
# Finds the kernel's kselftest headers. KERNEL_SOURCE names a kernel's source tree, 6.12 or
# later. The default is the test cluster's, which is fetched only when something is compiled.
ifdef KERNEL_SOURCE
kselftest := $(KERNEL_SOURCE)/tools/testing/selftests
else
find_kselftest := $(dir $(lastword $(MAKEFILE_LIST)))../tools/cluster/kselftest
kselftest = $(eval kselftest := $(shell $(find_kselftest)))$(kselftest)
endif

# They are system headers to us, since they do not pass -Wextra.
KSELFTEST_CFLAGS = $(if $(wildcard $(kselftest)/kselftest_harness.h),-isystem $(kselftest), \
	$(error No kselftest_harness.h in "$(kselftest)": set KERNEL_SOURCE to a kernel's source tree))
