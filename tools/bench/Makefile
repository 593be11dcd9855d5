# SPDX-License-Identifier: GPL-2.0
CFLAGS ?= -O2 -g
SOURCES := $(wildcard *.c ../lib/*.c)

rdsx-load: $(SOURCES) $(wildcard *.h ../lib/*.h) Makefile
	$(CC) -D_GNU_SOURCE -std=gnu11 -Wall -Wextra -Wmissing-prototypes -I.. \
		$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(SOURCES) -lm

clean:
	$(RM) rdsx-load

.PHONY: clean
