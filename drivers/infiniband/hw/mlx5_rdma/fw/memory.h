/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The memory that the card reaches through an object, from the kernel or from a process. */
#ifndef MLXR_FW_MEMORY_H
#define MLXR_FW_MEMORY_H

#include <linux/mlx5/driver.h>

#include "compat/umem.h"
#include "wq/refusal.h"

/**
 * struct mlxr_memory - a queue's ring and doorbell record, or an MR's pinned pages
 * @buffer: the kernel's ring. Of @umem it holds the size and the count of the listed pages.
 * @record: the kernel's doorbell record. Of a process's it holds the DMA address.
 * @umem: a process's pages
 * @record_page: the pinned page with a process's record
 * @rate: an entry of the rate table that no command would take from a dying queue
 * @destroy_command: for a kind whose number alone does not name it, or NULL
 * @destroy_bytes: its length
 * @page_rights: go with each page in the list
 * @takes_page_offset: set beforehand to allow a ring that starts inside a page, as a QP's may
 * @page_offset: where it starts, in 64ths of a page
 */
struct mlxr_memory {
	struct mlx5_frag_buf buffer;
	struct mlx5_db record;
	struct ib_umem *umem;
	struct mlxr_record_page *record_page;
	struct mlx5_rate_limit rate;
	void *destroy_command;
	u8 destroy_bytes;
	u8 page_rights;
	bool takes_page_offset;
	u8 page_offset;
};

/* Pins the calling process's pages, and logs a refusal that its memlock limit has caused. */
struct ib_umem *mlxr_pin(struct ib_device *ibdev, u64 address, u64 length, int access);

/* The pages that hold one ucontext's records. A deferred queue's may outlive the ucontext. */
struct mlxr_record_pages *mlxr_record_pages_alloc(struct ib_device *ibdev);
void mlxr_record_pages_put(struct mlxr_record_pages *pages);

/* The ring has page-sized fragments. It and the record are zeroed. */
int mlxr_memory_alloc_node(struct mlx5_core_dev *mdev, struct mlxr_memory *memory, u32 bytes,
			   int node);
int mlxr_memory_pin(struct mlxr_record_pages *pages, struct mlxr_memory *memory, u64 ring,
		    u32 bytes, u64 record, struct mlxr_refusal *why);
/* The same for a ring without its record. */
int mlxr_memory_alloc_ring(struct mlx5_core_dev *mdev, struct mlxr_memory *memory, u32 bytes,
			   int node);
int mlxr_memory_pin_ring(struct ib_device *ibdev, struct mlxr_memory *memory, u64 ring, u32 bytes,
			 struct mlxr_refusal *why);
/* Also frees what a failure of the above has left. */
void mlxr_memory_free(struct mlx5_core_dev *mdev, struct mlxr_memory *memory);

static inline int mlxr_memory_alloc(struct mlx5_core_dev *mdev, struct mlxr_memory *memory,
				    u32 bytes)
{
	return mlxr_memory_alloc_node(mdev, memory, bytes, mdev->priv.numa_node);
}

void mlxr_memory_list_pages(struct mlxr_memory *memory, __be64 *list);

static inline u32 mlxr_memory_log_page_size(const struct mlxr_memory *memory)
{
	return memory->buffer.page_shift - MLX5_ADAPTER_PAGE_SHIFT;
}

/* The page sizes that every context's field can name. */
#define MLXR_PAGE_SIZES GENMASK(31, MLX5_ADAPTER_PAGE_SHIFT)

#endif
