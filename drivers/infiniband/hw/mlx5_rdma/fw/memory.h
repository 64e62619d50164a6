/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The memory of a queue: its ring in page-sized fragments, and its doorbell record. */
#ifndef MLXR_FW_MEMORY_H
#define MLXR_FW_MEMORY_H

#include <linux/mlx5/driver.h>

struct mlxr_queue_memory {
	struct mlx5_frag_buf buffer;
	struct mlx5_db record;
};

/* Both are zeroed. */
int mlxr_memory_alloc(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory, u32 bytes);
void mlxr_memory_free(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory);

/*
 * Allocates a create command of @fixed_bytes, which the page list then follows. The caller
 * frees it with kvfree().
 */
void *mlxr_memory_command(struct mlxr_queue_memory *memory, size_t fixed_bytes, int *length);

static inline u32 mlxr_memory_log_page_size(const struct mlxr_queue_memory *memory)
{
	return memory->buffer.page_shift - MLX5_ADAPTER_PAGE_SHIFT;
}

#endif
