# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Running mlx5-rdma.

CONFIGURATION=/etc/modprobe.d/mlx5-rdma.conf

# An emulator would spend half of each run compiling the command.
if [ ! -e /tmp/command ]; then
	mkdir /tmp/command
	cp -r /src/scripts/mlx5[-_]rdma /tmp/command
	python3 -m compileall -q /tmp/command
fi
PATH=/tmp/command:$PATH

# usage: outcome STATUS OWNER PATTERN ARG...
outcome() {
	local status=0
	mlx5-rdma "${@:4}" >/tmp/said 2>&1 || status=$?
	expect "the status of '${*:4}', which said '$(</tmp/said)'," $status "$1"
	expect "the owner after '${*:4}'" "$(owner)" "$2"
	grep -qE -- "$3" /tmp/said || fail "'${*:4}' did not say '$3', but: $(</tmp/said)"
}

expect_stored() {
	expect "the stored choice" "$(grep -v '^#' $CONFIGURATION)" "softdep mlx5_ib pre: mlx5_rdma
options mlx5_rdma devices=$1"
}

# usage: killed_at_each_step ARG...
killed_at_each_step() {
	PYTHONPATH=/tmp/command python3 /src/tests/guest/killer.py "$@"
}
