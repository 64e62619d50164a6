# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# fio on an NVMe-oF disk that a fault may take away.

tag=0
# Long queues would only make each round slower.
export QUEUE_SIZE=32

# With multipath, an older kernel counts them only on the hidden disk of the path.
writes_done() {
	awk '{ sum += $5 } END { print sum }' /sys/block/nvme*/stat
}

has_written() {
	(($(writes_done) > $1 + 32))
}

# Each block holds this run's tag and its own offset. fio logs the writes that succeed.
start_writing() {
	local before
	tag=$((tag + 1))
	before=$(writes_done)
	fio --name=chaos --filename="$DISK" --direct=1 --ioengine=libaio --iodepth=16 \
		--rw=randwrite --bs=$((tag % 2 ? 64 : 4))k --randseed="$RANDOM" --time_based --runtime=1h \
		--verify=pattern --verify_pattern="$(printf '0x%08x' $tag)%o" \
		--do_verify=0 --verify_state_save=0 --write_lat_log=/tmp/chaos --log_offset=1 \
		>/tmp/fio.log 2>&1 &
	writer=$!
	wait_until 120 has_written "$before" || fail "fio never started: $(</tmp/fio.log)"
}

check_writes() {
	/src/tests/guest/acknowledged.py /tmp/chaos_clat.1.log /dev/ram0 $tag
}

has_ended() {
	! kill -0 "$writer" 2>/dev/null
}

# The fault has taken the device and its controllers.
reconnect() {
	wait_until 60 has_ended || fail "fio still waits, a minute after the fault"
	! wait "$writer" || fail "fio saw no error"
	check_writes
	nvme_unexport
	"$@"
	nvme_export
	nvme_connect
}
