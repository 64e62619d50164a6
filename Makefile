# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The module itself is described in Kbuild. Documentation/testing.md covers the other targets.

KDIR ?= /lib/modules/$(shell uname -r)/build
# Options for scripts/vm, such as VM="--kernel 7.3".
VM ?=

VERSION = $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
# An earlier `make install` may have left another version.
UNREGISTER = for link in /var/lib/dkms/mlx5-rdma/*/source; do test ! -e $$link || \
	dkms remove -m mlx5-rdma -v $$(basename $${link%/source}) --all; done

.PHONY: modules install uninstall deb rpm clean demo test test-long bench bench-host lint imports \
	help

modules:
	@test -e $(KDIR)/Makefile || { echo "$(KDIR) has no kernel headers:" \
		"install linux-headers-$$(uname -r) or kernel-devel-$$(uname -r), or set KDIR" >&2; \
		exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

install:
	@test -n "$(DESTDIR)" || command -v dkms >/dev/null || { echo "install dkms first" >&2; exit 1; }
	packaging/install "$(DESTDIR)"
ifeq ($(DESTDIR),)
	@$(UNREGISTER)
	packaging/dkms-install-all $(VERSION)
endif

uninstall:
ifeq ($(DESTDIR),)
	scripts/mlx5-rdma disable --next-boot
	-@$(UNREGISTER)
endif
	cd "$(DESTDIR)/usr" && rm -rf src/mlx5-rdma-$(VERSION) bin/mlx5-rdma share/mlx5-rdma \
		share/doc/mlx5-rdma share/man/man8/mlx5-rdma.8 \
		lib/dracut/dracut.conf.d/50-mlx5-rdma.conf

deb:
	@packaging/build-deb $(VERSION) build

rpm:
	@command -v rpmbuild >/dev/null || { echo "install rpmbuild first" >&2; exit 1; }
	mkdir -p build/rpm/SOURCES
	tar -czf build/rpm/SOURCES/mlx5-rdma-$(VERSION).tar.gz --transform 's,^,mlx5-rdma-$(VERSION)/,' \
		Documentation Kbuild LICENSE Makefile README.md dkms.conf drivers include packaging \
		scripts tests/consumer
	rpmbuild -bb -D '_topdir $(CURDIR)/build/rpm' -D '_rpmdir $(CURDIR)/build' \
		-D 'module_version $(VERSION)' packaging/mlx5-rdma.spec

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

imports:
	@tests/write-imports

bench:
	@scripts/bench

bench-host:
	@scripts/bench --host

help:
	@echo "make [KDIR=DIR]  build mlx5_rdma.ko and mlx5_rdma_files.ko"
	@echo "make install     install the command, and the module through DKMS; DESTDIR only copies"
	@echo "make uninstall   remove both, so that the next boot is on mlx5_ib"
	@echo "make deb, rpm    build a DKMS package under build/"
	@echo "make demo        run NVMe-oF over the driver, in a VM"
	@echo "make test        run the linters and the tests"
	@echo "make test-long   run what is left of the long tests"
	@echo "make lint        run only the linters"
	@echo "make imports     rewrite the list of kernel symbols that the driver may use"
	@echo "make bench       count the instructions of each call, beside mlx5_ib"
	@echo "make bench-host  count their cycles on this host's own card"
	@echo "make clean       remove what was built, but not the cache"
