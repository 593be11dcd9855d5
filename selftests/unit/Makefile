# SPDX-License-Identifier: GPL-2.0
# The host-side tests. They compile the modules' own files, against the headers in include/.
TOP := ../..
OUT := $(TOP)/build/selftests/unit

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

UNITS := $(addprefix $(OUT)/,wire handshake credit)

all: $(UNITS)

list:
	@echo $(UNITS)

$(OUT)/wire: bytes.c $(WIRE)
$(OUT)/handshake: bytes.c $(HANDSHAKE)
$(OUT)/credit: $(CREDIT)
$(UNITS): $(OUT)/%: %.c tap.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) -o $@ $(filter %.c,$^)

clean:
	$(RM) -r $(OUT)

.PHONY: all list clean
