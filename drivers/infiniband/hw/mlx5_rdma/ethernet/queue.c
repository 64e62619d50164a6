// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <mlxr/ifc.h>

#include "ethernet/queue.h"
#include "fw/command.h"
#include "port/port.h"

static const u8 states[] = {
	[IB_WQS_RESET] = MLX5_RQC_STATE_RST,
	[IB_WQS_RDY] = MLX5_RQC_STATE_RDY,
	[IB_WQS_ERR] = MLX5_RQC_STATE_ERR,
};

int mlxr_eth_queue_create(struct mlxr_ucontext *ucontext, struct mlxr_eth_queue *queue,
			  enum mlxr_kind kind, const struct mlxr_wq_shape *shape,
			  struct mlxr_refusal *why)
{
	u8 type = kind == MLXR_SQ ? MLX5_EVENT_QUEUE_TYPE_SQ : MLX5_EVENT_QUEUE_TYPE_RQ;
	struct mlxr_dev *dev = mlxr_ucontext_device(ucontext);
	int err;

	if (kind == MLXR_RQ)
		queue->object.uses.counter_set = dev->port->counter_set.id;
	queue->object.uid = mlxr_uid(ucontext);
	queue->object.memory = &queue->memory;
	err = mlxr_memory_pin(ucontext->records, &queue->memory, queue->ring,
			      mlxr_wq_bytes(&shape->size), queue->record, why);
	if (err)
		return err;
	err = mlxr_object_create(dev, &queue->object, kind, shape);
	if (err)
		return err;
	queue->resource.number = mlxr_queue_index(type, queue->object.id.number);
	return mlxr_resource_publish(&dev->qps, &queue->resource);
}

/* Here and below, an SQ's command has the RQ's layout. */
int mlxr_eth_queue_state(struct mlxr_dev *dev, struct mlxr_eth_queue *queue,
			 enum ib_wq_state *state)
{
	u32 reply[MLX5_ST_SZ_DW(query_rq_out)] = {};
	u16 opcode = queue->object.id.kind == MLXR_SQ ? MLX5_CMD_OP_QUERY_SQ : MLX5_CMD_OP_QUERY_RQ;
	int err = 0;

	if (mlxr_object_exists(&queue->object))
		err = mlxr_cmd_query(dev, opcode, &queue->object, reply, sizeof(reply));
	*state = min_t(u32, MLX5_GET(query_rq_out, reply, rq_context.state), IB_WQS_ERR);
	return err;
}

int mlxr_eth_queue_move(struct mlxr_dev *dev, struct mlxr_eth_queue *queue, enum ib_wq_state to,
			const u16 *setting)
{
	u32 command[MLX5_ST_SZ_DW(modify_rq_in)] __aligned(8) = {};
	bool sends = queue->object.id.kind == MLXR_SQ;
	enum ib_wq_state from;
	int err;

	/* The command names the state that it leaves, and the card enters ERR by itself. */
	err = mlxr_eth_queue_state(dev, queue, &from);
	if (err || !mlxr_object_exists(&queue->object) || (from == to && !setting))
		return err;
	if (from == IB_WQS_ERR && to == IB_WQS_RDY)
		return -EINVAL;
	/* A queue that never ran has nothing to flush. */
	if (from == IB_WQS_RESET && to == IB_WQS_ERR)
		return 0;

	if (setting && sends) {
		MLX5_SET(modify_sq_in, command, ctx.packet_pacing_rate_limit_index, *setting);
		MLX5_SET64(modify_sq_in, command, modify_bitmask, MLXR_MODIFY_SQ_RATE_INDEX);
	} else if (setting) {
		MLX5_SET(modify_rq_in, command, ctx.vsd, !*setting);
		MLX5_SET64(modify_rq_in, command, modify_bitmask,
			   MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_VSD);
	}
	MLX5_SET(modify_rq_in, command, rq_state, states[from]);
	MLX5_SET(modify_rq_in, command, ctx.state, states[to]);
	mlxr_cmd_address(command, sends ? MLX5_CMD_OP_MODIFY_SQ : MLX5_CMD_OP_MODIFY_RQ,
			 &queue->object);
	err = mlx5_cmd_exec_in(dev->mdev, modify_rq, command);
	return mlxr_log_command(dev, "modify_qp or modify_wq", sends ? "SQ" : "RQ",
				queue->object.id.number, err);
}

int mlxr_eth_queue_destroy(struct mlxr_dev *dev, struct mlxr_eth_queue *queue, bool may_fail)
{
	return mlxr_resource_destroy(dev, &dev->qps, &queue->resource, &queue->object, may_fail);
}
