# SPDX-License-Identifier: GPL-2.0
# The host-side tests. They compile the modules' own files, against the headers in include/.
#
#   make                  builds them
#   make list             names the programs, which print TAP
#   make deep             larger models and searches
#   make fuzz SECONDS=60  fuzzes each parser for that long
include ../kselftest.mk

TOP := ../..
OUT := $(TOP)/build/selftests/unit
SECONDS := 60

CC := clang
CFLAGS := -O1 -g -Wall -Wextra -Werror -Wno-sign-compare -Wno-missing-field-initializers \
	  -fno-strict-aliasing -Iinclude -I$(TOP)/include -I$(TOP)/net/rdsx/verbs/base
# Not PIE, which this ASan cannot always place where the kernel randomises widely.
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -no-pie
HEADERS := Makefile $(wildcard *.h include/*/*.h) $(TOP)/net/rdsx/verbs/base/handshake.h \
	   $(TOP)/include/net/rdsx/credit.h $(TOP)/include/net/rdsx/wire.h

WIRE := $(TOP)/net/rdsx/core/base/wire.c
HANDSHAKE := $(TOP)/net/rdsx/verbs/base/handshake.c
STREAM := $(TOP)/net/rdsx/tcp/header.c $(TOP)/net/rdsx/tcp/header.h
NOISE := hmac.c $(addprefix $(TOP)/,net/rdsx/core/key/noise.c net/rdsx/core/key/noise.h \
	 include/net/rdsx/noise.h)
RECORD := records.c $(NOISE) $(TOP)/net/rdsx/tcp/record.c $(TOP)/net/rdsx/tcp/record.h
CREDIT := $(TOP)/net/rdsx/verbs/base/credit.c
HOSTS := $(addprefix $(TOP)/tools/,path/parse.c path/parse.h lib/netlink/hosts.h lib/addr.c \
	 lib/escape.c lib/json.c lib/text.c lib/util.c)
KEY_FILE := $(addprefix $(TOP)/tools/,key/parse.c key/parse.h lib/escape.c lib/text.c)

UNITS := $(addprefix $(OUT)/,wire handshake stream credit escape hosts key-file noise record)
SIMS := $(OUT)/credit-exhaustive $(OUT)/credit-random
FUZZERS := $(addprefix $(OUT)/fuzz/,header extensions bundle fragments handshake stream join hosts \
	   key-file confirmation key-req noise record)

all: $(UNITS) $(SIMS) $(FUZZERS)

list:
	@echo $(UNITS) $(SIMS) model/credit-model ordering/litmus fuzz/fuzz-parsers consoles \
		layers usage

deep: $(SIMS)
	model/credit-model deep
	$(OUT)/credit-exhaustive deep
	$(OUT)/credit-random $$(date +%s) 1000

fuzz: $(FUZZERS)
	fuzz/fuzz-parsers $(SECONDS)

# TEST() leaves a parameter unused.
$(UNITS): CFLAGS += -Wno-unused-parameter
$(OUT)/wire: bytes.c $(WIRE)
$(OUT)/handshake: bytes.c $(WIRE) $(HANDSHAKE)
$(OUT)/stream: bytes.c $(WIRE) $(STREAM)
$(OUT)/credit: $(CREDIT)
$(OUT)/noise: CFLAGS += -DNOISE_VECTORS='"$(abspath $(TOP)/tools/cluster/noise-vectors)"'
$(OUT)/noise: bytes.c vectors.c
$(OUT)/noise $(OUT)/fuzz/noise: $(NOISE)
$(OUT)/record $(OUT)/fuzz/record: $(RECORD)
$(addprefix $(OUT)/,noise record fuzz/noise fuzz/record): LDLIBS := -lsodium
$(OUT)/escape: CFLAGS += -I$(TOP)/tools
$(OUT)/escape: $(addprefix $(TOP)/tools/lib/,escape.c escape.h json.c json.h)
$(addprefix $(OUT)/,hosts fuzz/hosts key-file fuzz/key-file): CFLAGS := -D_GNU_SOURCE \
	-I$(TOP)/tools -I$(TOP)/include/uapi $(filter-out -I%,$(CFLAGS)) -Wno-unused-parameter
$(OUT)/hosts $(OUT)/fuzz/hosts: $(HOSTS)
$(OUT)/key-file $(OUT)/fuzz/key-file: $(KEY_FILE)
$(UNITS): $(OUT)/%: %.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(KSELFTEST_CFLAGS) $(CFLAGS) $(SANITIZE) -o $@ $(filter %.c,$^) $(LDLIBS)

$(OUT)/credit-exhaustive: SIM_FLAGS := -DSIM_WINDOW_MAX=6 -O2
$(OUT)/credit-random: SIM_FLAGS := -DSIM_WINDOW_MAX=1024 $(SANITIZE)
$(SIMS): $(OUT)/credit-%: sim/%.c $(addprefix sim/,check.c poster.c receiver.c replay.c world.c) \
		$(CREDIT) $(HEADERS) $(wildcard sim/*.h)
	@mkdir -p $(@D)
	$(CC) $(KSELFTEST_CFLAGS) $(CFLAGS) $(SIM_FLAGS) -include sim/sim.h -o $@ $(filter %.c,$^)

$(filter-out %/handshake %/hosts %/key-file %/noise %/record,$(FUZZERS)): $(WIRE)
$(OUT)/fuzz/handshake $(OUT)/fuzz/join $(OUT)/fuzz/key-req: $(HANDSHAKE)
$(OUT)/fuzz/stream: $(STREAM)
$(FUZZERS): $(OUT)/fuzz/%: fuzz/%.c fuzz/fuzz.h $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer -o $@ $(filter %.c,$^) $(LDLIBS)

clean:
	$(RM) -r $(OUT)

.PHONY: all list deep fuzz clean
