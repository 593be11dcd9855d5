# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y := -I$(src)/include -I$(src)/include/uapi
subdir-ccflags-$(if $(filter 1,$(RDSX_TEST)),y) += -DRDSX_TEST

obj-m := net/rdsx/core/ net/rdsx/tcp/

ifdef CONFIG_INFINIBAND_ADDR_TRANS
obj-m += net/rdsx/verbs/ net/rdsx/ib/ net/rdsx/iwarp/
endif

ifeq ($(RDSX_TEST),1)
ifdef CONFIG_KUNIT
obj-m += selftests/kunit/
endif
endif

include $(src)/include/compat/Makefile
