# SPDX-License-Identifier: GPL-2.0
OUTPUT ?= ../../build/selftests/alphabet
CFLAGS ?= -O2 -g

all: $(OUTPUT)/reader

$(OUTPUT)/reader: reader.c Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Wall -Wextra -Werror $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

clean:
	$(RM) $(OUTPUT)/reader

.PHONY: all clean
