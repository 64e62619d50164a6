# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Checks that data crosses the card unharmed.

DISK_MIB=64

ram_disk() {
	modprobe brd rd_nr=1 rd_size=$((DISK_MIB * 1024))
}

loopback_bytes() {
	cat /sys/class/net/lo/statistics/tx_bytes
}

connected_qps() {
	rdma resource show qp | grep 'type RC.*state RTS'
}

no_rc_qps() {
	! grep -q 'type RC' <<<"$(rdma resource show qp)"
}

# Call once the consumer has connected. It may have used TCP until then.
expect_connected() {
	connected_qps || fail "no RC QP is connected"
	LOOPBACK_BEFORE=$(loopback_bytes)
}

expect_no_tcp() {
	expect "the traffic on lo" "$(loopback_bytes)" "$LOOPBACK_BEFORE"
}

expect_disconnected() {
	wait_until 60 no_rc_qps || fail "QPs outlived the connection: $(rdma resource show qp)"
}

checksum() {
	dd if="$1" iflag=direct,count_bytes bs=1M count="$2" status=none | cksum
}

# usage: fio_verify BLOCK_SIZES TOTAL_SIZE
# Writes DISK at random, reads back and checks, and then compares with the target's own disk.
fio_verify() {
	local sizes=--bs=$1
	[[ $1 != *-* ]] || sizes=--bsrange=$1
	fio --name="verify-$1" --filename="$DISK" "$sizes" --size="$2" --direct=1 \
		--ioengine=libaio --iodepth=16 --rw=randwrite --randseed=$RANDOM --refill_buffers \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 >/tmp/fio.log ||
		fail "fio at $1: $(cat /tmp/fio.log)"
	grep -E '^ *(WRITE|READ):' /tmp/fio.log
	expect "the target's checksum" "$(checksum "${BACKING:-/dev/ram0}" "$2")" \
		"$(checksum "$DISK" "$2")"
}

# usage: files_verify CLIENT_FOLDER SERVER_FOLDER
# Small files travel in messages, and large ones by RDMA.
files_verify() {
	local size
	for size in 1 3000 70001 5000011; do
		head -c $size /dev/urandom >/tmp/original
		dd if=/tmp/original of="$1/$size" bs=1M conv=fsync status=none
		cmp /tmp/original "$2/$size"
		dd if="$1/$size" iflag=direct bs=1M status=none | cmp /tmp/original
	done
}
