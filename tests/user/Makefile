# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Builds the user-space tests in O.

O ?= $(error set O to the build folder)

CFLAGS := -std=gnu11 -D_GNU_SOURCE -O1 -g -MMD -Wall -Wextra -Werror -Wmissing-prototypes \
	-Wno-missing-field-initializers -Wno-sign-compare

$(O)/verbs: $(patsubst %.c,$(O)/%.o,$(wildcard *.c))
	$(CC) -o $@ $^ -libverbs -lmlx5

$(O)/%.o: %.c Makefile
	$(CC) $(CFLAGS) -c -o $@ $<

-include $(wildcard $(O)/*.d)
