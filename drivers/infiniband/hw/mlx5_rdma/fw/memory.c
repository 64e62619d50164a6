// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/memory.h"

int mlxr_memory_alloc(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory, u32 bytes)
{
	int err = mlx5_db_alloc(mdev, &memory->record);

	memory->buffer = (struct mlx5_frag_buf){ .page_shift = PAGE_SHIFT };
	if (err || !bytes)
		return err;
	err = mlx5_frag_buf_alloc_node(mdev, bytes, &memory->buffer, mdev->priv.numa_node);
	if (err)
		mlx5_db_free(mdev, &memory->record);
	return err;
}

void mlxr_memory_free(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory)
{
	if (memory->buffer.npages)
		mlx5_frag_buf_free(mdev, &memory->buffer);
	mlx5_db_free(mdev, &memory->record);
}

void *mlxr_memory_command(struct mlxr_queue_memory *memory, size_t fixed_bytes, int *length)
{
	void *command;

	*length = fixed_bytes + memory->buffer.npages * sizeof(__be64);
	command = kvzalloc(*length, GFP_KERNEL);
	if (command)
		mlx5_fill_page_frag_array(&memory->buffer, command + fixed_bytes);
	return command;
}
