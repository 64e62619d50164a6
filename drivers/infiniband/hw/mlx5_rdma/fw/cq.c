// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "compat/mlx5.h"
#include "fw/command.h"
#include "fw/cq.h"
#include "wq/cqe.h"

#define PRIVATE_ENTRIES 4

int mlxr_cq_alloc(struct mlxr_dev *dev, struct mlx5_core_cq *core, struct mlxr_queue_memory *memory,
		  struct mlxr_ring *ring, struct mlxr_cq_shape *shape)
{
	int err = mlxr_memory_alloc(dev->mdev, memory, shape->entries * shape->entry_bytes);

	if (err)
		return err;
	mlxr_cqe_ring_init(ring, memory->buffer.frags, shape->entries, shape->entry_bytes);
	shape->uar_page = dev->uar.up->index;
	core->set_ci_db = memory->record.db;
	core->arm_db = memory->record.db + 1;
	*core->arm_db = cpu_to_be32(MLXR_CQ_RECORD_UNARMED);
	return 0;
}

static void encode_ring(void *context, const struct mlxr_queue_memory *memory,
			const struct mlxr_cq_shape *shape)
{
	MLX5_SET(cqc, context, log_page_size, mlxr_memory_log_page_size(memory));
	MLX5_SET(cqc, context, log_cq_size, ilog2(shape->entries));
	MLX5_SET(cqc, context, cqe_sz, cqe_sz_to_mlx_sz(shape->entry_bytes, shape->padded));
}

int mlxr_cmd_create_cq(struct mlxr_dev *dev, struct mlx5_core_cq *core,
		       struct mlxr_queue_memory *memory, const struct mlxr_cq_shape *shape)
{
	u32 reply[MLX5_ST_SZ_DW(create_cq_out)];
	void *command, *context;
	int eqn, length, err;

	command = mlxr_memory_command(memory, MLX5_ST_SZ_BYTES(create_cq_in), &length);
	err = command ? mlx5_comp_eqn_get(dev->mdev, shape->vector, &eqn) : -ENOMEM;
	if (!err) {
		core->cqe_sz = shape->entry_bytes;
		context = MLX5_ADDR_OF(create_cq_in, command, cq_context);
		MLX5_SET64(cqc, context, dbr_addr, memory->record.dma);
		encode_ring(context, memory, shape);
		MLX5_SET(cqc, context, c_eqn_or_apu_element, eqn);
		MLX5_SET(cqc, context, uar_page, shape->uar_page);
		MLX5_SET(cqc, context, oi, shape->ignore_overrun);
		err = mlxr_firmware(dev, "create_cq", "CQ", 0,
				    mlx5_core_create_cq(dev->mdev, core, command, length, reply,
							sizeof(reply)));
	}
	if (err)
		mlxr_memory_give_up(dev, memory, mlxr_never_ran(dev, err));
	kvfree(command);
	return err;
}

int mlxr_cmd_resize_cq(struct mlxr_dev *dev, struct mlx5_core_cq *core,
		       struct mlxr_queue_memory *next, const struct mlxr_cq_shape *shape)
{
	int length, err;
	void *command = mlxr_memory_command(next, MLX5_ST_SZ_BYTES(modify_cq_in), &length);

	if (!command)
		return -ENOMEM;
	encode_ring(MLX5_ADDR_OF(modify_cq_in, command, cq_context), next, shape);
	MLX5_SET(modify_cq_in, command, cqn, core->cqn);
	MLX5_SET(modify_cq_in, command, op_mod, MLX5_CQ_OPMOD_RESIZE);
	MLX5_SET(modify_cq_in, command, modify_field_select_resize_field_select,
		 MLX5_MODIFY_CQ_MASK_PG_SIZE | MLX5_MODIFY_CQ_MASK_PG_OFFSET |
		 MLX5_MODIFY_CQ_MASK_LOG_SIZE);
	err = mlxr_firmware(dev, "resize_cq", "CQ", core->cqn,
			    mlx5_core_modify_cq(dev->mdev, core, command, length));
	kvfree(command);
	return err;
}

int mlxr_cmd_destroy_cq(struct mlxr_dev *dev, struct mlx5_core_cq *core,
			struct mlxr_queue_memory *memory, bool may_fail)
{
	const u16 opcode = MLX5_CMD_OP_DESTROY_CQ;
	int err;

	if (!core->eq)
		return mlxr_cmd_destroy_queue(dev, opcode, "CQ", core->cqn, memory, may_fail);
	err = mlx5_core_destroy_cq(dev->mdev, core);
	/* The core has let go of the CQ, but waits for its handlers only after a success. */
	if (err) {
		synchronize_irq(core->irqn);
		mlx5_cq_put(core);
		wait_for_completion(&core->free);
		core->eq = NULL;
	}
	if (err == -ENOMEM)
		err = mlxr_cmd_quiesce(dev, opcode, core->cqn);
	if (may_fail && mlxr_is_refusal(dev, err))
		return err;
	mlxr_memory_give_up(dev, memory, mlxr_destroyed(dev, opcode, "CQ", core->cqn, err));
	return 0;
}

int mlxr_private_cq_create(struct mlxr_dev *dev, struct mlxr_private_cq *cq)
{
	struct mlxr_cq_shape shape = { PRIVATE_ENTRIES, sizeof(struct mlx5_cqe64) };

	return mlxr_cq_alloc(dev, &cq->core, &cq->memory, &cq->ring, &shape) ?:
	       mlxr_cmd_create_cq(dev, &cq->core, &cq->memory, &shape);
}
