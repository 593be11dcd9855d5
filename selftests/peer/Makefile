# SPDX-License-Identifier: GPL-2.0
include ../kselftest.mk

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
PROGRAMS := bad-peer key-peer witness

all: $(PROGRAMS)

bad-peer key-peer: case.c ask.c qp.c handshake.c send.c receive.c stream.c join.c sealed.c cipher.c
bad-peer key-peer: LDLIBS += -lrdmacm -libverbs -l:libsodium.a
bad-peer: main.c good.c malformed.c refused.c greedy.c transfer.c
key-peer: $(wildcard key/*.[ch])
witness: witness.c witness-conns.c witness-regions.c
witness: LDLIBS += -lmnl

$(PROGRAMS): pattern.c $(wildcard *.h) ../../include/uapi/linux/rdsx_netlink.h Makefile
	$(CC) -D_GNU_SOURCE -I../../include/uapi $(KSELFTEST_CFLAGS) $(WARNINGS) $(CPPFLAGS) \
		$(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(LDLIBS)

clean:
	$(RM) $(PROGRAMS)

.PHONY: all clean
