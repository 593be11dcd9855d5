# SPDX-License-Identifier: GPL-2.0

OBJDIR	:= ../../build/bench/objects
SOURCES	:= $(wildcard *.c) $(addprefix lib/,addr.c args.c escape.c json.c list.c rds.c util.c)
OBJECTS	:= $(SOURCES:%.c=$(OBJDIR)/%.o)

CFLAGS	?= -O2 -g
override CFLAGS += -std=gnu11 -Wall -Wextra -Wmissing-prototypes
override CPPFLAGS += -D_GNU_SOURCE -I..

vpath lib/%.c ..

rdsx-load: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lm

$(OBJDIR)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	$(RM) -r rdsx-load $(OBJDIR)

-include $(OBJECTS:.o=.d)

.PHONY: clean
