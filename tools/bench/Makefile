# SPDX-License-Identifier: GPL-2.0
CFLAGS ?= -O2 -g
PROGRAMS := rdsx-load rdsx-delay

all: $(PROGRAMS)

rdsx-load: $(wildcard *.[ch])
rdsx-delay: $(wildcard delay/*.[ch])

$(PROGRAMS): $(wildcard ../lib/*.[ch]) Makefile
	$(CC) -D_GNU_SOURCE -std=gnu11 -Wall -Wextra -Wmissing-prototypes -I.. \
		$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) -lm

clean:
	$(RM) $(PROGRAMS)

.PHONY: all clean
