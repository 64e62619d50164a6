# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# TCP between two network namespaces, each with one end of the cable.

# usage: isolate NAMESPACE NETDEV ADDRESS
isolate() {
	ip netns add "$1"
	ip link set "$2" netns "$1"
	ip -n "$1" address replace "$3/24" dev "$2"
	ip -n "$1" link set "$2" up
}

reaches() {
	ip netns exec far busybox ping -c 1 -W 1 "$1" >/dev/null 2>&1
}

# usage: tcp_verify ADDRESS MIB
# Sends from `far` to `near`.
tcp_verify() {
	head -c "$2M" /dev/urandom >/tmp/sent
	wait_until 60 reaches "$1" || fail "$1 does not answer"
	ip netns exec near busybox nc -l -p 7000 -e sh -c 'cat >/tmp/received' &
	wait_until 30 ip netns exec far busybox nc "$1" 7000 </tmp/sent 2>/dev/null
	wait $!
	cmp /tmp/sent /tmp/received
}

# usage: release NAMESPACE NETDEV ADDRESS
release() {
	ip -n "$1" link set "$2" netns 1
	ip netns delete "$1"
	ip address replace "$3/24" dev "$2"
	ip link set "$2" up
}
