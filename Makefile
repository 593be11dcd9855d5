# SPDX-License-Identifier: GPL-2.0
# The modules' own rules are in Kbuild.

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
# Debian keeps depmod off an ordinary user's PATH.
DEPMOD ?= PATH="$$PATH:/usr/sbin:/sbin" depmod
# A strict umask passes through sudo, and depmod would then hide the kernel's index of modules from users.
depmod = umask 022 && $(DEPMOD)

# Under sudo, the user who owns this folder does the building, since root's files would fail that user's next make.
ifeq ($(shell test "$$(id -u)" = 0 && test -n "$$SUDO_UID" && find . -maxdepth 1 ! -uid "$$SUDO_UID" | wc -l),0)
as_owner := HOME=~$(SUDO_USER) setpriv --reuid $(SUDO_UID) --regid $(SUDO_GID) --init-groups
endif

# Not kernel.release, which in Debian's headers is not what uname prints.
release = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' '$(KDIR)/include/generated/utsrelease.h')
module_dir := updates/rdsx
# A relative DESTDIR must mean the same folder in tools/.
tools_destdir = $(if $(filter-out /%,$(firstword $(DESTDIR))),$(CURDIR)/)$(DESTDIR)
headers := $(wildcard include/uapi/linux/*.h)

MAKEFLAGS += --no-print-directory

.PHONY: all modules tools demo test test-long test-all test-newest test-builds test-install
.PHONY: test-adapters test-arm64
.PHONY: soak shell bench bench-key bench-scale bench-fair bench-overlap bench-failover bench-chart
.PHONY: lint netlink clean help packages
.PHONY: install install-modules install-tools uninstall deb

all: tools modules

help:
	@echo 'make [all]     the tools and the modules'
	@echo 'make modules   the modules, for the running kernel or KDIR=<kernel build dir>'
	@echo 'make tools     rdsx-ping, rdsx-info, rdsx-key, rdsx-path, rdsx-stress, rdsx-test and the examples'
	@echo 'make install   modules, tools, manual pages, headers and boot units; PREFIX=, DESTDIR=, KDIR='
	@echo 'make install-modules, make install-tools  only the modules; only the rest'
	@echo 'make uninstall remove them, the modules from every kernel; PREFIX=, DESTDIR='
	@echo 'make deb       the packages rdsx-dkms and rdsx-tools, in build/deb'
	@echo 'make demo      ping and stress between two guests, over RoCE, iWARP and TCP; then a cut cable'
	@echo 'make test      the functional tests on Linux 6.12; TEST=<name> for any one test'
	@echo 'make test-long     the long tests of faults'
	@echo 'make test-all      everything: all tests on all kernels, builds, installation and a soak'
	@echo 'make test-newest   the functional tests on Linux 7.3; TEST=<name> for one'
	@echo 'make test-adapters on devices that imitate real adapters; PROFILES=, KERNEL=debug or 6.12'
	@echo 'make test-arm64    the socket, stress and memory tests on arm64 with 64 KiB pages'
	@echo 'make test-builds   compile for other architectures and configurations'
	@echo 'make test-install  follow the guide and the README in clean Debian roots; PART=guide, demo or try'
	@echo 'make soak      mixed faults under checked traffic; FABRIC=, MINUTES=, SEED='
	@echo 'make shell     a shell in the test cluster; NODES=<count>'
	@echo 'make bench     instructions for each datagram and transfer, beside in-tree RDS, on RoCE and TCP'
	@echo 'make bench-key    the same with a cluster key, beside WireGuard and encrypted TIPC; FABRIC='
	@echo 'make bench-scale  memory and cost with thousands of connections; PART=, FABRIC=, COUNT='
	@echo 'make bench-fair   a round trip beside bulk on a slow link, with and without fair queueing; FABRIC='
	@echo 'make bench-overlap   what waits for a round trip on a long link: READs and bursts; FABRIC='
	@echo 'make bench-failover  the gap after a path is cut, beside TIPC; PART=, COUNT='
	@echo 'make bench-chart  draw Documentation/performance.svg from the last "make bench"; TSV='
	@echo 'make lint      checkpatch, shellcheck, sparse, W=1, the layers and the generated files'
	@echo 'make netlink   generate the C files of the netlink family from its spec'
	@echo 'make clean     remove what was built; cached kernels stay'
	@echo
	@echo 'demo, test, test-long, soak and shell take KERNEL=6.1, 6.12, 7.3 or debug; test-install all but debug.'
	@echo 'test, test-long, test-newest and test-all take JOBS=<tests at a time>.'

modules:
	@test -e '$(KDIR)/Makefile' || { \
		echo 'No kernel build directory at $(KDIR).'; \
		echo 'Install the headers of your kernel or set KDIR. "make demo" needs neither.'; \
		exit 1; } >&2
	$(as_owner) $(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules

tools:
	$(as_owner) $(MAKE) -C tools

install: install-modules install-tools

# Not kbuild's modules_install: with a distribution's headers it fails to sign,
# for want of the distribution's key, and skips depmod, for want of System.map.
# An earlier installation may have had modules that this one has not.
install-modules: modules
	$(if $(release),,$(error $(KDIR) does not tell its kernel's release))
	rm -rf '$(DESTDIR)/lib/modules/$(release)/$(module_dir)'
	install -D -m 644 -t '$(DESTDIR)/lib/modules/$(release)/$(module_dir)' \
		$$(sed 's/\.o$$/.ko/' modules.order)
	$(if $(DESTDIR),,$(depmod) '$(release)')

install-tools: tools
	$(MAKE) -C tools install PREFIX='$(PREFIX)' DESTDIR='$(tools_destdir)'
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include/linux' $(headers)

# Needs no KDIR, since a kernel's headers may be gone by now.
uninstall:
	$(MAKE) -C tools uninstall PREFIX='$(PREFIX)' DESTDIR='$(tools_destdir)'
	rm -f $(headers:include/uapi/%='$(DESTDIR)$(PREFIX)/include/%')
	for dir in '$(DESTDIR)$(PREFIX)'/include/linux '$(DESTDIR)$(PREFIX)'/share/man/man[17]; do \
		test ! -d "$$dir" || rmdir --ignore-fail-on-non-empty "$$dir" || exit; \
	done
	for kernel in '$(DESTDIR)'/lib/modules/*; do \
		test -d "$$kernel/$(module_dir)" || continue; \
		rm -r "$$kernel/$(module_dir)" && \
		rmdir --ignore-fail-on-non-empty "$$kernel/$(dir $(module_dir))" \
		$(if $(DESTDIR),,&& $(depmod) "$${kernel##*/}") || exit; \
	done

# In a copy, since dpkg-buildpackage cleans its folder and writes to the one above.
deb:
	@command -v dpkg-checkbuilddeps >/dev/null && dpkg-checkbuilddeps || { \
		echo 'To install what the packages need for building: sudo apt build-dep ./'; \
		exit 1; } >&2
	rm -rf build/deb
	mkdir -p build/deb/rdsx
	cp -R $(filter-out build,$(wildcard *)) build/deb/rdsx
	cd build/deb/rdsx && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	rm -rf build/deb/rdsx

demo: packages
	@$(MAKE) -s -C tools
	@$(MAKE) -s -C selftests/drive
	@tools/cluster/run -N 2 $(KERNEL:%=-k %) tools/cluster/demo

shell: packages
	@$(MAKE) -s -C tools
	@tools/cluster/run $(KERNEL:%=-k %) $(NODES:%=-n %)

test:
	@selftests/run $(JOBS:%=-j %) $(KERNEL:%=-k %) $(TEST)

test-long:
	@selftests/run -l $(JOBS:%=-j %) $(KERNEL:%=-k %)

test-newest:
	@selftests/run $(JOBS:%=-j %) -k 7.3 $(TEST)

test-adapters:
	@RDSX_PROFILES='$(or $(PROFILES),all)' selftests/run -j 1 -k $(or $(KERNEL),debug) \
		strict-devices adapter-faults adapters

test-arm64:
	@selftests/run -j 1 -k arm64-64k

# One part's failure does not hide the next's.
test-all:
	@failed=; \
	for target in test test-long; do \
		$(MAKE) $$target KERNEL='6.12 6.1 7.3 debug' || failed="$$failed $$target"; \
	done; \
	for target in test-adapters test-arm64 test-builds test-install soak; do \
		$(MAKE) $$target || failed="$$failed $$target"; \
	done; \
	test -z "$$failed" || { echo "FAILED:$$failed"; exit 1; }

test-builds:
	@selftests/builds

test-install:
	@selftests/install/run $(KERNEL:%=-k %) $(PART)

# make puts FABRIC, MINUTES, SEED and KERNEL from its command line in the environment.
soak: packages
	@$(MAKE) -s -C tools
	@selftests/soak

bench: packages
	@tools/bench/run
	@tools/bench/run -f tcp

bench-key: packages
	@for fabric in $(or $(FABRIC),tcp roce iwarp); do tools/bench/run -K -f $$fabric || exit; done

bench-scale: packages
	@tools/bench/scale $(FABRIC:%=-f %) $(COUNT:%=-n %) $(PART)

bench-fair: packages
	@tools/bench/fair $(FABRIC)

bench-overlap: packages
	@tools/bench/overlap $(FABRIC)

bench-failover: packages
	@tools/bench/failover $(COUNT:%=-n %) $(PART)

bench-chart:
	@mkdir -p build/bench
	awk -F '\t' -f tools/bench/table.awk -f tools/bench/chart.awk \
		$(or $(TSV),build/bench/roce-icount.tsv) >build/bench/performance.svg
	mv build/bench/performance.svg Documentation/performance.svg

lint:
	@tools/lint

netlink:
	@tools/netlink-gen

packages:
	@tools/cluster/packages build cluster

# Not by way of kbuild, whose "clean" needs a KDIR.
clean:
	for makefile in $(wildcard tools/Makefile tools/*/Makefile selftests/*/Makefile); do \
		$(MAKE) -s -C $${makefile%/*} clean || exit; \
	done
	find net selftests/kunit -type f \( -name '*.o' -o -name '*.ko' -o -name '*.mod' -o -name '*.mod.c' \
		-o -name '.*.cmd' -o -name '.*.d' -o -name modules.order \) -delete
	rm -rf build .probes Module.symvers modules.order .*.cmd .module-common.o
