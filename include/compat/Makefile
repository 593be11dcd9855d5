# SPDX-License-Identifier: GPL-2.0
# Refuses a kernel that will not do, and finds out what the others have.
# Kbuild includes this last.
#
# Each probes/NAME.c is compiled twice, with NEW defined and without. One form
# must compile and the other must not. If it is the new one that does,
# .probes/rdsx_features.h defines HAVE_NAME for compat.h.

clean-files += .probes

# Cleaning and linking read Kbuild too, the former with no configuration.
ifneq ($(filter %/Makefile.build,$(MAKEFILE_LIST)),)

rdsx-kdir := $(realpath $(objtree))
rdsx-lacks := $(strip $(foreach option,CONFIG_MODULES CONFIG_INET,$(if $($(option)),,$(option))))

ifneq ($(shell expr $(VERSION) \* 1000 + $(PATCHLEVEL) \>= 6001),1)
$(error rdsx needs Linux 6.1 or later, but $(rdsx-kdir) is for $(VERSION).$(PATCHLEVEL))
endif
ifneq ($(rdsx-lacks),)
$(error rdsx needs $(rdsx-lacks), which the kernel in $(rdsx-kdir) lacks)
endif
ifeq ($(wildcard $(objtree)/Module.symvers)$(KBUILD_MODPOST_WARN),)
$(error rdsx needs $(rdsx-kdir)/Module.symvers: build that kernel, or install its headers)
endif

rdsx-results := $(patsubst %.c,.probes/%.result,$(notdir $(wildcard $(src)/include/compat/probes/*.c)))
targets += $(rdsx-results)

# Packaged headers keep their old dates, so make cannot tell when they change.
rdsx-kernel := $(rdsx-kdir) $(shell cd $(objtree) && \
	cat include/generated/autoconf.h include/generated/utsrelease.h Module.symvers 2>&1 | cksum)

rdsx-try = $(CC) $(c_flags) -DRDSX_PROBE -fsyntax-only -Wno-error \
	-Werror=implicit-function-declaration -Werror=incompatible-pointer-types $<

quiet_cmd_rdsx_probe = PROBE   $*
      cmd_rdsx_probe = : $(rdsx-kernel); mkdir -p $(@D); { \
	if $(rdsx-try) -DNEW; then echo new; fi; \
	if $(rdsx-try); then echo old; fi; } >$@ 2>$(@:.result=.log); rm -f $(depfile)

$(obj)/.probes/%.result: part-of-module := y
$(obj)/.probes/%.result: $(src)/include/compat/probes/%.c FORCE
	$(call if_changed,rdsx_probe)

# The first probe without a verdict is the one error, and all are tried anew next time.
define filechk_rdsx_features
	for result in $(filter %.result,$^); do \
		name=$$(basename $$result .result); \
		case $$(cat $$result) in \
		new) echo "#define HAVE_$$(echo $$name | tr a-z A-Z) 1" ;; \
		old) ;; \
		*) echo >&2 "rdsx cannot be built against $(rdsx-kdir): the probe $$name" \
			"fits neither or both of its forms. The headers are incomplete, their" \
			"compiler is missing, or the kernel is not supported." \
			"See $(abspath $(@D))/$$name.log"; \
		   rm -f $(@D)/*.result; exit 1 ;; \
		esac; \
	done
endef

$(obj)/.probes/rdsx_features.h: $(addprefix $(obj)/,$(sort $(rdsx-results))) FORCE
	$(call filechk,rdsx_features)

subdir-ccflags-y += -I$(obj)/.probes -I$(src)/include/compat -include $(src)/include/compat/compat.h
$(addprefix $(obj)/,$(obj-m:/=)): $(obj)/.probes/rdsx_features.h

endif
