# SPDX-License-Identifier: GPL-2.0
OUTPUT ?= ../../build/selftests/transfers
CFLAGS ?= -O2 -g
SOURCES := $(wildcard *.c ../../tools/lib/*.c) \
	   $(addprefix ../drive/,command.c control.c payload.c support.c)
HEADERS := $(wildcard *.h ../../tools/lib/*.h) ../drive/drive.h

all: $(OUTPUT)/rdsx-transfers

$(OUTPUT)/rdsx-transfers: $(SOURCES) $(HEADERS) Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Wall -Wextra -Werror -I../../tools -I../../include/uapi \
		$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(SOURCES) -lm

clean:
	$(RM) $(OUTPUT)/rdsx-transfers

.PHONY: all clean
