# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What the tests of bonds share. A cable is the same for both cards.

# usage: packets DEVICE PORT
packets() {
	FUNCTION=/sys/class/infiniband/$1/device order count "port_$2_packets"
}

# usage: slave_is up|down PORT
slave_is() {
	[ "$(<"/sys/class/net/$(netdev_of 0 "$2")/bonding_slave/mii_status")" = "$1" ]
}

unplug() {
	on 0 "$1" order unplug
	wait_until 30 slave_is down "$1"
}

plug() {
	on 0 "$1" order plug
	wait_until 30 slave_is up "$1"
}

# usage: has_gid LAST_BYTES NETDEV
has_gid() {
	local port=/sys/class/infiniband/$RDMA_DEV/ports/1 entry
	entry=$(grep -ls ":ffff:$1" "$port"/gids/{?,1?} | tail -n 1) &&
		[ "$(cat "$port/gid_attrs/ndevs/${entry##*/}" 2>&1)" = "$2" ]
}

# LACP takes a few seconds, and only frames that reach both netdevs let it end.
is_settled() {
	[ "$RDMA_BOND" != 802.3ad ] || [ -z "${RDMA_PEER_DEV-}" ] ||
		(($(sed -n '/port state: 63/p' /proc/net/bonding/* | wc -l) == 8))
}

settle() {
	wait_until 60 is_settled || fail "LACP never ended: $(cat /proc/net/bonding/*)"
}
