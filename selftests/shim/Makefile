# SPDX-License-Identifier: GPL-2.0
OUTPUT ?= ../../build/selftests/shim
CFLAGS ?= -O2 -g

all: $(OUTPUT)/faults.so

$(OUTPUT)/faults.so: faults.c Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Wall -Wextra -Werror $(CPPFLAGS) $(CFLAGS) -fPIC -shared \
		$(LDFLAGS) -o $@ $<

clean:
	$(RM) $(OUTPUT)/faults.so

.PHONY: all clean
