# SPDX-License-Identifier: GPL-2.0
OUTPUT ?= ../../build/selftests/socket
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror

# Cases run in the order of these files.
CASES := address send close receive poll buffer congestion cancel option tos \
	 info loopback payload
SUPPORT := harness expect config endpoint traffic lists
OBJECTS := $(patsubst %,$(OUTPUT)/%.o,$(SUPPORT) $(CASES))

all: $(OUTPUT)/socket-test

$(OUTPUT)/socket-test: $(OBJECTS)
	$(CC) $(LDFLAGS) -o $@ $^

$(OUTPUT)/%.o: %.c harness.h support.h Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -DGROUP='"$*"' $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

clean:
	$(RM) $(OBJECTS) $(OUTPUT)/socket-test

.PHONY: all clean
