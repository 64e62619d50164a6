# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# An NVMe-oF target on a RAM disk, and a host that connects to it through the card.

NVMET=/sys/kernel/config/nvmet
NQN=nqn.2026-01.test:disk
DISK_MIB=64

nvme_export() {
	local subsystem=$NVMET/subsystems/$NQN port=$NVMET/ports/1
	modprobe brd rd_nr=1 rd_size=$((DISK_MIB * 1024))
	modprobe -a nvmet-rdma nvme-rdma
	mkdir $subsystem $subsystem/namespaces/1 $port
	echo 1 >$subsystem/attr_allow_any_host
	echo -n /dev/ram0 >$subsystem/namespaces/1/device_path
	echo 1 >$subsystem/namespaces/1/enable
	echo rdma >$port/addr_trtype
	echo ipv4 >$port/addr_adrfam
	echo "$RDMA_ADDR" >$port/addr_traddr
	echo 4420 >$port/addr_trsvcid
	ln -s $subsystem $port/subsystems/
}

nvme_unexport() {
	rm $NVMET/ports/1/subsystems/$NQN
	rmdir $NVMET/ports/1 $NVMET/subsystems/$NQN{/namespaces/1,}
}

find_disk() {
	local disks=(/dev/nvme*n1)
	DISK=${disks[0]}
	[ -b "$DISK" ]
}

# usage: nvme_connect [OPTION...]
# Sets DISK.
nvme_connect() {
	nvme connect --transport=rdma --traddr="$RDMA_ADDR" --nqn=$NQN "$@"
	wait_until 30 find_disk || fail "no disk appeared"
}

nvme_disconnect() {
	nvme disconnect --nqn=$NQN
}

# usage: fio_verify BLOCK_SIZE TOTAL_SIZE [OPTION...]
# Writes at random, reads back and checks, and then compares with the target's own disk.
fio_verify() {
	fio --name="verify-$1" --filename="$DISK" --bs="$1" --size="$2" --direct=1 \
		--ioengine=libaio --iodepth=16 --rw=randwrite --randseed=$RANDOM --refill_buffers \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 "${@:3}" >/tmp/fio.log ||
		fail "fio at $1: $(cat /tmp/fio.log)"
	grep -E '^ *(WRITE|READ):' /tmp/fio.log
	expect "the target's checksum" "$(checksum /dev/ram0 "$2")" "$(checksum "$DISK" "$2")"
}

checksum() {
	dd if="$1" iflag=direct,count_bytes bs=1M count="$2" status=none | cksum
}
