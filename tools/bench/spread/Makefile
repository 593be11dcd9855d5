# SPDX-License-Identifier: GPL-2.0
TOP	:= ../../..
PROGRAM	:= $(TOP)/build/bench/spread/rdsx-spread
SOURCES	:= spread.c ../snapshot.c $(TOP)/selftests/drive/support.c $(wildcard $(TOP)/tools/lib/*.c)
HEADERS	:= ../snapshot.h $(TOP)/selftests/drive/drive.h $(wildcard $(TOP)/tools/lib/*.h)
CFLAGS	?= -O2 -g

$(PROGRAM): $(SOURCES) $(HEADERS) Makefile
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -Wall -Wextra -I$(TOP)/tools -I$(TOP)/selftests $(CPPFLAGS) $(CFLAGS) \
		$(LDFLAGS) -o $@ $(SOURCES) -lm
