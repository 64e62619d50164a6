# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A server and its client, which is on the second card where there is one.

CLIENT_DEV=${RDMA_PEER_DEV:-$RDMA_DEV}

listening() {
	is_listening || grep -qE 'LISTEN|ADDR_BOUND.*mckey' <<<"$(rdma resource show cm_id)"
}

# usage: pair "SERVER" "CLIENT" [CONDITION]
# ucx_perftest takes itself for an MPI job unless it has a terminal.
pair() {
	local start=$SECONDS
	timeout 300 sh -c "$1" >/tmp/server.log 2>&1 </dev/ttyS0 &
	wait_until 120 "${3:-listening}" || fail "$1 never got ready: $(cat /tmp/server.log)"
	timeout 300 sh -c "$2" >/tmp/client.log 2>&1 </dev/ttyS0 || fail "$2: $(cat /tmp/client.log)"
	wait $! || fail "$1: $(cat /tmp/server.log)"
	! grep -i 'invalid data' /tmp/{server,client}.log || fail "wrong data arrived"
	echo "$((SECONDS - start)) s: $2"
}

twins() {
	pair "$* -d $RDMA_DEV" "$* -d $CLIENT_DEV $RDMA_ADDR"
}
