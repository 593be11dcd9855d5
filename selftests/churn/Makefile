# SPDX-License-Identifier: GPL-2.0
OUTPUT ?= ../../build/selftests/churn
CFLAGS ?= -O2 -g
SOURCES := $(wildcard *.c ../../tools/lib/*.c)

all: $(OUTPUT)/rdsx-churn

$(OUTPUT)/rdsx-churn: $(SOURCES) $(wildcard *.h ../../tools/lib/*.h) Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Wall -Wextra -Werror -I../../tools -I../../include/uapi \
		$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(SOURCES) -lm

clean:
	$(RM) $(OUTPUT)/rdsx-churn

.PHONY: all clean
