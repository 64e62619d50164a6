# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# An NVMe-oF target, and a host that connects to it through the card.

NVMET=/sys/kernel/config/nvmet
NQN=nqn.2026-01.test:disk

# Exports BACKING, or else a RAM disk. PROTECTED=1 adds protection information.
nvme_export() {
	local subsystem=$NVMET/subsystems/$NQN port=$NVMET/ports/1
	ram_disk
	modprobe -a nvmet-rdma nvme-rdma
	mkdir $subsystem $subsystem/namespaces/1 $port
	echo 1 >$subsystem/attr_allow_any_host
	echo -n "${BACKING:-/dev/ram0}" >$subsystem/namespaces/1/device_path
	echo 1 >$subsystem/namespaces/1/enable
	if ((${PROTECTED:-0})); then
		echo 1 | tee $subsystem/attr_pi_enable >$port/param_pi_enable
	fi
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

# Sets DISK. The host is on the second card, where there is one.
nvme_connect() {
	nvme connect --transport=rdma --traddr="$RDMA_ADDR" --nqn=$NQN --ctrl-loss-tmo=0 \
		--queue-size="${QUEUE_SIZE:-128}" \
		${RDMA_PEER_ADDR:+"--host-traddr=$RDMA_PEER_ADDR"}
	wait_until 30 find_disk || fail "no disk appeared"
}

nvme_disconnect() {
	nvme disconnect --nqn=$NQN
	expect_disconnected
}

# Connects, prints how many firmware commands that took, and disconnects.
commands_to_connect() {
	local before
	before=$(order count commands)
	nvme_connect >/dev/null
	echo $(($(order count commands) - before))
	nvme_disconnect >/dev/null
}
