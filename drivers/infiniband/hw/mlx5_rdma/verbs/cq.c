// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "compat/mlx5.h"
#include "datapath/queues.h"
#include "fw/command.h"
#include "verbs/verbs.h"
#include "wq/cqe.h"

static void notify(struct mlx5_core_cq *core, struct mlx5_eqe *eqe)
{
	struct ib_cq *ibcq = &container_of(core, struct mlxr_cq, core)->ibcq;

	if (ibcq->comp_handler)
		ibcq->comp_handler(ibcq, ibcq->cq_context);
}

static void report_error(struct mlx5_core_cq *core, enum mlx5_event type)
{
	struct ib_cq *ibcq = &container_of(core, struct mlxr_cq, core)->ibcq;
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

static void encode_ring(void *context, const struct mlxr_queue_memory *memory,
			const struct mlxr_ring *ring)
{
	MLX5_SET(cqc, context, log_page_size, mlxr_memory_log_page_size(memory));
	MLX5_SET(cqc, context, log_cq_size, ilog2(ring->mask + 1));
	MLX5_SET(cqc, context, cqe_sz, cqe_sz_to_mlx_sz(BIT(ring->log_stride), 0));
}

static int create_in_firmware(struct mlxr_dev *dev, struct mlxr_cq *cq, u32 vector)
{
	u32 reply[MLX5_ST_SZ_DW(create_cq_out)];
	void *command, *context;
	int eqn, length, err;

	err = mlx5_comp_eqn_get(dev->mdev, vector, &eqn);
	if (err)
		return err;
	command = mlxr_memory_command(&cq->memory, MLX5_ST_SZ_BYTES(create_cq_in), &length);
	if (!command)
		return -ENOMEM;

	context = MLX5_ADDR_OF(create_cq_in, command, cq_context);
	MLX5_SET64(cqc, context, dbr_addr, cq->memory.record.dma);
	encode_ring(context, &cq->memory, &cq->ring);
	MLX5_SET(cqc, context, c_eqn_or_apu_element, eqn);
	MLX5_SET(cqc, context, uar_page, dev->uar.up->index);

	err = mlx5_core_create_cq(dev->mdev, &cq->core, command, length, reply, sizeof(reply));
	kvfree(command);
	return err;
}

static int check_request(struct mlxr_dev *dev, const struct ib_cq_init_attr *attr)
{
	struct mlxr_refusal why;
	int err;

	if (attr->flags)
		err = mlxr_refuse_value(&why, -EOPNOTSUPP, "the device lacks flags", attr->flags);
	else
		err = mlxr_check_limit(&why, "cqe", attr->cqe, dev->caps.max_cq_entries - 1) ?:
		      mlxr_check_limit(&why, "comp_vector", attr->comp_vector,
				       dev->ibdev.num_comp_vectors - 1);
	return err ? mlxr_log_refusal(dev, "create_cq", 0, &why, err) : 0;
}

int mlxr_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		   struct mlxr_cq_user_data *user)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibcq->device);
	struct mlxr_cq *cq = to_mlxr_cq(ibcq);
	/* The card then writes whole cache lines. */
	u32 entry_bytes = cache_line_size() == 128 ? 128 : 64;
	u32 entries;
	int err;

	err = check_request(dev, attr);
	if (err)
		return err;
	entries = roundup_pow_of_two(attr->cqe + 1);
	err = mlxr_memory_alloc(dev->mdev, &cq->memory, entries * entry_bytes);
	if (err)
		return err;

	spin_lock_init(&cq->lock);
	mutex_init(&cq->resize_mutex);
	mlxr_cqe_ring_init(&cq->ring, cq->memory.buffer.frags, entries, entry_bytes);
	cq->next_ring = cq->ring;
	ibcq->cqe = entries - 1;
	cq->uar = dev->uar.up->map;
	cq->core.cqe_sz = entry_bytes;
	cq->core.set_ci_db = cq->memory.record.db;
	cq->core.arm_db = cq->memory.record.db + 1;
	*cq->core.arm_db = cpu_to_be32(MLXR_CQ_RECORD_UNARMED);
	cq->core.comp = notify;
	cq->core.event = report_error;

	err = create_in_firmware(dev, cq, attr->comp_vector);
	if (err)
		mlxr_memory_free(dev->mdev, &cq->memory);
	return err;
}

int mlxr_modify_cq(struct ib_cq *ibcq, u16 count, u16 period)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibcq->device);
	struct mlxr_refusal why;

	if (!dev->caps.cq_moderation)
		return -EOPNOTSUPP;
	if (mlxr_check_limit(&why, "period", period, MLXR_MAX_CQ_PERIOD))
		return mlxr_log_refusal(dev, "modify_cq", 0, &why, -EINVAL);
	return mlx5_core_modify_cq_moderation(dev->mdev, &to_mlxr_cq(ibcq)->core, period, count);
}

static int resize_in_firmware(struct mlxr_dev *dev, struct mlxr_cq *cq,
			      struct mlxr_queue_memory *next)
{
	int length, err;
	void *command = mlxr_memory_command(next, MLX5_ST_SZ_BYTES(modify_cq_in), &length);

	if (!command)
		return -ENOMEM;
	encode_ring(MLX5_ADDR_OF(modify_cq_in, command, cq_context), next, &cq->next_ring);
	MLX5_SET(modify_cq_in, command, cqn, cq->core.cqn);
	MLX5_SET(modify_cq_in, command, op_mod, MLX5_CQ_OPMOD_RESIZE);
	MLX5_SET(modify_cq_in, command, modify_field_select_resize_field_select,
		 MLX5_MODIFY_CQ_MASK_PG_SIZE | MLX5_MODIFY_CQ_MASK_PG_OFFSET |
		 MLX5_MODIFY_CQ_MASK_LOG_SIZE);
	err = mlx5_core_modify_cq(dev->mdev, &cq->core, command, length);
	kvfree(command);
	return err;
}

static int replace_ring(struct mlxr_dev *dev, struct mlxr_cq *cq, u32 entries)
{
	struct mlxr_queue_memory next = {};
	struct mlxr_ring ring;
	int err;

	err = mlx5_frag_buf_alloc_node(dev->mdev, entries * cq->core.cqe_sz, &next.buffer,
				       dev->mdev->priv.numa_node);
	if (err)
		return err;
	mlxr_cqe_ring_init(&ring, next.buffer.frags, entries, cq->core.cqe_sz);
	spin_lock_irq(&cq->lock);
	cq->next_ring = ring;
	spin_unlock_irq(&cq->lock);

	err = resize_in_firmware(dev, cq, &next);
	if (!err) {
		mlxr_cq_finish_resize(cq);
		swap(cq->memory.buffer, next.buffer);
	}
	/* A command that timed out may yet run, and the card would then write to the new ring. */
	if (err != -ETIMEDOUT)
		mlx5_frag_buf_free(dev->mdev, &next.buffer);
	return err;
}

int mlxr_resize_cq(struct ib_cq *ibcq, int cqe, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibcq->device);
	struct mlxr_cq *cq = to_mlxr_cq(ibcq);
	struct mlxr_refusal why;
	int err = 0;

	if (!dev->caps.cq_resize)
		return -EOPNOTSUPP;
	if (cqe < 1 || cqe >= dev->caps.max_cq_entries) {
		mlxr_refuse(&why, -EINVAL, "cqe", cqe, "is outside 1 to",
			    dev->caps.max_cq_entries - 1);
		return mlxr_log_refusal(dev, "resize_cq", 0, &why, -EINVAL);
	}

	mutex_lock(&cq->resize_mutex);
	if (roundup_pow_of_two(cqe + 1) != ibcq->cqe + 1)
		err = replace_ring(dev, cq, roundup_pow_of_two(cqe + 1));
	mutex_unlock(&cq->resize_mutex);
	return err;
}

int mlxr_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibcq->device);
	struct mlxr_cq *cq = to_mlxr_cq(ibcq);

	if (mlxr_destroyed(dev, "CQ", cq->core.cqn, mlx5_core_destroy_cq(dev->mdev, &cq->core)))
		mlxr_memory_free(dev->mdev, &cq->memory);
	else
		/* The core waits for a running handler only when the command succeeds. */
		synchronize_irq(cq->core.irqn);
	return 0;
}
