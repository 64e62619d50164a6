/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The driver's own QP for UMRs. Each caller has one WQE in flight, and fails alone. */
#ifndef MLXR_MEM_UMR_QUEUE_H
#define MLXR_MEM_UMR_QUEUE_H

#include "mem/mkey.h"

/* The 8-byte words that a list can have. Short lists never wait for room among the long ones. */
#define MLXR_UMR_SHORT_WORDS	512
#define MLXR_UMR_LONG_WORDS	4096

/**
 * struct mlxr_umr - one place in the queue
 * @list: the buffer that the card reads the list from
 * @list_dma: its address
 * @wqe: the caller writes `header` and `fields`
 * @key: the mkey to change
 * @list_bytes: how much of the list to load, in whole units
 * @link: in its pool, or among the WQEs in flight
 * @pool: where it goes back to
 * @done: the WQE has ended
 * @err: and how
 */
struct mlxr_umr {
	__be64 *list;
	dma_addr_t list_dma;
	struct {
		struct mlx5_wqe_ctrl_seg control;
		struct mlx5_wqe_umr_ctrl_seg header;
		struct mlx5_mkey_seg fields;
		struct mlx5_wqe_data_seg pointer;
	} wqe;
	u32 key;
	u32 list_bytes;
	struct list_head link;
	struct mlxr_umr_pool *pool;
	struct completion done;
	int err;
};

int mlxr_umr_start(struct mlxr_dev *dev);
void mlxr_umr_stop(struct mlxr_dev *dev);

/* Waits for a place whose list takes @words. Only the wait for a long one ends with a signal. */
struct mlxr_umr *mlxr_umr_get(struct mlxr_dev *dev, u32 words);
/* Posts the WQE, waits for it, and gives the place back. */
int mlxr_umr_run(struct mlxr_dev *dev, struct mlxr_umr *umr);

#endif
