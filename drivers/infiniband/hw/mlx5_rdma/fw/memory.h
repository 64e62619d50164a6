/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The memory of a queue: its ring and its doorbell record, from the kernel or from a process. */
#ifndef MLXR_FW_MEMORY_H
#define MLXR_FW_MEMORY_H

#include <linux/mlx5/driver.h>

#include "compat/memory.h"
#include "wq/refusal.h"

struct mlxr_queue_memory {
	/* Of a process's queue, these hold only the count and size of pages, and the address. */
	struct mlx5_frag_buf buffer;
	struct mlx5_db record;
	struct ib_umem *umem;
	struct mlxr_record_page *record_page;
	/* Set beforehand to allow a ring that starts inside a page, which only a QP's may. */
	bool takes_page_offset;
	/* In 64ths of a page. */
	u8 page_offset;
};

/* The pages that hold one context's records. Each is pinned once. */
struct mlxr_record_pages {
	struct ib_device *ibdev;
	/* Covers the list and each page's users. It is the device's, as a page may outlive this. */
	struct mutex *mutex;
	struct list_head list;
};

/* The ring has page-sized fragments. It and the record are zeroed. */
int mlxr_memory_alloc(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory, u32 bytes);
int mlxr_memory_pin(struct mlxr_record_pages *pages, struct mlxr_queue_memory *memory, u64 ring,
		    u32 bytes, u64 record, struct mlxr_refusal *why);
void mlxr_memory_free(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory);

/* The same for a ring without its record. */
int mlxr_memory_alloc_ring(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory, u32 bytes);
int mlxr_memory_pin_ring(struct ib_device *ibdev, struct mlxr_queue_memory *memory, u64 ring,
			 u32 bytes, struct mlxr_refusal *why);

void mlxr_list_pinned_pages(struct ib_umem *umem, u8 page_shift, __be64 *list);
/*
 * Allocates a create command of @fixed_bytes, which the page list then follows. The caller
 * frees it with kvfree().
 */
void *mlxr_memory_command(struct mlxr_queue_memory *memory, size_t fixed_bytes, int *length);

static inline u32 mlxr_memory_log_page_size(const struct mlxr_queue_memory *memory)
{
	return memory->buffer.page_shift - MLX5_ADAPTER_PAGE_SHIFT;
}

/* The page sizes that every context's field can name. */
#define MLXR_PAGE_SIZES GENMASK(31, MLX5_ADAPTER_PAGE_SHIFT)

#endif
