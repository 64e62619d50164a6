# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Builds the model and its self-test in O. IFC is the folder of the newest mlx5_ifc.h.

O ?= $(error set O to the build folder)
IFC ?= $(error set IFC to a kernel's include/linux/mlx5)

CFLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -g -fno-strict-aliasing -MMD \
	-Wall -Wextra -Werror -Wmissing-prototypes -Wshadow \
	-Wno-unused-parameter -Wno-missing-field-initializers -Wno-sign-compare \
	-fsanitize=address,undefined -fno-sanitize-recover=all \
	-I. -I$(O) -isystem $(IFC)

objects = $(patsubst %.c,$(O)/%.o,$(wildcard $(1)))
card := $(call objects,base/*.c card/*.c transport/*.c firmware/*.c pci/*.c) $(O)/inboxes.o

$(O)/connectx: $(card) $(O)/main.o
$(O)/selftest/selftest: $(card) $(call objects,selftest/*.c)
$(O)/connectx $(O)/selftest/selftest:
	$(CC) $(CFLAGS) -o $@ $^

$(O)/%.o: %.c Makefile | $(O)/inboxes.h
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

$(O)/inboxes.o: $(O)/inboxes.c
	$(CC) $(CFLAGS) -c -o $@ $<

$(O)/inboxes.h $(O)/inboxes.c &: inboxes.py $(wildcard firmware/*.c) $(IFC)/mlx5_ifc.h
	python3 -B inboxes.py $(IFC)/mlx5_ifc.h $(O)

-include $(wildcard $(O)/*.d $(O)/*/*.d)
