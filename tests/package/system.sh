# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
# What the scripts share that run in a copy of a Debian system, or in a guest that has booted it.

export DEBIAN_KERNEL_USE_CCACHE=1 CCACHE_DIR=/ccache CCACHE_MAXSIZE=100M
# systemd gives the guest a LANG, with which it would miss all that the host has compiled.
export CCACHE_SLOPPINESS=locale
CONFIGURATION=/etc/modprobe.d/mlx5-rdma.conf
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' /src/dkms.conf)
RELEASE=$(basename "$(readlink /vmlinuz)" | cut -d - -f 2-)
ENABLED_FILES="mlx5-rdma.conf mlx5_rdma mlx5_rdma_files"

# Prints which of our files a listing of an initramfs has.
our_files() {
	sed -En 's,.*/(mlx5[-_]rdma[^/]*)$,\1,p' | sed 's/\.ko.*//' | LC_ALL=C sort | xargs
}

leftovers() {
	find /etc /usr /var/lib/dkms -name '*mlx5[-_]rdma*'
}

# depmod unpacks every module, and DKMS runs it at every step.
drop_unused_modules() {
	local drivers='block/[^/]*|char/virtio[^/]*|infiniband/(core|hw/mlx5)/.*|nvme/.*|virtio/.*'
	local others='(arch/x86/)?crypto/.*|fs/(9p|autofs|configfs|ext4)/.*|lib/.*|net/9p/.*'
	local tree=/lib/modules/$RELEASE
	awk -F : -v used="^kernel/(drivers/($drivers)|$others)\$" '$1 ~ used' "$tree/modules.dep" |
		tr -s ': ' '\n' >/tmp/used
	(cd "$tree" && find kernel -type f | grep -vxFf /tmp/used | xargs rm)
	depmod "$RELEASE"
}
