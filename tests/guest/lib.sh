# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What the guest's tests share.
set -euo pipefail

# shellcheck source=scripts/rig/guest/card.sh
. /src/scripts/rig/guest/card.sh

AUXILIARY=/sys/bus/auxiliary
CARD=mlx5_core.rdma.0
FUNCTION=$(dirname "$(readlink -f $AUXILIARY/devices/$CARD)")

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

# usage: expect WHAT ACTUAL EXPECTED
expect() {
	[ "$2" = "$3" ] || fail "$1 is '$2', not '$3'"
}

# Prints the module whose driver has the card, or "nobody".
owner() {
	local module=$AUXILIARY/devices/$CARD/driver/module
	if [ -e $module ]; then
		basename "$(readlink $module)"
	else
		echo nobody
	fi
}

is_loaded() {
	[ -d "/sys/module/$1" ]
}

logged() {
	grep -qE -- "$1" <<<"$(dmesg)"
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
		insmod /work/mlx5_rdma.ko
	fi
	card_up
}
