# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What the guest's tests share.
set -Eeuo pipefail
trap 'echo "FAILED: ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR

# shellcheck source=scripts/rig/guest/card.sh
. /src/scripts/rig/guest/card.sh

AUXILIARY=/sys/bus/auxiliary
# shellcheck disable=SC2034 # for the scripts
CARD=mlx5_core.rdma.0
CONSUMER=/sys/kernel/debug/consumer
FUNCTION=$(readlink -f "$(function_of 0)")

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

# usage: expect WHAT ACTUAL EXPECTED
expect() {
	[ "$2" = "$3" ] || fail "$1 is '$2', not '$3'"
}

# usage: on CARD PORT COMMAND [ARG...]
# Runs a helper of this file on another function than the first.
on() {
	local FUNCTION
	FUNCTION=$(function_of "$1" "$2")
	"${@:3}"
}

# Prints the module whose driver has the card, or "nobody".
owner() {
	local modules=("$FUNCTION"/mlx5_core.rdma.*/driver/module)
	if [ -e "${modules[0]}" ]; then
		basename "$(readlink "${modules[0]}")"
	else
		echo nobody
	fi
}

# The link to a driver is there before its probe has ended.
is_with() {
	[ "$(owner)" = "$1" ] && compgen -G "$FUNCTION/infiniband/*" >/dev/null
}

# usage: give_to DRIVER
# By hand, as an operator would.
give_to() {
	local devices=("$FUNCTION"/mlx5_core.rdma.*)
	local name=${devices[0]##*/}
	[ "$(owner)" = nobody ] || echo "$name" >"$AUXILIARY/devices/$name/driver/unbind"
	echo "$name" >"$AUXILIARY/drivers/$1.rdma/bind"
}

# usage: watch_events
# Sets WATCHER, and writes the device's events to /tmp/events.
watch_events() {
	stdbuf -oL ibv_asyncwatch -d "$RDMA_DEV" >/tmp/events &
	WATCHER=$!
	wait_until 30 grep -q 'async event FD' /tmp/events
}

# usage: expect_port_events WHEN EVENTS
expect_port_events() {
	sleep 0.3
	kill "$WATCHER"
	expect "the events $1" "$(sed -n 's/.*\(PORT_[A-Z]*\).*/\1/p' /tmp/events | xargs)" "$2"
}

is_loaded() {
	[ -d "/sys/module/$1" ]
}

is_listening() {
	[ -n "$(ss -Hltn)" ]
}

logged() {
	grep -qE -- "$1" <<<"$(dmesg --notime)"
}

expect_logged() {
	logged "$1" || fail "the kernel log lacks '$1'"
}

# usage: order WORD...
# Gives the model an order, and prints its answer. Documentation/model.md lists them.
order() {
	echo "$*" | dd of="$FUNCTION/config" oflag=seek_bytes seek=192 conv=notrunc status=none
	[ "$1" != count ] || od -An -tu8 -j248 -N8 "$FUNCTION/config" | tr -d ' '
}

load_driver() {
	if [ "$1" = mlx5_ib ]; then
		modprobe mlx5_ib
	else
		[ -d /sys/module/mlx5_rdma_files ] || insmod /work/mlx5_rdma_files.ko
		insmod /work/mlx5_rdma.ko
	fi
	card_up
	[ -z "${RDMA_PEER_DEV-}" ] || peer_up
}

# IPoIB would wait half a minute to leave its groups if the manager went first.
leave_subnet() {
	local netdev
	has_manager || return 0
	for netdev in /sys/class/net/ib*; do
		[ ! -e "$netdev" ] || ip link set "${netdev##*/}" down
	done
	sleep 0.5
	manager_stop
}

# usage: become DRIVER ORDER...
# Starts the first card afresh after some orders, and loads a driver, which may decline it.
become() {
	local line
	leave_subnet
	for line in mlx5_rdma mlx5_ib; do
		! is_loaded $line || rmmod $line
	done
	for line in "${@:2}"; do order "$line"; done
	echo "${FUNCTION##*/}" >/sys/bus/pci/drivers/mlx5_core/unbind
	echo "${FUNCTION##*/}" >/sys/bus/pci/drivers/mlx5_core/bind
	modprobe "$1"
}

swap_driver() {
	leave_subnet
	rmmod "$(owner)"
	load_driver "$1"
}

# mlx5_core otherwise recovers only once in a minute.
recover_at_once() {
	devlink health set "pci/${FUNCTION##*/}" reporter fw_fatal grace_period 0
}

recoveries() {
	devlink health show "pci/${FUNCTION##*/}" reporter fw_fatal | grep -oP ' recover \K\d+'
}

has_recovered() {
	(($(recoveries) > $1))
}

# usage: await_recovery EARLIER_RECOVERIES
await_recovery() {
	wait_until 120 has_recovered "$1" || fail "the card never recovered"
	card_up
}

# usage: run_case NAME
# Runs a case of tests/consumer, reports it as `steps` does, and fails if it has.
run_case() {
	local file=$CONSUMER/tests/$1 said verdict detail
	[ -e "$file" ] || file=$CONSUMER/$1
	mapfile -t said <"$file" || return
	read -r verdict detail <<<"${said[-1]}"
	printf '%s\n' "${said[@]::${#said[@]}-1}" "RESULT $verdict consumer/$1 $detail"
	[[ $verdict == ok || $verdict == skip ]]
}

# usage: expect_flat KIB...
expect_flat() {
	(($# >= 3)) || fail "$# samples of memory show no trend; it takes 3"
	((${!#} * 100 < $1 * 101)) || fail "memory grew by over 1%, from $1 to ${!#} KiB"
}

expect_no_leak() {
	grep -qw kmemleak=on /proc/cmdline || return 0
	# An object is reported once it is five seconds old, and two scans have found it unchanged.
	sleep 6
	echo scan >/sys/kernel/debug/kmemleak
	echo scan >/sys/kernel/debug/kmemleak
	expect "kmemleak's report" "$(</sys/kernel/debug/kmemleak)" ""
}
