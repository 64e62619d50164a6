// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/command.h"
#include "qp/qp.h"

/* Both commands have this layout. The card goes by the GID alone. */
static int change_mcg_membership(struct ib_qp *ibqp, const char *verb, u16 opcode,
				 const union ib_gid *group)
{
	u32 command[MLX5_ST_SZ_DW(attach_to_mcg_in)] = {};
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);

	memcpy(MLX5_ADDR_OF(attach_to_mcg_in, command, multicast_gid), group, sizeof(*group));
	mlxr_cmd_address(command, opcode, &to_mlxr_qp(ibqp)->object);
	return mlxr_log_command(dev, verb, "QP", ibqp->qp_num,
				mlx5_cmd_exec_in(dev->mdev, attach_to_mcg, command));
}

int mlxr_attach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid)
{
	return change_mcg_membership(ibqp, "attach_mcast", MLX5_CMD_OP_ATTACH_TO_MCG, group);
}

int mlxr_detach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid)
{
	return change_mcg_membership(ibqp, "detach_mcast", MLX5_CMD_OP_DETACH_FROM_MCG, group);
}
