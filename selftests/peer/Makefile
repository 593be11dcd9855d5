# SPDX-License-Identifier: GPL-2.0
include ../kselftest.mk

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
PROGRAMS := bad-peer witness

all: $(PROGRAMS)

bad-peer: main.c ask.c qp.c handshake.c send.c receive.c good.c malformed.c refused.c greedy.c \
	  stream.c join.c transfer.c
bad-peer: LDLIBS += -lrdmacm -libverbs
witness: witness.c

$(PROGRAMS): pattern.c peer.h protocol.h witness.h Makefile
	$(CC) -D_GNU_SOURCE $(KSELFTEST_CFLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-o $@ $(filter %.c,$^) $(LDLIBS)

clean:
	$(RM) $(PROGRAMS)

.PHONY: all clean
