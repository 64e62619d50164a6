// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/delay.h>

#include "fw/command.h"
#include "fw/fatal.h"

#define MEMORY_WAIT_MS	20
#define MEMORY_WAITS	50

void mlxr_cmd_address(void *in, u16 opcode, const struct mlxr_object *object)
{
	MLX5_SET(dealloc_pd_in, in, opcode, opcode);
	if (!object)
		return;
	MLX5_SET(dealloc_pd_in, in, uid, object->uid);
	MLX5_SET(dealloc_pd_in, in, pd, object->id.number);
}

int mlxr_cmd_query(struct mlxr_dev *dev, u16 opcode, const struct mlxr_object *object, void *out,
		   int out_length)
{
	u32 in[MLX5_ST_SZ_DW(dealloc_pd_in)] = {};

	mlxr_cmd_address(in, opcode, object);
	MLX5_SET(dealloc_pd_in, in, uid, 0);
	return mlx5_cmd_exec(dev->mdev, in, sizeof(in), out, out_length);
}

int mlxr_cmd_insist(struct mlxr_dev *dev, void *in, int length)
{
	int waits;

	for (waits = 0;; waits++) {
		u32 reply[MLX5_ST_SZ_DW(nop_out)] = {};
		int err = mlx5_cmd_exec(dev->mdev, in, length, reply, sizeof(reply));

		/* Firmware's own lack of memory has the same errno, but comes with a status. */
		if (err != -ENOMEM || MLX5_GET(nop_out, reply, status) || waits == MEMORY_WAITS)
			return err;
		msleep(MEMORY_WAIT_MS);
	}
}

int mlxr_cmd_settle(struct mlxr_dev *dev, void *in, int length)
{
	int err = 0;

	if (!mlxr_card_is_dead(dev))
		err = mlxr_cmd_insist(dev, in, length);
	mlxr_card_check(dev);
	return mlxr_card_is_dead(dev) ? 0 : err;
}

int mlxr_cmd_quiesce(struct mlxr_dev *dev, u16 opcode, const struct mlxr_object *object)
{
	u32 in[MLX5_ST_SZ_DW(dealloc_pd_in)] = {};

	mlxr_cmd_address(in, opcode, object);
	return mlxr_cmd_settle(dev, in, sizeof(in));
}

int mlxr_cmd_read_port_register(struct mlx5_core_dev *mdev, u16 id, void *data, int length)
{
	/* Every port register names its port in this place. */
	MLX5_SET(ptys_reg, data, local_port, MLXR_PORT);
	return mlx5_core_access_reg(mdev, data, length, data, length, id, 0, 0);
}
