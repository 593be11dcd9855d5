# SPDX-License-Identifier: GPL-2.0
# The host-side tests. They compile the modules' own files, against the headers in include/.
#
#   make                  builds them
#   make list             names the programs, which print TAP
#   make deep             larger models and searches
#   make fuzz SECONDS=60  fuzzes each parser for that long
TOP := ../..
OUT := $(TOP)/build/selftests/unit
SECONDS := 60

CC := clang
CFLAGS := -O1 -g -Wall -Wextra -Werror -Wno-sign-compare -Wno-missing-field-initializers \
	  -fno-strict-aliasing -Iinclude -I$(TOP)/include -I$(TOP)/net/verbs
# Not PIE, which this ASan cannot always place where the kernel randomises widely.
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -no-pie
HEADERS := Makefile $(wildcard *.h include/*/*.h) $(TOP)/net/verbs/handshake.h \
	   $(TOP)/include/net/rdsx/credit.h $(TOP)/include/net/rdsx/wire.h

WIRE := $(TOP)/net/core/wire.c
HANDSHAKE := $(TOP)/net/verbs/handshake.c
CREDIT := $(TOP)/net/verbs/credit.c

verifiers = $(addprefix $(OUT)/model/,$(shell awk '$$2 == "$1" { print $$1 }' model/variants))

UNITS := $(addprefix $(OUT)/,wire handshake credit escape)
SIMS := $(OUT)/credit-exhaustive $(OUT)/credit-random
FUZZERS := $(addprefix $(OUT)/fuzz/,header extensions bundle fragments handshake stream)

all: $(UNITS) $(SIMS) $(FUZZERS) $(call verifiers,brief)

list:
	@echo $(UNITS) $(SIMS) model/credit-model fuzz/fuzz-parsers consoles

deep: $(SIMS) $(call verifiers,deep)
	model/credit-model deep
	$(OUT)/credit-exhaustive deep
	$(OUT)/credit-random $$(date +%s) 1000

fuzz: $(FUZZERS)
	fuzz/fuzz-parsers $(SECONDS)

$(OUT)/wire: bytes.c $(WIRE)
$(OUT)/handshake: bytes.c $(HANDSHAKE)
$(OUT)/credit: $(CREDIT)
$(OUT)/escape: CFLAGS += -D_GNU_SOURCE -I$(TOP)/tools
$(OUT)/escape: $(addprefix $(TOP)/tools/lib/,escape.c escape.h json.c json.h)
$(UNITS): $(OUT)/%: %.c tap.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) -o $@ $(filter %.c,$^)

$(OUT)/credit-exhaustive: SIM_FLAGS := -DSIM_WINDOW_MAX=6 -O2
$(OUT)/credit-random: SIM_FLAGS := -DSIM_WINDOW_MAX=1024 $(SANITIZE)
$(SIMS): $(OUT)/credit-%: sim/%.c $(addprefix sim/,check.c poster.c receiver.c replay.c world.c) \
		tap.c $(CREDIT) $(HEADERS) $(wildcard sim/*.h)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SIM_FLAGS) -include sim/sim.h -o $@ $(filter %.c,$^)

$(OUT)/model/%: model/compile model/variants $(wildcard model/*.pml)
	@mkdir -p $(@D)
	model/compile $* $@

$(filter-out %/handshake,$(FUZZERS)): $(WIRE)
$(OUT)/fuzz/handshake: $(HANDSHAKE)
$(OUT)/fuzz/stream: $(TOP)/net/tcp/header.c $(TOP)/net/tcp/header.h
$(FUZZERS): $(OUT)/fuzz/%: fuzz/%.c fuzz/fuzz.h $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer -o $@ $(filter %.c,$^)

clean:
	$(RM) -r $(OUT)

.PHONY: all list deep fuzz clean
