// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One WQE is in flight at a time. So the queue needs no bookkeeping and no memory beyond its own,
 * and a failure concerns only the caller, who resets the queue.
 */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "datapath/doorbell.h"
#include "fw/command.h"
#include "fw/fatal.h"
#include "fw/placeholders.h"
#include "mem/umr.h"
#include "wq/cqe.h"
#include "wq/registration.h"

#define RING_BLOCKS	8
#define LIST_BYTES	SZ_32K
#define LIST_WORDS	(LIST_BYTES / sizeof(__be64))
#define TIMEOUT		(20 * HZ)
#define DEATH_CHECK	(HZ / 10)

struct mlxr_umr_queue {
	struct mutex parts_mutex; /* making the parts, each on first use */
	__be64 *list;
	dma_addr_t list_dma;
	struct mlxr_mkey list_key;
	bool has_parts;

	struct mutex mutex; /* using the parts */
	bool is_ready;
	struct mlxr_fw_cq cq;
	struct mlxr_ring cq_ring;
	struct completion notified;
	struct mlxr_object qp;
	struct mlxr_qp_shape shape;
	struct mlxr_memory memory;
	struct mlxr_ring ring;
	u16 head;
};

struct umr_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_umr_ctrl_seg header;
	struct mlx5_mkey_seg fields;
	struct mlx5_wqe_data_seg list;
};

static void umr_interrupt(struct mlx5_core_cq *core, struct mlx5_eqe *eqe)
{
	complete(&container_of(core, struct mlxr_umr_queue, cq.core)->notified);
}

static int umr_create_qp(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	int err;

	queue->shape = (struct mlxr_qp_shape){
		.service_type = MLX5_QP_ST_REG_UMR,
		.sq = { RING_BLOCKS, ilog2(MLX5_SEND_WQE_BB) },
		.uar_page = dev->uar.id.number,
		.user_index = mlxr_no_user_index(&dev->caps),
		.is_privileged = true,
	};
	queue->qp.uses = mlxr_placeholders_for_qp(dev);
	queue->qp.uses.cq = queue->cq.object.id;
	queue->qp.uses.recv_cq = queue->cq.object.id;
	queue->qp.uses.uar = dev->uar.id;
	queue->qp.memory = &queue->memory;
	err = mlxr_memory_alloc(dev->mdev, &queue->memory, mlxr_wq_bytes(&queue->shape.sq));
	if (!err)
		err = mlxr_object_create(dev, &queue->qp, MLXR_QP, &queue->shape);
	if (err) {
		mlxr_object_destroy(dev, &queue->qp);
		return err;
	}
	mlxr_ring_init(&queue->ring, queue->memory.buffer.frags, 0, RING_BLOCKS,
		       queue->shape.sq.log_stride);
	return 0;
}

static int umr_move_qp(struct mlxr_dev *dev, struct mlxr_umr_queue *queue, u16 opcode)
{
	u32 in[MLX5_ST_SZ_DW(rst2init_qp_in)] __aligned(8) = {};

	mlxr_encode_qp_move(in, opcode, &queue->qp, &queue->shape);
	MLX5_SET(rst2init_qp_in, in, qpc.mtu, IB_MTU_4096);
	MLX5_SET(rst2init_qp_in, in, qpc.log_msg_max, ilog2(SZ_4K));
	return mlxr_cmd_insist(dev, in, sizeof(in));
}

/* Returns the entry's opcode, or MLX5_CQE_INVALID when there is none. */
static u8 umr_take_cqe(struct mlxr_umr_queue *queue)
{
	struct mlx5_cqe64 *cqe = mlxr_cqe_at(&queue->cq_ring, queue->cq.core.cons_index);
	u8 opcode;

	if (!cqe)
		return MLX5_CQE_INVALID;
	opcode = get_cqe_opcode(cqe);
	queue->cq.core.cons_index++;
	/* The entry is read before the card may write it again. */
	dma_rmb();
	mlx5_cq_set_ci(&queue->cq.core);
	return opcode;
}

/* Once this succeeds, the card has given up whatever the queue held. */
static int umr_reset_qp(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	int err = mlxr_cmd_quiesce(dev, MLX5_CMD_OP_2RST_QP, &queue->qp);

	queue->is_ready = false;
	if (err)
		return err;
	while (umr_take_cqe(queue) != MLX5_CQE_INVALID)
		;
	queue->head = 0;
	queue->memory.record.db[MLX5_SND_DBR] = 0;
	return 0;
}

static int umr_make_parts(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	struct mlxr_mkey_shape all_memory = { MLX5_MKC_ACCESS_MODE_PA, .covers_all = true };
	int err = 0;

	if (!queue->list)
		queue->list = dma_alloc_coherent(&dev->mdev->pdev->dev, LIST_BYTES,
						 &queue->list_dma, GFP_KERNEL | __GFP_NOWARN);
	if (!queue->list)
		return -ENOMEM;
	if (!mlxr_object_exists(&queue->list_key.object))
		err = mlxr_mkey_create(dev, "reg_mr", &queue->list_key, NULL, &all_memory);
	if (!err && !mlxr_object_exists(&queue->cq.object))
		err = mlxr_fw_cq_create_private(dev, &queue->cq, &queue->cq_ring);
	if (!err && !mlxr_object_exists(&queue->qp))
		err = umr_create_qp(dev, queue);
	/* Pairs with umr_need_parts(). */
	smp_store_release(&queue->has_parts, !err);
	return err;
}

static int umr_need_parts(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	int err;

	/* An MMU notifier must not wait for the mutex of an allocator. */
	if (smp_load_acquire(&queue->has_parts))
		return 0;
	mutex_lock(&queue->parts_mutex);
	err = umr_make_parts(dev, queue);
	mutex_unlock(&queue->parts_mutex);
	return err;
}

static int umr_ready_qp(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	static const u16 moves[] = {
		MLX5_CMD_OP_RST2INIT_QP, MLX5_CMD_OP_INIT2RTR_QP, MLX5_CMD_OP_RTR2RTS_QP,
	};
	int err = umr_reset_qp(dev, queue), i;

	for (i = 0; i < ARRAY_SIZE(moves) && !err; i++)
		err = umr_move_qp(dev, queue, moves[i]);
	queue->is_ready = !err;
	return err;
}

static int umr_await_cqe(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	struct mlx5_core_cq *core = &queue->cq.core;
	unsigned long deadline = jiffies + TIMEOUT;
	u8 opcode;

	while ((opcode = umr_take_cqe(queue)) == MLX5_CQE_INVALID) {
		mlxr_card_check(dev);
		if (mlxr_card_is_dead(dev))
			return -EIO;
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		reinit_completion(&queue->notified);
		mlx5_cq_arm(core, MLX5_CQ_DB_REQ_NOT, dev->uar_map, core->cons_index);
		wait_for_completion_timeout(&queue->notified, DEATH_CHECK);
	}
	return opcode == MLX5_CQE_REQ ? 0 : -EIO;
}

/* Loads @entries of the list at entry @first, and changes the fields in @mask. */
static int umr_post_and_wait(struct mlxr_dev *dev, const struct mlxr_key_change *change, u64 mask,
			     u64 first, u32 entries)
{
	struct mlxr_umr_queue *queue = dev->mem->umr;
	u32 used = entries * sizeof(*queue->list), bytes = ALIGN(used, MLXR_LIST_UNIT);
	u32 size = bytes ? sizeof(struct umr_wqe) : offsetof(struct umr_wqe, list);
	u64 octowords = first * sizeof(*queue->list) / MLXR_OCTOWORD;
	/* A process can free a live key by itself, which must not make an invalidation fail. */
	u8 check = change->mask & MLX5_MKEY_MASK_FREE ? MLXR_KEY_MUST_BE_FREE : 0;
	struct umr_wqe wqe = { .fields = change->fields };

	mlxr_write_control(&wqe.control, queue->head, MLX5_OPCODE_UMR,
			   mlxr_control_qpn(queue->qp.id.number), size / MLX5_SEND_WQE_DS,
			   cpu_to_be32(MLX5_WQE_CTRL_CQ_UPDATE | MLX5_FENCE_MODE_INITIATOR_SMALL),
			   cpu_to_be32(change->key));
	mlxr_write_umr(&wqe.header, bytes ? check : MLX5_UMR_INLINE, bytes, mask);
	if (octowords) {
		wqe.header.flags |= MLX5_UMR_TRANSLATION_OFFSET_EN;
		wqe.header.xlt_offset_47_16 = cpu_to_be32(octowords >> 16);
		wqe.header.xlt_offset = cpu_to_be16(octowords);
	}
	memset(queue->list + entries, 0, bytes - used);
	mlxr_write_data(&wqe.list, queue->list_dma, bytes, queue->list_key.key);

	mlxr_ring_write(&queue->ring, queue->head, &wqe, size);
	queue->head += DIV_ROUND_UP(size, MLX5_SEND_WQE_BB);
	mlxr_ring_doorbell(&queue->memory.record.db[MLX5_SND_DBR], queue->head,
			   dev->uar_map + MLX5_BF_OFFSET, &wqe.control);
	return umr_await_cqe(dev, queue);
}

/* The key stays free until the last WQE, so it never has half a list. */
static int umr_load_and_change(struct mlxr_dev *dev, const struct mlxr_key_change *change)
{
	struct ib_block_iter block;
	u32 entries = 0;
	u64 first = 0;

	if (change->fill) {
		change->fill(change->source, dev->mem->umr->list, change->first, change->count);
		return umr_post_and_wait(dev, change, change->mask, change->first, change->count);
	}
	if (!change->umem)
		return umr_post_and_wait(dev, change, change->mask, 0, 0);
	rdma_umem_for_each_dma_block(change->umem, &block, BIT(change->page_shift)) {
		if (entries == LIST_WORDS) {
			int err = umr_post_and_wait(dev, change, 0, first, entries);

			if (err)
				return err;
			first += entries;
			entries = 0;
		}
		dev->mem->umr->list[entries++] = mlxr_mtt(rdma_block_iter_dma_address(&block));
	}
	return umr_post_and_wait(dev, change, change->mask, first, entries);
}

static int umr_apply_piece(struct mlxr_dev *dev, const struct mlxr_key_change *change)
{
	struct mlxr_umr_queue *queue = dev->mem->umr;
	unsigned int flags;
	int err;

	mlxr_card_check(dev);
	err = mlxr_card_is_dead(dev) ? -EIO : umr_need_parts(dev, queue);
	if (err)
		return err;
	/* Recovery allocates, and reclaim would call an MMU notifier that needs this queue. */
	flags = memalloc_noreclaim_save();
	mutex_lock(&queue->mutex);
	err = queue->is_ready ? 0 : umr_ready_qp(dev, queue);
	if (!err)
		err = umr_load_and_change(dev, change);
	if (err && queue->is_ready) {
		ibdev_warn_ratelimited(&dev->ibdev, "changing key %#x failed (%pe)\n", change->key,
				       ERR_PTR(err));
		/* A WQE that ran later would load another key's list. */
		if (umr_reset_qp(dev, queue) && err == -ETIMEDOUT)
			mlxr_card_reset(dev, queue->qp.id);
	}
	mutex_unlock(&queue->mutex);
	memalloc_noreclaim_restore(flags);
	return err;
}

/* A long list lets others in between its pieces, since reclaim may be waiting. */
int mlxr_umr_apply(struct mlxr_dev *dev, const struct mlxr_key_change *change)
{
	struct mlxr_key_change piece = *change;
	u64 end = change->first + change->count;

	piece.mask = 0;
	piece.count = LIST_WORDS;
	for (; end - piece.first > LIST_WORDS; piece.first += LIST_WORDS) {
		int err = fatal_signal_pending(current) ? -EINTR : umr_apply_piece(dev, &piece);

		if (err)
			return err;
	}
	piece.mask = change->mask;
	piece.count = end - piece.first;
	return umr_apply_piece(dev, &piece);
}

int mlxr_umr_revoke(struct mlxr_dev *dev, u32 key)
{
	const struct mlxr_key_change change = {
		.key = key,
		.mask = MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_PD,
		.fields.status = MLX5_MKEY_STATUS_FREE,
		.fields.flags_pd = cpu_to_be32(dev->placeholders->pd.id.number),
	};

	return mlxr_umr_apply(dev, &change);
}

int mlxr_umr_start(struct mlxr_dev *dev)
{
	dev->mem->umr = kzalloc(sizeof(*dev->mem->umr), GFP_KERNEL);
	if (!dev->mem->umr)
		return -ENOMEM;
	mutex_init(&dev->mem->umr->parts_mutex);
	mutex_init(&dev->mem->umr->mutex);
	init_completion(&dev->mem->umr->notified);
	dev->mem->umr->cq.core.comp = umr_interrupt;
	return 0;
}

void mlxr_umr_stop(struct mlxr_dev *dev)
{
	struct mlxr_umr_queue *queue = dev->mem->umr;

	mlxr_object_destroy(dev, &queue->qp);
	mlxr_object_destroy(dev, &queue->cq.object);
	mlxr_object_destroy(dev, &queue->list_key.object);
	if (queue->list)
		dma_free_coherent(&dev->mdev->pdev->dev, LIST_BYTES, queue->list, queue->list_dma);
	kfree(queue);
}
