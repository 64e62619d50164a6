# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The module itself is described in Kbuild. Documentation/testing.md covers the other targets.

KDIR ?= /lib/modules/$(shell uname -r)/build
# Options for scripts/vm, such as VM="--kernel 7.3".
VM ?=

.PHONY: modules clean demo test test-long bench bench-host lint help

modules:
	@test -e $(KDIR)/Makefile || { echo "$(KDIR) has no kernel headers:" \
		"install linux-headers-$$(uname -r), or set KDIR" >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean:
	rm -rf build
	test ! -e $(KDIR)/Makefile || $(MAKE) -C $(KDIR) M=$(CURDIR) clean

demo:
	@echo "The first run sets up a guest: about 3 minutes, and 2 GiB in a cache." \
		"Later runs take under a minute."
	@start=$$(date +%s); scripts/vm run $(VM) -- /src/tests/guest/demo && \
		echo "The demo passed in $$(($$(date +%s) - start)) s."

test:
	@tests/run

test-long:
	@tests/run --long

lint:
	@tests/run lint

bench:
	@scripts/bench

bench-host:
	@scripts/bench --host

help:
	@echo "make [KDIR=DIR]  build mlx5_rdma.ko"
	@echo "make demo        run NVMe-oF over the driver, in a VM"
	@echo "make test        run the linters and the tests"
	@echo "make test-long   run the tests that take too long for every change"
	@echo "make lint        run only the linters"
	@echo "make bench       count the instructions of each call, beside mlx5_ib"
	@echo "make bench-host  count their cycles on this host's own card"
	@echo "make clean       remove what was built, but not the cache"
