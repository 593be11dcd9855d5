# SPDX-License-Identifier: GPL-2.0
include ../kselftest.mk

OUTPUT ?= ../../build/selftests/socket
CFLAGS ?= -O1
WARNINGS := -Wall -Wextra -Werror

# Cases run in the order of these files.
RDMA_CASES := region transfer status atomic access
CASES := address send close orphan receive batch readers poll cleared signal buffer congestion \
	 limit cancel option generic device tos info loopback payload stamp zerocopy lent peer \
	 per_peer async uek uek_info namespace udp tcp $(RDMA_CASES)
SUPPORT := main expect config network endpoint traffic lists message remote waiter park \
	   $(basename $(wildcard udp/*.c))
OBJECTS := $(patsubst %,$(OUTPUT)/%.o,$(SUPPORT) $(CASES))

all: $(OUTPUT)/socket-test

ifeq ($(BITS)$(firstword $(subst -, ,$(shell $(CC) -dumpmachine))),x86_64)
all: 32-bit
endif

# The kernel's headers serve both word sizes, but Debian keeps them with the 64-bit ones.
32-bit:
	$(MAKE) BITS=32 OUTPUT=$(OUTPUT)/32 \
		CC='$(CC) -m32 -idirafter /usr/include/x86_64-linux-gnu'

# Each case is a fork, which under emulation costs far less without shared libraries.
$(OUTPUT)/socket-test: $(OBJECTS)
	$(CC) -static -pthread $(LDFLAGS) -o $@ $^

$(RDMA_CASES:%=$(OUTPUT)/%.o): override CPPFLAGS += -DFABRICS=WITH_TRANSFERS
$(OUTPUT)/tcp.o $(OUTPUT)/generic.o: override CPPFLAGS += -DFABRICS=TCP_ONLY

MANUAL := ../../Documentation/udp.md
$(OUTPUT)/udp/manual.o: override CPPFLAGS += -DMANUAL='"$(MANUAL)"'
$(OUTPUT)/udp/manual.o: $(MANUAL)

$(OUTPUT)/%.o: %.c $(wildcard *.h udp/*.h) Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -DGROUP='"$*"' -I../../include/uapi $(KSELFTEST_CFLAGS) \
		$(WARNINGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

clean:
	$(RM) -r $(OBJECTS) $(OUTPUT)/socket-test $(OUTPUT)/32

.PHONY: all 32-bit clean
