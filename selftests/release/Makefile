# SPDX-License-Identifier: GPL-2.0
# The guests are too slow to run a compiler, so the host describes this tree for them.
OUTPUT ?= ../../build/selftests/release

all: $(OUTPUT)/described

$(OUTPUT)/described: describe describe.h ../../Makefile \
		     $(wildcard ../../include/uapi/linux/*.h ../../tools/*/*.[ch])
	@mkdir -p $(@D)
	$(MAKE) -C ../../tools
	./describe ../.. >$@

clean:
	$(RM) $(OUTPUT)/described

.DELETE_ON_ERROR:
.PHONY: all clean
