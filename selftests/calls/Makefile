# SPDX-License-Identifier: GPL-2.0
OUTPUT ?= ../../build/selftests/calls
CFLAGS ?= -O2 -g
SOURCES := $(wildcard *.c ../../tools/lib/*.c)

all: $(OUTPUT)/rdsx-calls

$(OUTPUT)/rdsx-calls: $(SOURCES) $(wildcard *.h ../../tools/lib/*.h) Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Wall -Wextra -Werror -pthread -I../../tools -I../../include/uapi \
		$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(SOURCES) -lm

clean:
	$(RM) $(OUTPUT)/rdsx-calls

.PHONY: all clean
