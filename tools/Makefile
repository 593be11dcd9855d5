# SPDX-License-Identifier: GPL-2.0

TOOLS	:= ping info stress
OBJDIR	:= ../build/tools

PREFIX	?= /usr/local
CFLAGS	?= -O2 -g
override CFLAGS += -std=gnu11 -Wall -Wextra -Wmissing-prototypes -pthread
override CPPFLAGS += -D_GNU_SOURCE -I.

PROGS	:= $(TOOLS:%=rdsx-%)
EXAMPLES := $(basename $(wildcard examples/*.c))
objects	= $(patsubst %.c,$(OBJDIR)/%.o,$(wildcard $(1)/*.c lib/*.c))

all: $(PROGS) $(EXAMPLES)

$(foreach tool,$(TOOLS),$(eval rdsx-$(tool): $(call objects,$(tool))))

$(PROGS):
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lm

# No CPPFLAGS and no lib/: a copy must compile anywhere.
$(EXAMPLES): %: %.c examples/example.h
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $<

$(OBJDIR)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

install: all
	install -D -t $(DESTDIR)$(PREFIX)/bin $(PROGS)
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man1 $(PROGS:%=man/%.1)
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man7 $(wildcard man/*.7)

clean:
	$(RM) -r $(PROGS) $(EXAMPLES) $(OBJDIR)

-include $(wildcard $(OBJDIR)/*/*.d)

.PHONY: all install clean
