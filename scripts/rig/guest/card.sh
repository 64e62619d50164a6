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

# usage: find_card NUMBER
find_card() {
	local function devices netdevs
	function=$(dirname "$(readlink -f "/sys/bus/auxiliary/devices/mlx5_core.rdma.$1")")
	devices=("$function"/infiniband/*) netdevs=("$function"/net/*)
	[ -e "${devices[0]}" ] && [ -e "${netdevs[0]}" ] || return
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

# usage: port_up NUMBER ADDRESS
port_up() {
	wait_until 30 find_card "$1" &&
		ip address replace "$2/24" dev "$RDMA_NETDEV" &&
		ip link set "$RDMA_NETDEV" up &&
		wait_until 30 port_is ACTIVE &&
		wait_until 30 has_address_gids
}

# Sets RDMA_DEV and RDMA_NETDEV, and gives the port RDMA_ADDR.
card_up() {
	port_up 0 "$RDMA_ADDR"
}

# The same for the second card, with the RDMA_PEER_ variables.
peer_up() {
	local RDMA_DEV RDMA_NETDEV
	export RDMA_PEER_ADDR=192.0.2.2
	# One kernel has both ends, and each netdev must answer the other for its own address alone.
	sysctl -q net.ipv4.conf.all.{accept_local,arp_ignore}=1 && port_up 1 $RDMA_PEER_ADDR &&
		export RDMA_PEER_DEV=$RDMA_DEV RDMA_PEER_NETDEV=$RDMA_NETDEV
}
