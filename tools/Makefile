# SPDX-License-Identifier: GPL-2.0

TOOLS	:= ping info key path stress test
OBJDIR	:= ../build/tools

PREFIX	?= /usr/local
BINDIR	:= $(DESTDIR)$(PREFIX)/bin
MANDIR	:= $(DESTDIR)$(PREFIX)/share/man
DATADIR	:= $(DESTDIR)$(PREFIX)/share/rdsx
UNITDIR	:= $(DESTDIR)$(PREFIX)/lib/systemd/system

CFLAGS	?= -O2 -g
override CFLAGS += -std=gnu11 -Wall -Wextra -Wmissing-prototypes -pthread
override CPPFLAGS += -D_GNU_SOURCE -I. -I../include/uapi -I$(OBJDIR)

PROGS	:= $(TOOLS:%=rdsx-%)
EXAMPLES := $(basename $(wildcard examples/*.c))
MAN1	:= $(PROGS:%=man/%.1)
MAN7	:= $(wildcard man/*.7)
DATA	:= $(wildcard wireshark/*.lua)
# Each unit is named by its link into the boot.
LINKS	:= sysinit.target.wants/rdsx-key.service multi-user.target.wants/rdsx-path.service
objects	= $(patsubst %.c,$(OBJDIR)/%.o,$(wildcard $(1:%=%/*.c)))

all: $(PROGS) $(EXAMPLES)

$(foreach tool,$(TOOLS),$(eval rdsx-$(tool): $(call objects,$(tool)) $(OBJDIR)/lib.a))

# Lazy binding would save registers, with a key in them, on the stack.
rdsx-key: override LDFLAGS += -Wl,-z,now

$(PROGS):
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lmnl -lm

# From an archive, a program takes only the files that it uses.
$(OBJDIR)/lib.a: $(call objects,lib lib/netlink)
	$(RM) $@
	$(AR) rcs $@ $^

# No CPPFLAGS and no lib/: a copy must compile anywhere.
$(EXAMPLES): %: %.c examples/example.h
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $<

# The header is written only when its text changes, so that nothing is rebuilt in vain.
$(OBJDIR)/version.h: FORCE
	@mkdir -p $(@D)
	@version=$$(sed -n '1s/.*(\(.*\)).*/\1/p' ../debian/changelog); \
	commit=$$(git rev-parse --short=12 HEAD 2>/dev/null); \
	text="#define RDSX_VERSION \"$$version$${commit:+, commit $$commit}\""; \
	[ "$$(cat $@ 2>/dev/null)" = "$$text" ] || echo "$$text" >$@

$(OBJDIR)/test/host.o: $(OBJDIR)/version.h

$(OBJDIR)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The units are linked into the boot at once, since each does nothing until its file exists.
install: $(PROGS)
	install -D -t '$(BINDIR)' $(PROGS)
	install -D -m 644 -t '$(MANDIR)/man1' $(MAN1)
	install -D -m 644 -t '$(MANDIR)/man7' $(MAN7)
	$(if $(DATA),install -D -m 644 -t '$(DATADIR)' $(DATA))
	for link in $(LINKS); do \
		unit=$${link#*/}; \
		sed 's|@BINDIR@|$(PREFIX)/bin|' systemd/$$unit.in | \
			install -D -m 644 /dev/stdin '$(UNITDIR)'/$$unit && \
		install -d '$(UNITDIR)'/$${link%/*} && \
		ln -sf ../$$unit '$(UNITDIR)'/$$link || exit; \
	done

# Of the folders, DATADIR is ours alone, and those of the units may be.
uninstall:
	$(RM) $(PROGS:%='$(BINDIR)/%')
	$(RM) $(MAN1:man/%='$(MANDIR)/man1/%') $(MAN7:man/%='$(MANDIR)/man7/%')
	$(RM) $(DATA:wireshark/%='$(DATADIR)/%')
	$(RM) $(addprefix '$(UNITDIR)'/,$(LINKS) $(notdir $(LINKS)))
	for dir in '$(DATADIR)' $(addprefix '$(UNITDIR)'/,$(dir $(LINKS))) '$(UNITDIR)' \
		'$(DESTDIR)$(PREFIX)/lib/systemd'; do \
		[ ! -d "$$dir" ] || rmdir --ignore-fail-on-non-empty "$$dir" || exit; \
	done

clean:
	$(RM) -r $(PROGS) $(EXAMPLES) $(OBJDIR)

-include $(wildcard $(OBJDIR)/*/*.d $(OBJDIR)/lib/*/*.d)

.PHONY: all install uninstall clean FORCE
