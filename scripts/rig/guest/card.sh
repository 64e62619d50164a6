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

# usage: function_of CARD [PORT]
# Cards count from 0, and ports from 1.
function_of() {
	echo "/sys/bus/pci/devices/0000:0$(($1 + 1)):00.$((${2:-1} - 1))"
}

# usage: netdev_of CARD PORT
netdev_of() {
	local netdevs=("$(function_of "$@")"/net/*)
	[ -e "${netdevs[0]}" ] && echo "${netdevs[0]##*/}"
}

# usage: find_card NUMBER
find_card() {
	local function devices netdevs
	function=$(function_of "$1")
	devices=("$function"/infiniband/*) netdevs=("$function"/net/*)
	[ -e "${devices[0]}" ] && [ -e "${netdevs[0]}" ] || return
	RDMA_DEV=${devices[0]##*/}
	RDMA_NETDEV=${netdevs[0]##*/}
	[ -z "$RDMA_BOND" ] || {
		RDMA_NETDEV=bond$1
		[[ $RDMA_DEV == mlx5_bond_* ]]
	}
}

# usage: make_bond CARD
# Also takes back a port that has left the bond.
make_bond() {
	local port netdev lacp=()
	[ "$RDMA_BOND" != 802.3ad ] || lacp=(lacp_rate fast)
	modprobe bonding max_bonds=0 || return
	[ -e "/sys/class/net/bond$1" ] || ip link add "bond$1" type bond mode "$RDMA_BOND" \
		miimon 100 xmit_hash_policy layer3+4 "${lacp[@]}" || return
	ip link set "bond$1" up || return
	for port in 1 2; do
		netdev=$(wait_until 60 netdev_of "$1" $port) || return
		[ -e "/sys/class/net/$netdev/master" ] ||
			{ ip link set "$netdev" down && ip link set "$netdev" master "bond$1"; } ||
			return
	done
}

port_is() {
	[[ $(</sys/class/infiniband/"$RDMA_DEV"/ports/1/state) == *": $1" ]]
}

# The RoCE v1 and v2 GIDs of the IPv4 address. They are entries 2 and 3, except on a bond.
has_address_gids() {
	[[ $(cat /sys/class/infiniband/"$RDMA_DEV"/ports/1/gids/{?,1?}) == *:ffff:*:ffff:* ]]
}

is_infiniband() {
	[[ $RDMA_PROFILE == ib* ]]
}

has_manager() {
	is_infiniband && [ "$RDMA_PROFILE" != ib-guest ]
}

has_carrier() {
	[ "$(<"/sys/class/net/$RDMA_NETDEV/carrier")" = 1 ]
}

# The guest's first process reaps no orphans.
is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

manager_stop() {
	local pid
	[ -e /run/opensm.pid ] || return 0
	pid=$(</run/opensm.pid)
	rm /run/opensm.pid
	kill -KILL "$pid" 2>/dev/null || true
	wait_until 30 is_gone "$pid"
}

# Runs opensm on RDMA_DEV, with the partitions in /run/partitions.conf.
manager_start() {
	local guid
	manager_stop
	[ -e /run/partitions.conf ] || echo 'Default=0x7fff,ipoib:ALL=full;' >/run/partitions.conf
	guid=$(tr -d : <"/sys/class/infiniband/$RDMA_DEV/node_guid")
	mkdir -p /var/cache/opensm
	# The subshell ends at once, so that no caller waits for the manager.
	(
		setsid opensm --guid "0x$guid" --Pconfig /run/partitions.conf --sweep 2 \
			--log_file /tmp/opensm.log </dev/null >/dev/null 2>&1 &
		echo $! >/run/opensm.pid
	)
}

# usage: port_up NUMBER ADDRESS
port_up() {
	[ -z "$RDMA_BOND" ] || make_bond "$1" || return
	wait_until 60 find_card "$1" || return
	(($1)) || ! has_manager || manager_start
	ip address replace "$2/24" dev "$RDMA_NETDEV" &&
		ip link set "$RDMA_NETDEV" up &&
		wait_until 60 port_is ACTIVE || return
	if has_manager; then
		wait_until 60 has_carrier
	elif ! is_infiniband; then
		wait_until 30 has_address_gids
	fi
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
