# SPDX-License-Identifier: GPL-2.0
OUTPUT ?= ../../build/selftests/bind
CFLAGS ?= -O2 -g

$(OUTPUT)/rdsx-bind: bind.c Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Wall -Wextra -Werror $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

clean:
	$(RM) $(OUTPUT)/rdsx-bind

.PHONY: clean
