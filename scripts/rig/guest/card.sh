# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Bringing the card's port up, for the boot and for tests that change the driver.

# usage: wait_until SECONDS COMMAND [ARG...]
wait_until() {
	local end=$((SECONDS + $1))
	shift
	until "$@"; do
		((SECONDS < end)) || return
		sleep 0.1
	done
}

find_card() {
	local devices=(/sys/class/infiniband/*) netdevs
	netdevs=("${devices[0]}"/device/net/*)
	[ -e "${netdevs[0]}" ] || return
	RDMA_DEV=${devices[0]##*/}
	RDMA_NETDEV=${netdevs[0]##*/}
}

port_is() {
	[[ $(</sys/class/infiniband/"$RDMA_DEV"/ports/1/state) == *": $1" ]]
}

# Entries 2 and 3 are the RoCE v1 and v2 GIDs of the IPv4 address.
has_address_gids() {
	[[ $(</sys/class/infiniband/"$RDMA_DEV"/ports/1/gids/3) == *:ffff:* ]]
}

# Sets RDMA_DEV and RDMA_NETDEV, and gives the port RDMA_ADDR.
card_up() {
	wait_until 30 find_card &&
		ip address replace "$RDMA_ADDR/24" dev "$RDMA_NETDEV" &&
		ip link set "$RDMA_NETDEV" up &&
		wait_until 30 port_is ACTIVE &&
		wait_until 30 has_address_gids
}
