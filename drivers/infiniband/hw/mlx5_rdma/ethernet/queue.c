// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <mlxr/ifc.h>

#include "ethernet/queue.h"
#include "fw/command.h"

/* The commands of both kinds have the RQ's layout, apart from a few flags. */
static_assert(MLX5_BYTE_OFF(sqc, wq) == MLX5_BYTE_OFF(rqc, wq));

static const struct kind {
	const char *name;
	u16 create, modify, query, destroy;
	u8 in_events;
} kinds[] = {
	{ "RQ", MLX5_CMD_OP_CREATE_RQ, MLX5_CMD_OP_MODIFY_RQ, MLX5_CMD_OP_QUERY_RQ,
	  MLX5_CMD_OP_DESTROY_RQ, MLX5_EVENT_QUEUE_TYPE_RQ },
	{ "SQ", MLX5_CMD_OP_CREATE_SQ, MLX5_CMD_OP_MODIFY_SQ, MLX5_CMD_OP_QUERY_SQ,
	  MLX5_CMD_OP_DESTROY_SQ, MLX5_EVENT_QUEUE_TYPE_SQ },
};

static const u8 states[] = {
	[IB_WQS_RESET] = MLX5_RQC_STATE_RST,
	[IB_WQS_RDY] = MLX5_RQC_STATE_RDY,
	[IB_WQS_ERR] = MLX5_RQC_STATE_ERR,
};

static void encode(const struct mlxr_dev *dev, const struct mlxr_eth_queue *queue,
		   const struct mlxr_eth_shape *shape, void *context)
{
	mlxr_encode_work_queue(MLX5_ADDR_OF(rqc, context, wq), MLX5_WQ_TYPE_CYCLIC, &queue->memory,
			       &shape->size, shape->pdn);
	MLX5_SET(rqc, context, cqn, shape->cqn);
	MLX5_SET(rqc, context, user_index, shape->user_index);
	MLX5_SET(rqc, context, ts_format, dev->caps.eth_timestamp_formats[queue->sends]);
	if (queue->sends) {
		MLX5_SET(sqc, context, wq.uar_page, shape->uar_page);
		MLX5_SET(sqc, context, tis_num_0, shape->tis);
		MLX5_SET(sqc, context, tis_lst_sz, 1);
		MLX5_SET(sqc, context, flush_in_error_en, 1);
	} else {
		MLX5_SET(rqc, context, vsd, !shape->strips_vlan);
		MLX5_SET(rqc, context, counter_set_id, dev->counter_set);
		MLX5_SET(rqc, context, flush_in_error_en, 1);
	}
}

static int destroy_in_firmware(struct mlxr_dev *dev, struct mlxr_eth_queue *queue, bool may_fail)
{
	const struct kind *kind = &kinds[queue->sends];

	return mlxr_cmd_destroy_queue(dev, kind->destroy, kind->name, queue->number, &queue->memory,
				      may_fail);
}

int mlxr_eth_queue_create(struct mlxr_context *context, struct mlxr_eth_queue *queue,
			  const struct mlxr_eth_shape *shape, struct mlxr_refusal *why)
{
	struct mlxr_dev *dev = mlxr_context_device(context);
	const struct kind *kind = &kinds[queue->sends];
	int length, err;
	void *command;

	err = mlxr_memory_pin(&context->records, &queue->memory, shape->ring,
			      mlxr_wq_bytes(&shape->size), shape->record, why);
	if (err)
		return err;
	err = -ENOMEM;
	command = mlxr_memory_command(&queue->memory, MLX5_ST_SZ_BYTES(create_rq_in), &length);
	if (command) {
		encode(dev, queue, shape, MLX5_ADDR_OF(create_rq_in, command, ctx));
		err = mlxr_cmd_create(dev, kind->create, command, length, &queue->number);
		kvfree(command);
	}
	if (err) {
		mlxr_memory_give_up(dev, &queue->memory, mlxr_never_ran(dev, err));
		return err;
	}

	queue->object.number = mlxr_queue_index(kind->in_events, queue->number);
	err = mlxr_object_publish(&dev->qps, &queue->object);
	if (err)
		destroy_in_firmware(dev, queue, false);
	queue->exists = !err;
	return err;
}

int mlxr_eth_queue_state(struct mlxr_dev *dev, struct mlxr_eth_queue *queue,
			 enum ib_wq_state *state)
{
	u32 reply[MLX5_ST_SZ_DW(query_rq_out)] = {};
	int err = queue->exists ? mlxr_cmd_on(dev, kinds[queue->sends].query, queue->number, reply,
					      sizeof(reply)) : 0;

	*state = min_t(u32, MLX5_GET(query_rq_out, reply, rq_context.state), IB_WQS_ERR);
	return err;
}

int mlxr_eth_queue_move(struct mlxr_dev *dev, struct mlxr_eth_queue *queue, enum ib_wq_state to,
			const u16 *setting)
{
	u32 command[MLX5_ST_SZ_DW(modify_rq_in)] __aligned(8) = {};
	enum ib_wq_state from;
	int err;

	/* The command names the state that it leaves, and the card enters ERR by itself. */
	err = mlxr_eth_queue_state(dev, queue, &from);
	if (err || !queue->exists || (from == to && !setting))
		return err;
	if (from == IB_WQS_ERR && to == IB_WQS_RDY)
		return -EINVAL;
	/* A queue that never ran has nothing to flush. */
	if (from == IB_WQS_RESET && to == IB_WQS_ERR)
		return 0;

	if (setting && queue->sends) {
		MLX5_SET(modify_sq_in, command, ctx.packet_pacing_rate_limit_index, *setting);
		MLX5_SET64(modify_sq_in, command, modify_bitmask, MLXR_MODIFY_SQ_RATE_INDEX);
	} else if (setting) {
		MLX5_SET(modify_rq_in, command, ctx.vsd, !*setting);
		MLX5_SET64(modify_rq_in, command, modify_bitmask,
			   MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_VSD);
	}
	MLX5_SET(modify_rq_in, command, rq_state, states[from]);
	MLX5_SET(modify_rq_in, command, ctx.state, states[to]);
	MLX5_SET(modify_rq_in, command, rqn, queue->number);
	MLX5_SET(modify_rq_in, command, opcode, kinds[queue->sends].modify);
	return mlxr_firmware(dev, "modify_qp or modify_wq", kinds[queue->sends].name, queue->number,
			     mlx5_cmd_exec_in(dev->mdev, modify_rq, command));
}

int mlxr_eth_queue_destroy(struct mlxr_dev *dev, struct mlxr_eth_queue *queue, bool may_fail)
{
	int err;

	if (!queue->exists)
		return 0;
	mlxr_object_unpublish(&dev->qps, &queue->object);
	err = destroy_in_firmware(dev, queue, may_fail);
	if (err)
		return mlxr_object_publish(&dev->qps, &queue->object) ?: err;
	queue->exists = false;
	return 0;
}
