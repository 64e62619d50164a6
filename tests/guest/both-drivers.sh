# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# usage: expect_same_on_both COMMAND [ARG...]
# Runs a command under each driver. It must print the same, and send the card the same settings.
expect_same_on_both() {
	local first driver
	first=$(owner)
	for driver in mlx5_ib mlx5_rdma; do
		become $driver
		card_up
		order forget-settings
		{
			"$@"
			echo "digest $(order count settings)"
		} >"/tmp/$driver.settings"
	done
	diff /tmp/mlx5_{ib,rdma}.settings || fail "the drivers differ"
	! grep -q 'digest 0$' /tmp/mlx5_ib.settings || fail "no setting reached the card"
	[ "$first" = mlx5_rdma ] || swap_driver "$first"
}
