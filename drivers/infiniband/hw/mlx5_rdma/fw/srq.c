// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/qp.h>

#include "fw/command.h"
#include "fw/srq.h"

static void encode_plain(void *command, const struct mlxr_queue_memory *memory,
			 const struct mlxr_srq_shape *shape)
{
	MLX5_SET(create_rmp_in, command, ctx.state, MLX5_RMPC_STATE_RDY);
	mlxr_encode_work_queue(MLX5_ADDR_OF(create_rmp_in, command, ctx.wq),
			       MLX5_WQ_TYPE_LINKED_LIST, memory, &shape->size, shape->pdn);
}

static void encode_xrc(void *command, const struct mlxr_queue_memory *memory,
		       const struct mlxr_srq_shape *shape)
{
	void *context = MLX5_ADDR_OF(create_xrc_srq_in, command, xrc_srq_context_entry);

	MLX5_SET(xrc_srqc, context, xrcd, shape->xrcdn);
	MLX5_SET(xrc_srqc, context, cqn, shape->cqn);
	MLX5_SET(xrc_srqc, context, user_index, shape->user_index);
	MLX5_SET(xrc_srqc, context, pd, shape->pdn);
	MLX5_SET(xrc_srqc, context, log_xrc_srq_size, ilog2(shape->size.entries));
	MLX5_SET(xrc_srqc, context, log_rq_stride,
		 shape->size.log_stride - ilog2(MLX5_SEND_WQE_DS));
	MLX5_SET(xrc_srqc, context, log_page_size, mlxr_memory_log_page_size(memory));
	*(__be64 *)MLX5_ADDR_OF(xrc_srqc, context, db_record_addr_h) =
		cpu_to_be64(memory->record.dma);
}

int mlxr_cmd_create_srq(struct mlxr_dev *dev, struct mlxr_queue_memory *memory,
			const struct mlxr_srq_shape *shape, u32 *srqn)
{
	u16 opcode = shape->is_xrc ? MLX5_CMD_OP_CREATE_XRC_SRQ : MLX5_CMD_OP_CREATE_RMP;
	int length, err = -ENOMEM;
	void *command;

	static_assert(MLX5_ST_SZ_BYTES(create_rmp_in) == MLX5_ST_SZ_BYTES(create_xrc_srq_in));
	command = mlxr_memory_command(memory, MLX5_ST_SZ_BYTES(create_rmp_in), &length);
	if (command) {
		(shape->is_xrc ? encode_xrc : encode_plain)(command, memory, shape);
		err = mlxr_cmd_create(dev, opcode, command, length, srqn);
	}
	if (err)
		mlxr_memory_give_up(dev, memory, mlxr_never_ran(dev, err));
	kvfree(command);
	return err;
}

int mlxr_cmd_destroy_srq(struct mlxr_dev *dev, struct mlxr_queue_memory *memory, bool is_xrc,
			 u32 srqn, bool may_fail)
{
	u16 opcode = is_xrc ? MLX5_CMD_OP_DESTROY_XRC_SRQ : MLX5_CMD_OP_DESTROY_RMP;

	return mlxr_cmd_destroy_queue(dev, opcode, "SRQ", srqn, memory, may_fail);
}

static int set_xrc_limit(struct mlxr_dev *dev, u32 srqn, u16 limit)
{
	u32 command[MLX5_ST_SZ_DW(arm_xrc_srq_in)] = {};

	MLX5_SET(arm_xrc_srq_in, command, lwm, limit);
	MLX5_SET(arm_xrc_srq_in, command, xrc_srqn, srqn);
	MLX5_SET(arm_xrc_srq_in, command, op_mod, MLX5_ARM_XRC_SRQ_IN_OP_MOD_XRC_SRQ);
	MLX5_SET(arm_xrc_srq_in, command, opcode, MLX5_CMD_OP_ARM_XRC_SRQ);
	return mlxr_firmware(dev, "modify_srq", "SRQ", srqn,
			     mlx5_cmd_exec_in(dev->mdev, arm_xrc_srq, command));
}

int mlxr_cmd_set_srq_limit(struct mlxr_dev *dev, bool is_xrc, u32 srqn, u16 limit)
{
	u32 command[MLX5_ST_SZ_DW(modify_rmp_in)] = {};

	if (is_xrc)
		return set_xrc_limit(dev, srqn, limit);
	MLX5_SET(modify_rmp_in, command, opcode, MLX5_CMD_OP_MODIFY_RMP);
	MLX5_SET(modify_rmp_in, command, rmpn, srqn);
	MLX5_SET(modify_rmp_in, command, rmp_state, MLX5_RMPC_STATE_RDY);
	MLX5_SET(modify_rmp_in, command, ctx.state, MLX5_RMPC_STATE_RDY);
	MLX5_SET(modify_rmp_in, command, bitmask.lwm, 1);
	MLX5_SET(modify_rmp_in, command, ctx.wq.lwm, limit);
	return mlxr_firmware(dev, "modify_srq", "SRQ", srqn,
			     mlx5_cmd_exec_in(dev->mdev, modify_rmp, command));
}

int mlxr_cmd_query_srq_limit(struct mlxr_dev *dev, bool is_xrc, u32 srqn, u32 *limit)
{
	u32 reply[MLX5_ST_SZ_DW(query_rmp_out)] = {};
	int err = mlxr_cmd_on(dev, is_xrc ? MLX5_CMD_OP_QUERY_XRC_SRQ : MLX5_CMD_OP_QUERY_RMP, srqn,
			      reply, sizeof(reply));

	*limit = is_xrc ? MLX5_GET(query_xrc_srq_out, reply, xrc_srq_context_entry.lwm) :
			  MLX5_GET(query_rmp_out, reply, rmp_context.wq.lwm);
	return mlxr_firmware(dev, "query_srq", "SRQ", srqn, err);
}
