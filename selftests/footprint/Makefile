# SPDX-License-Identifier: GPL-2.0
include ../kselftest.mk

OUTPUT ?= ../../build/selftests/footprint
CFLAGS ?= -O2 -g

$(OUTPUT)/rdsx-footprint: footprint.c Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Wall -Wextra -Werror $(KSELFTEST_CFLAGS) $(CPPFLAGS) $(CFLAGS) \
		$(LDFLAGS) -o $@ $<

clean:
	$(RM) $(OUTPUT)/rdsx-footprint

.PHONY: clean
