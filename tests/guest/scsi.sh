# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The kernel's SCSI target on a RAM disk.

TARGET=/sys/kernel/config/target
BACKSTORE=$TARGET/core/iblock_0/disk

scsi_export() {
	ram_disk
	modprobe -a target_core_iblock sd_mod
	mkdir -p $BACKSTORE
	echo udev_path=/dev/ram0 >$BACKSTORE/control
	echo 1 >$BACKSTORE/enable
}

scsi_unexport() {
	rmdir $BACKSTORE "$(dirname $BACKSTORE)"
}

# Sets DISK.
find_scsi_disk() {
	local disks=(/dev/sd?)
	DISK=${disks[0]}
	[ -b "$DISK" ] && blockdev --getsz "$DISK" >/dev/null 2>&1
}

scsi_verify() {
	wait_until 30 find_scsi_disk || fail "no disk appeared"
	expect_connected
	fio_verify 4k 1M
	fio_verify 512-1m 16M
	expect_no_tcp
}
