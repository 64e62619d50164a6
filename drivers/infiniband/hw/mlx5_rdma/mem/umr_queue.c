// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/mm.h>
#include <linux/semaphore.h>

#include "datapath/doorbell.h"
#include "fw/command.h"
#include "fw/fatal.h"
#include "fw/placeholders.h"
#include "mem/umr_queue.h"
#include "wq/cqe.h"
#include "wq/registration.h"

#define PLACES		64
#define LONG_PLACES	4
#define RING_BLOCKS	(4 * PLACES)
#define TIMEOUT		(20 * HZ)
#define DEATH_CHECK	(HZ / 10)

struct mlxr_umr_pool {
	struct semaphore available;
	struct list_head idle;
	u32 list_bytes;
};

struct mlxr_umr_queue {
	struct mlxr_dev *dev;
	struct mutex parts_mutex; /* making the parts, each on first use */
	bool has_parts;
	struct mlxr_umr places[PLACES];
	struct mlxr_mkey list_key;
	struct mlxr_fw_cq cq;
	struct mlxr_object qp;
	struct mlxr_qp_shape shape;
	struct mlxr_memory memory;

	struct mutex restart_mutex; /* the QP's state */
	spinlock_t lock; /* everything below */
	struct mlxr_umr_pool short_pool, long_pool;
	/* In the order of posting. While the QP does not run they wait for its restart. */
	struct list_head in_flight;
	bool is_running;
	unsigned long last_progress;
	struct mlxr_ring ring, cq_ring;
	u16 head;
};

static void umr_post(struct mlxr_umr_queue *queue, struct mlxr_umr *umr)
{
	u32 size = sizeof(umr->wqe);

	if (!umr->list_bytes)
		size -= sizeof(umr->wqe.pointer);
	mlxr_write_control(&umr->wqe.control, queue->head, MLX5_OPCODE_UMR,
			   mlxr_control_qpn(queue->qp.id.number), size / MLX5_SEND_WQE_DS,
			   cpu_to_be32(MLX5_WQE_CTRL_CQ_UPDATE | MLX5_FENCE_MODE_INITIATOR_SMALL),
			   cpu_to_be32(umr->key));
	mlxr_write_data(&umr->wqe.pointer, umr->list_dma, umr->list_bytes, queue->list_key.key);
	mlxr_ring_write(&queue->ring, queue->head, &umr->wqe, size);
	queue->head += DIV_ROUND_UP(size, MLX5_SEND_WQE_BB);
	mlxr_ring_doorbell(&queue->memory.record.db[MLX5_SND_DBR], queue->head,
			   queue->dev->uars->map + MLX5_BF_OFFSET, &umr->wqe.control);
}

/* Returns false when nothing is in flight. */
static bool umr_end_oldest(struct mlxr_umr_queue *queue, int err)
{
	struct mlxr_umr *umr = list_first_entry_or_null(&queue->in_flight, struct mlxr_umr, link);

	if (!umr)
		return false;
	list_del(&umr->link);
	umr->err = err;
	complete(&umr->done);
	queue->last_progress = jiffies;
	return true;
}

static void umr_poll(struct mlxr_umr_queue *queue)
{
	struct mlx5_core_cq *core = &queue->cq.core;
	struct mlx5_cqe64 *cqe;

	while ((cqe = mlxr_cqe_at(&queue->cq_ring, core->cons_index))) {
		core->cons_index++;
		if (get_cqe_opcode(cqe) == MLX5_CQE_REQ) {
			umr_end_oldest(queue, 0);
		} else if (queue->is_running) {
			/* Later errors are the flushes of WQEs that have not run. */
			queue->is_running = false;
			umr_end_oldest(queue, -EIO);
		}
	}
	/* The entries are read before the card may write them again. */
	dma_rmb();
	mlx5_cq_set_ci(core);
}

static void umr_arm(struct mlxr_umr_queue *queue)
{
	struct mlx5_core_cq *core = &queue->cq.core;

	mlx5_cq_arm(core, MLX5_CQ_DB_REQ_NOT, queue->dev->uars->map, core->cons_index);
}

static void umr_interrupt(struct mlx5_core_cq *core, struct mlx5_eqe *eqe)
{
	struct mlxr_umr_queue *queue = container_of(core, struct mlxr_umr_queue, cq.core);
	unsigned long flags;

	spin_lock_irqsave(&queue->lock, flags);
	umr_poll(queue);
	if (queue->is_running)
		umr_arm(queue);
	spin_unlock_irqrestore(&queue->lock, flags);
}

/* Once this succeeds, the card has given up whatever the ring held. */
static int umr_reset_qp(struct mlxr_umr_queue *queue, bool has_stalled)
{
	int err = mlxr_cmd_quiesce(queue->dev, MLX5_CMD_OP_2RST_QP, &queue->qp);

	/* A WQE that ran later would load another key's list. */
	if (err && has_stalled)
		mlxr_card_reset(queue->dev, queue->qp.id);
	if (mlxr_card_is_dead(queue->dev))
		return -EIO;
	if (err)
		return err;

	spin_lock_irq(&queue->lock);
	umr_poll(queue);
	if (has_stalled && time_is_before_jiffies(queue->last_progress + TIMEOUT))
		umr_end_oldest(queue, -ETIMEDOUT);
	queue->head = 0;
	queue->memory.record.db[MLX5_SND_DBR] = 0;
	spin_unlock_irq(&queue->lock);
	return 0;
}

static int umr_move_qp(struct mlxr_umr_queue *queue, u16 opcode)
{
	u32 in[MLX5_ST_SZ_DW(rst2init_qp_in)] __aligned(8) = {};

	mlxr_encode_qp_move(in, opcode, &queue->qp, &queue->shape);
	MLX5_SET(rst2init_qp_in, in, qpc.mtu, IB_MTU_4096);
	MLX5_SET(rst2init_qp_in, in, qpc.log_msg_max, ilog2(SZ_4K));
	return mlxr_cmd_insist(queue->dev, in, sizeof(in));
}

/* Posts again what was in flight, or fails it all if firmware gives no working QP. */
static void umr_restart(struct mlxr_umr_queue *queue, bool has_stalled)
{
	static const u16 moves[] = {
		MLX5_CMD_OP_RST2INIT_QP, MLX5_CMD_OP_INIT2RTR_QP, MLX5_CMD_OP_RTR2RTS_QP,
	};
	int err = umr_reset_qp(queue, has_stalled), i;
	struct mlxr_umr *umr;

	for (i = 0; i < ARRAY_SIZE(moves) && !err; i++)
		err = umr_move_qp(queue, moves[i]);

	spin_lock_irq(&queue->lock);
	if (err) {
		while (umr_end_oldest(queue, err))
			;
	} else {
		queue->is_running = true;
		queue->last_progress = jiffies;
		umr_arm(queue);
		list_for_each_entry(umr, &queue->in_flight, link)
			umr_post(queue, umr);
	}
	spin_unlock_irq(&queue->lock);
}

/* Any caller that meets a failure or a delay does this for all. */
static void umr_keep_running(struct mlxr_umr_queue *queue)
{
	/* Commands allocate, and reclaim would call an MMU notifier that needs this queue. */
	unsigned int flags = memalloc_noreclaim_save();
	bool has_stalled = false, needs_restart = false;

	mutex_lock(&queue->restart_mutex);
	mlxr_card_check(queue->dev);
	spin_lock_irq(&queue->lock);
	umr_poll(queue);
	if (!list_empty(&queue->in_flight)) {
		has_stalled = queue->is_running &&
			      time_is_before_jiffies(queue->last_progress + TIMEOUT);
		if (has_stalled || mlxr_card_is_dead(queue->dev))
			queue->is_running = false;
		needs_restart = !queue->is_running;
	}
	spin_unlock_irq(&queue->lock);
	if (needs_restart)
		umr_restart(queue, has_stalled);
	mutex_unlock(&queue->restart_mutex);
	memalloc_noreclaim_restore(flags);
}

int mlxr_umr_run(struct mlxr_dev *dev, struct mlxr_umr *umr)
{
	struct mlxr_umr_queue *queue = dev->mem->umr;
	bool is_posted;
	int err;

	init_completion(&umr->done);
	spin_lock_irq(&queue->lock);
	if (list_empty(&queue->in_flight))
		queue->last_progress = jiffies;
	list_add_tail(&umr->link, &queue->in_flight);
	is_posted = queue->is_running;
	if (is_posted)
		umr_post(queue, umr);
	spin_unlock_irq(&queue->lock);

	if (!is_posted)
		umr_keep_running(queue);
	while (!wait_for_completion_timeout(&umr->done, DEATH_CHECK))
		umr_keep_running(queue);
	err = umr->err;
	if (err)
		umr_keep_running(queue);

	spin_lock_irq(&queue->lock);
	list_add(&umr->link, &umr->pool->idle);
	spin_unlock_irq(&queue->lock);
	up(&umr->pool->available);
	return err;
}

static int umr_create_qp(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	int err;

	queue->shape = (struct mlxr_qp_shape){
		.service_type = MLX5_QP_ST_REG_UMR,
		.sq = { RING_BLOCKS, ilog2(MLX5_SEND_WQE_BB) },
		.uar_page = dev->uars->object.id.number,
		.user_index = mlxr_no_user_index(&dev->caps),
		.is_privileged = true,
	};
	queue->qp.uses = mlxr_placeholders_for_qp(dev);
	queue->qp.uses.cq = queue->cq.object.id;
	queue->qp.uses.recv_cq = queue->cq.object.id;
	queue->qp.uses.uar = dev->uars->object.id;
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

static int umr_make_parts(struct mlxr_dev *dev, struct mlxr_umr_queue *queue)
{
	struct mlxr_mkey_shape all_memory = { MLX5_MKC_ACCESS_MODE_PA, .covers_all = true };
	struct mlxr_umr *umr;
	int err = 0;

	for (umr = queue->places; umr < queue->places + PLACES; umr++) {
		if (!umr->list)
			umr->list = dma_alloc_coherent(&dev->mdev->pdev->dev, umr->pool->list_bytes,
						       &umr->list_dma, GFP_KERNEL | __GFP_NOWARN);
		if (!umr->list)
			return -ENOMEM;
	}
	if (!mlxr_object_exists(&queue->list_key.object))
		err = mlxr_mkey_create(dev, "reg_mr", &queue->list_key, NULL, &all_memory);
	if (!err && !mlxr_object_exists(&queue->cq.object))
		err = mlxr_fw_cq_create_private(dev, &queue->cq, &queue->cq_ring, 2 * PLACES);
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

struct mlxr_umr *mlxr_umr_get(struct mlxr_dev *dev, u32 words)
{
	struct mlxr_umr_queue *queue = dev->mem->umr;
	struct mlxr_umr_pool *pool = &queue->short_pool;
	struct mlxr_umr *umr;
	int err;

	mlxr_card_check(dev);
	if (mlxr_card_is_dead(dev))
		return ERR_PTR(-EIO);
	err = umr_need_parts(dev, queue);
	if (err)
		return ERR_PTR(err);

	if (words <= MLXR_UMR_SHORT_WORDS) {
		down(&pool->available);
	} else {
		pool = &queue->long_pool;
		if (fatal_signal_pending(current) || down_killable(&pool->available))
			return ERR_PTR(-EINTR);
	}
	spin_lock_irq(&queue->lock);
	umr = list_first_entry(&pool->idle, struct mlxr_umr, link);
	list_del(&umr->link);
	spin_unlock_irq(&queue->lock);
	return umr;
}

static void umr_fill_pool(struct mlxr_umr_pool *pool, struct mlxr_umr *places, u32 count, u32 words)
{
	sema_init(&pool->available, count);
	INIT_LIST_HEAD(&pool->idle);
	pool->list_bytes = words * sizeof(__be64);
	while (count--) {
		places[count].pool = pool;
		list_add(&places[count].link, &pool->idle);
	}
}

int mlxr_umr_start(struct mlxr_dev *dev)
{
	struct mlxr_umr_queue *queue = kvzalloc(sizeof(*queue), GFP_KERNEL);

	if (!queue)
		return -ENOMEM;
	queue->dev = dev;
	queue->cq.core.comp = umr_interrupt;
	mutex_init(&queue->parts_mutex);
	mutex_init(&queue->restart_mutex);
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->in_flight);
	umr_fill_pool(&queue->long_pool, queue->places, LONG_PLACES, MLXR_UMR_LONG_WORDS);
	umr_fill_pool(&queue->short_pool, queue->places + LONG_PLACES, PLACES - LONG_PLACES,
		      MLXR_UMR_SHORT_WORDS);
	dev->mem->umr = queue;
	return 0;
}

void mlxr_umr_stop(struct mlxr_dev *dev)
{
	struct mlxr_umr_queue *queue = dev->mem->umr;
	struct mlxr_umr *umr;

	/* A late interrupt then arms no CQ that is gone. */
	spin_lock_irq(&queue->lock);
	queue->is_running = false;
	spin_unlock_irq(&queue->lock);

	mlxr_object_destroy(dev, &queue->qp);
	mlxr_object_destroy(dev, &queue->cq.object);
	mlxr_object_destroy(dev, &queue->list_key.object);
	for (umr = queue->places; umr < queue->places + PLACES && umr->list; umr++)
		dma_free_coherent(&dev->mdev->pdev->dev, umr->pool->list_bytes, umr->list,
				  umr->list_dma);
	kvfree(queue);
}
