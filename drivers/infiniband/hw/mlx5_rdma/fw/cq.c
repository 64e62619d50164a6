// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "compat/mlx5.h"
#include "fw/cq.h"
#include "fw/vectors.h"
#include "wq/cqe.h"

int mlxr_fw_cq_alloc(struct mlxr_dev *dev, struct mlxr_fw_cq *cq, struct mlxr_ring *ring,
		     struct mlxr_cq_shape *shape)
{
	int err;

	cq->object.uses.uar = mlxr_vector_uar(dev, cq->vector)->object.id;
	cq->object.memory = &cq->memory;
	err = mlxr_memory_alloc_node(dev->mdev, &cq->memory, shape->entries * shape->entry_bytes,
				     mlxr_vector_node(dev, cq->vector));
	if (err)
		return err;
	mlxr_cqe_ring_init(ring, cq->memory.buffer.frags, shape->entries, shape->entry_bytes);
	shape->uar_page = cq->object.uses.uar.number;
	cq->core.set_ci_db = cq->memory.record.db;
	cq->core.arm_db = cq->memory.record.db + 1;
	*cq->core.arm_db = cpu_to_be32(MLXR_CQ_RECORD_UNARMED);
	return 0;
}

int mlxr_fw_cq_create(struct mlxr_dev *dev, struct mlxr_fw_cq *cq, struct mlxr_cq_shape *shape)
{
	int err = mlx5_comp_eqn_get(dev->mdev, cq->vector, &shape->eqn);

	if (err)
		return err;
	cq->core.cqe_sz = shape->entry_bytes;
	return mlxr_object_create(dev, &cq->object, MLXR_CQ, shape);
}

int mlxr_fw_cq_create_private(struct mlxr_dev *dev, struct mlxr_fw_cq *cq, struct mlxr_ring *ring,
			      u32 entries)
{
	struct mlxr_cq_shape shape = { entries, sizeof(struct mlx5_cqe64) };
	int err = mlxr_fw_cq_alloc(dev, cq, ring, &shape);

	if (!err)
		err = mlxr_fw_cq_create(dev, cq, &shape);
	if (err)
		mlxr_object_destroy(dev, &cq->object);
	return err;
}

int mlxr_fw_cq_resize(struct mlxr_dev *dev, struct mlxr_fw_cq *cq, struct mlxr_memory *next,
		      const struct mlxr_cq_shape *shape)
{
	int length = MLX5_ST_SZ_BYTES(modify_cq_in) + next->buffer.npages * sizeof(__be64), err;
	void *in = kvzalloc(length, GFP_KERNEL);

	if (!in)
		return -ENOMEM;
	mlxr_memory_list_pages(next, in + MLX5_ST_SZ_BYTES(modify_cq_in));
	mlxr_encode_cq_ring(MLX5_ADDR_OF(modify_cq_in, in, cq_context), next, shape);
	MLX5_SET(modify_cq_in, in, cqn, cq->core.cqn);
	MLX5_SET(modify_cq_in, in, op_mod, MLX5_CQ_OPMOD_RESIZE);
	MLX5_SET(modify_cq_in, in, modify_field_select_resize_field_select,
		 MLX5_MODIFY_CQ_MASK_PG_SIZE | MLX5_MODIFY_CQ_MASK_PG_OFFSET |
		 MLX5_MODIFY_CQ_MASK_LOG_SIZE);
	err = mlx5_core_modify_cq(dev->mdev, &cq->core, in, length);
	kvfree(in);
	return mlxr_log_command(dev, "resize_cq", "CQ", cq->core.cqn, err);
}
