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
#include "mem/key.h"
#include "mem/umr.h"
#include "wq/cqe.h"
#include "wq/umr.h"

#define RING_BLOCKS	8
#define LIST_BYTES	SZ_32K
#define LIST_WORDS	(LIST_BYTES / sizeof(__be64))
#define TIMEOUT		(20 * HZ)
#define DEATH_CHECK	(HZ / 10)

struct mlxr_umr_queue {
	struct mutex parts_mutex; /* making the parts, each on first use */
	__be64 *list;
	dma_addr_t list_dma;
	u32 list_key;
	bool has_key, has_cq, has_qp;

	struct mutex mutex; /* using the parts */
	bool is_ready;
	struct mlxr_private_cq cq;
	struct completion notified;
	struct mlxr_queue_memory memory;
	struct mlxr_ring ring;
	u32 qpn;
	u16 head;
};

struct umr_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_umr_ctrl_seg header;
	struct mlx5_mkey_seg fields;
	struct mlx5_wqe_data_seg list;
};

static void notify(struct mlx5_core_cq *core, struct mlx5_eqe *eqe)
{
	complete(&container_of(core, struct mlxr_umr_queue, cq.core)->notified);
}

static int create_list_key(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	u32 command[MLX5_ST_SZ_DW(create_mkey_in)] __aligned(8) = {};
	void *key = MLX5_ADDR_OF(create_mkey_in, command, memory_key_mkey_entry);

	MLX5_SET(mkc, key, length64, 1);
	MLX5_SET(mkc, key, lr, 1);
	MLX5_SET(mkc, key, pd, dev->placeholders->pdn);
	MLX5_SET(mkc, key, qpn, MLXR_MKEY_ANY_QP);
	return mlxr_firmware(dev, "reg_mr", "key for page lists", 0,
			     mlx5_core_create_mkey(dev->mdev, &queue->list_key, command,
						   sizeof(command)));
}

/* The fields that creation sets and that each transition repeats. */
static void encode_identity(struct mlxr_dev *dev, const struct mlxr_umr_queue *queue, void *qpc)
{
	MLX5_SET(qpc, qpc, st, MLX5_QP_ST_REG_UMR);
	MLX5_SET(qpc, qpc, pm_state, MLX5_QP_PM_MIGRATED);
	MLX5_SET(qpc, qpc, pd, dev->placeholders->pdn);
	MLX5_SET(qpc, qpc, cqn_snd, queue->cq.core.cqn);
	MLX5_SET(qpc, qpc, cqn_rcv, queue->cq.core.cqn);
	MLX5_SET64(qpc, qpc, dbr_addr, queue->memory.record.dma);
}

static int create_qp(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	void *command, *qpc;
	int length, err;

	err = mlxr_memory_alloc(dev->mdev, &queue->memory, RING_BLOCKS * MLX5_SEND_WQE_BB);
	if (err)
		return err;
	mlxr_ring_init(&queue->ring, queue->memory.buffer.frags, 0, RING_BLOCKS,
		       ilog2(MLX5_SEND_WQE_BB));

	err = -ENOMEM;
	command = mlxr_memory_command(&queue->memory, MLX5_ST_SZ_BYTES(create_qp_in), &length);
	if (command) {
		qpc = MLX5_ADDR_OF(create_qp_in, command, qpc);
		encode_identity(dev, queue, qpc);
		MLX5_SET(qpc, qpc, fre, 1);
		MLX5_SET(qpc, qpc, log_sq_size, ilog2(RING_BLOCKS));
		MLX5_SET(qpc, qpc, log_page_size, mlxr_memory_log_page_size(&queue->memory));
		MLX5_SET(qpc, qpc, uar_page, dev->uar.index);
		MLX5_SET(qpc, qpc, rq_type, MLX5_ZERO_LEN_RQ);
		MLX5_SET(qpc, qpc, srqn_rmpn_xrqn, dev->placeholders->srq.number);
		MLX5_SET(qpc, qpc, xrcd, dev->placeholders->xrcdn);
		MLX5_SET(qpc, qpc, ts_format, dev->caps.timestamp_format);
		MLX5_SET(qpc, qpc, user_index, mlxr_no_user_index(&dev->caps));
		err = mlxr_cmd_create(dev, MLX5_CMD_OP_CREATE_QP, command, length, &queue->qpn);
	}
	if (err)
		mlxr_memory_give_up(dev, &queue->memory, mlxr_never_ran(dev, err));
	kvfree(command);
	return err;
}

static int transit(struct mlxr_dev *dev, struct mlxr_umr_queue *queue, u16 opcode)
{
	u32 command[MLX5_ST_SZ_DW(rst2init_qp_in)] __aligned(8) = {};
	void *qpc = MLX5_ADDR_OF(rst2init_qp_in, command, qpc);

	encode_identity(dev, queue, qpc);
	MLX5_SET(qpc, qpc, primary_address_path.vhca_port_num, MLXR_PORT);
	MLX5_SET(qpc, qpc, mtu, IB_MTU_4096);
	MLX5_SET(qpc, qpc, log_msg_max, ilog2(SZ_4K));
	MLX5_SET(qpc, qpc, rlky, opcode == MLX5_CMD_OP_RST2INIT_QP);
	MLX5_SET(rst2init_qp_in, command, qpn, queue->qpn);
	MLX5_SET(rst2init_qp_in, command, opcode, opcode);
	return mlxr_cmd_insist(dev, command, sizeof(command));
}

/* Returns the entry's opcode, or MLX5_CQE_INVALID when there is none. */
static u8 take_completion(struct mlxr_private_cq *cq)
{
	struct mlx5_cqe64 *cqe = mlxr_cqe_at(&cq->ring, cq->core.cons_index);
	u8 opcode;

	if (!cqe)
		return MLX5_CQE_INVALID;
	opcode = get_cqe_opcode(cqe);
	cq->core.cons_index++;
	/* The entry is read before the card may write it again. */
	dma_rmb();
	mlx5_cq_set_ci(&cq->core);
	return opcode;
}

/* Once this succeeds, the card has given up whatever the queue held. */
static int reset(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	int err = mlxr_cmd_quiesce(dev, MLX5_CMD_OP_2RST_QP, queue->qpn);

	queue->is_ready = false;
	if (err)
		return err;
	while (take_completion(&queue->cq) != MLX5_CQE_INVALID)
		;
	queue->head = 0;
	queue->memory.record.db[MLX5_SND_DBR] = 0;
	return 0;
}

static int make_parts(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	int err = 0;

	if (!queue->list)
		queue->list = dma_alloc_coherent(&dev->mdev->pdev->dev, LIST_BYTES,
						 &queue->list_dma, GFP_KERNEL | __GFP_NOWARN);
	if (!queue->list)
		return -ENOMEM;
	if (!queue->has_key) {
		err = create_list_key(dev, queue);
		queue->has_key = !err;
	}
	if (!err && !queue->has_cq) {
		err = mlxr_private_cq_create(dev, &queue->cq);
		queue->has_cq = !err;
	}
	if (!err && !queue->has_qp) {
		err = create_qp(dev, queue);
		/* Pairs with need_parts(). */
		smp_store_release(&queue->has_qp, !err);
	}
	return err;
}

static int need_parts(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	int err;

	/* The QP is made last. An MMU notifier must not wait for the mutex of an allocator. */
	if (smp_load_acquire(&queue->has_qp))
		return 0;
	mutex_lock(&queue->parts_mutex);
	err = make_parts(dev, queue);
	mutex_unlock(&queue->parts_mutex);
	return err;
}

static int make_ready(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	int err = reset(dev, queue) ?:
		  transit(dev, queue, MLX5_CMD_OP_RST2INIT_QP) ?:
		  transit(dev, queue, MLX5_CMD_OP_INIT2RTR_QP) ?:
		  transit(dev, queue, MLX5_CMD_OP_RTR2RTS_QP);

	queue->is_ready = !err;
	return err;
}

static int await_completion(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	struct mlx5_core_cq *core = &queue->cq.core;
	unsigned long deadline = jiffies + TIMEOUT;
	u8 opcode;

	while ((opcode = take_completion(&queue->cq)) == MLX5_CQE_INVALID) {
		if (mlxr_card_is_dead(dev))
			return -EIO;
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		reinit_completion(&queue->notified);
		mlx5_cq_arm(core, MLX5_CQ_DB_REQ_NOT, dev->uar.up->map, core->cons_index);
		wait_for_completion_timeout(&queue->notified, DEATH_CHECK);
	}
	return opcode == MLX5_CQE_REQ ? 0 : -EIO;
}

/* Loads @entries of the list at entry @first, and changes the fields in @mask. */
static int run(struct mlxr_dev *dev, const struct mlxr_key_change *change, u64 mask, u64 first,
	       u32 entries)
{
	struct mlxr_umr_queue *queue = dev->umr;
	u32 used = entries * sizeof(*queue->list), bytes = ALIGN(used, MLXR_LIST_UNIT);
	u32 size = bytes ? sizeof(struct umr_wqe) : offsetof(struct umr_wqe, list);
	u64 octowords = first * sizeof(*queue->list) / MLXR_OCTOWORD;
	/* A process can free a live key by itself, which must not make an invalidation fail. */
	u8 check = change->mask & MLX5_MKEY_MASK_FREE ? MLXR_KEY_MUST_BE_FREE : 0;
	struct umr_wqe wqe = { .fields = change->fields };

	mlxr_write_control(&wqe.control, queue->head, MLX5_OPCODE_UMR,
			   mlxr_control_qpn(queue->qpn), size / MLX5_SEND_WQE_DS,
			   cpu_to_be32(MLX5_WQE_CTRL_CQ_UPDATE | MLX5_FENCE_MODE_INITIATOR_SMALL),
			   cpu_to_be32(change->key));
	mlxr_write_umr(&wqe.header, bytes ? check : MLX5_UMR_INLINE, bytes, mask);
	if (octowords) {
		wqe.header.flags |= MLX5_UMR_TRANSLATION_OFFSET_EN;
		wqe.header.xlt_offset_47_16 = cpu_to_be32(octowords >> 16);
		wqe.header.xlt_offset = cpu_to_be16(octowords);
	}
	memset(queue->list + entries, 0, bytes - used);
	mlxr_write_data(&wqe.list, queue->list_dma, bytes, queue->list_key);

	mlxr_ring_write(&queue->ring, queue->head, &wqe, size);
	queue->head += DIV_ROUND_UP(size, MLX5_SEND_WQE_BB);
	mlxr_ring_doorbell(&queue->memory.record.db[MLX5_SND_DBR], queue->head, dev->uar.map,
			   &wqe.control);
	return await_completion(dev, queue);
}

/* The key stays free until the last WQE, so it never has half a list. */
static int load_and_change(struct mlxr_dev *dev, const struct mlxr_key_change *change)
{
	struct ib_block_iter block;
	u32 entries = 0;
	u64 first = 0;

	if (change->fill) {
		change->fill(change->source, dev->umr->list, change->first, change->count);
		return run(dev, change, change->mask, change->first, change->count);
	}
	if (!change->umem)
		return run(dev, change, change->mask, 0, 0);
	rdma_umem_for_each_dma_block(change->umem, &block, BIT(change->page_shift)) {
		if (entries == LIST_WORDS) {
			int err = run(dev, change, 0, first, entries);

			if (err)
				return err;
			first += entries;
			entries = 0;
		}
		dev->umr->list[entries++] = mlxr_page_entry(rdma_block_iter_dma_address(&block));
	}
	return run(dev, change, change->mask, first, entries);
}

static int apply(struct mlxr_dev *dev, const struct mlxr_key_change *change)
{
	struct mlxr_umr_queue *queue = dev->umr;
	int err = mlxr_card_is_dead(dev) ? -EIO : need_parts(dev, queue);
	unsigned int flags;

	if (err)
		return err;
	/* Recovery allocates, and reclaim would call an MMU notifier that needs this queue. */
	flags = memalloc_noreclaim_save();
	mutex_lock(&queue->mutex);
	err = queue->is_ready ? 0 : make_ready(dev, queue);
	err = err ?: load_and_change(dev, change);
	if (err && queue->is_ready) {
		ibdev_warn_ratelimited(&dev->ibdev, "changing key %#x failed (%pe)\n", change->key,
				       ERR_PTR(err));
		/* A WQE that ran later would load another key's list. */
		if (reset(dev, queue) && err == -ETIMEDOUT)
			mlxr_card_stop(dev, "QP", queue->qpn);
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
		int err = fatal_signal_pending(current) ? -EINTR : apply(dev, &piece);

		if (err)
			return err;
	}
	piece.mask = change->mask;
	piece.count = end - piece.first;
	return apply(dev, &piece);
}

int mlxr_umr_revoke(struct mlxr_dev *dev, u32 key)
{
	const struct mlxr_key_change change = {
		.key = key,
		.mask = MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_PD,
		.fields.status = MLX5_MKEY_STATUS_FREE,
		.fields.flags_pd = cpu_to_be32(dev->placeholders->pdn),
	};

	return mlxr_umr_apply(dev, &change);
}

int mlxr_umr_start(struct mlxr_dev *dev)
{
	dev->umr = kzalloc(sizeof(*dev->umr), GFP_KERNEL);
	if (!dev->umr)
		return -ENOMEM;
	mutex_init(&dev->umr->parts_mutex);
	mutex_init(&dev->umr->mutex);
	init_completion(&dev->umr->notified);
	dev->umr->cq.core.comp = notify;
	return 0;
}

void mlxr_umr_stop(struct mlxr_dev *dev)
{
	struct mlxr_umr_queue *queue = dev->umr;

	if (queue->has_qp)
		mlxr_cmd_destroy_queue(dev, MLX5_CMD_OP_DESTROY_QP, "QP", queue->qpn,
				       &queue->memory, false);
	if (queue->has_cq)
		mlxr_cmd_destroy_cq(dev, &queue->cq.core, &queue->cq.memory, false);
	if (queue->has_key)
		mlxr_cmd_destroy_key(dev, queue->list_key);
	if (queue->list)
		dma_free_coherent(&dev->mdev->pdev->dev, LIST_BYTES, queue->list, queue->list_dma);
	kfree(queue);
}
