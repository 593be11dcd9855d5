# SPDX-License-Identifier: GPL-2.0
OUTPUT ?= ../../build/selftests/socket
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror

# Cases run in the order of these files.
RDMA_CASES := region transfer status atomic access
CASES := address send close receive poll buffer congestion cancel option tos \
	 info loopback payload stamp zerocopy peer namespace tcp $(RDMA_CASES)
SUPPORT := harness expect config endpoint traffic lists message remote
OBJECTS := $(patsubst %,$(OUTPUT)/%.o,$(SUPPORT) $(CASES))

all: $(OUTPUT)/socket-test

ifeq ($(BITS)$(shell uname -m),x86_64)
all: 32-bit
endif

# The kernel's headers serve both word sizes, but Debian keeps them with the 64-bit ones.
32-bit:
	$(MAKE) BITS=32 OUTPUT=$(OUTPUT)/32 CC='$(CC) -m32 -idirafter /usr/include/x86_64-linux-gnu'

$(OUTPUT)/socket-test: $(OBJECTS)
	$(CC) $(LDFLAGS) -o $@ $^

$(RDMA_CASES:%=$(OUTPUT)/%.o): override CPPFLAGS += -DFABRICS=RDMA_ONLY
$(OUTPUT)/tcp.o: override CPPFLAGS += -DFABRICS=TCP_ONLY

$(OUTPUT)/%.o: %.c $(wildcard *.h) Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -DGROUP='"$*"' -I../../include/uapi $(WARNINGS) $(CPPFLAGS) $(CFLAGS) \
		-c -o $@ $<

clean:
	$(RM) -r $(OBJECTS) $(OUTPUT)/socket-test $(OUTPUT)/32

.PHONY: all 32-bit clean
