# SPDX-License-Identifier: GPL-2.0
include ../kselftest.mk

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
SOURCES := main.c round.c pick.c lifetime.c transfer.c control.c remote.c

all: random-calls

random-calls: $(SOURCES) random.h Makefile
	$(CC) -D_GNU_SOURCE -pthread -I../../include/uapi $(KSELFTEST_CFLAGS) $(WARNINGS) \
		$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(SOURCES)

clean:
	$(RM) random-calls

.PHONY: all clean
