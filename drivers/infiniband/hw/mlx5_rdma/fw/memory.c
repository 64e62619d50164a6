// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/memory.h"

#define RECORD_BYTES	8
#define OFFSET_UNIT	(MLX5_ADAPTER_PAGE_SIZE / 64)

struct mlxr_record_page {
	struct list_head link;
	struct mutex *mutex; /* that of its list */
	struct ib_umem *umem;
	unsigned int users;
};

int mlxr_memory_alloc_ring(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory, u32 bytes)
{
	memory->buffer = (struct mlx5_frag_buf){ .page_shift = PAGE_SHIFT };
	return bytes ? mlx5_frag_buf_alloc_node(mdev, bytes, &memory->buffer,
						mdev->priv.numa_node) : 0;
}

int mlxr_memory_alloc(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory, u32 bytes)
{
	int err = mlx5_db_alloc(mdev, &memory->record);

	if (err)
		return err;
	err = mlxr_memory_alloc_ring(mdev, memory, bytes);
	if (err)
		mlx5_db_free(mdev, &memory->record);
	return err;
}

static int check_alignment(struct mlxr_refusal *why, const char *what, u64 address, u32 alignment)
{
	if (IS_ALIGNED(address, alignment))
		return 0;
	return mlxr_refuse(why, -EINVAL, what, address, "is not a multiple of", alignment);
}

int mlxr_memory_pin_ring(struct ib_device *ibdev, struct mlxr_queue_memory *memory, u64 ring,
			 u32 bytes, struct mlxr_refusal *why)
{
	u32 offset = ring % MLX5_ADAPTER_PAGE_SIZE;
	unsigned long page_size;
	struct ib_umem *umem;

	memory->buffer = (struct mlx5_frag_buf){ .page_shift = PAGE_SHIFT };
	if (!bytes)
		return 0;
	if (check_alignment(why, "buf_addr", ring,
			    memory->takes_page_offset ? OFFSET_UNIT : MLX5_ADAPTER_PAGE_SIZE))
		return -EINVAL;
	umem = ib_umem_get_va(ibdev, ring, bytes, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return mlxr_refuse_value(why, PTR_ERR(umem), "cannot pin the ring at", ring);

	/* An offset is exact in the smallest pages. Without one, larger pages may do. */
	page_size = ib_umem_find_best_pgoff(umem, offset ? MLX5_ADAPTER_PAGE_SIZE : MLXR_PAGE_SIZES,
					    offset);
	if (!page_size) {
		ib_umem_release(umem);
		return mlxr_refuse_value(why, -EINVAL, "no page size suits the ring at", ring);
	}
	memory->umem = umem;
	memory->page_offset = offset / OFFSET_UNIT;
	memory->buffer.page_shift = ilog2(page_size);
	memory->buffer.npages = ib_umem_num_dma_blocks(umem, page_size);
	return 0;
}

static struct mlxr_record_page *find_or_pin_page(struct mlxr_record_pages *pages, u64 address)
{
	struct mlxr_record_page *page;
	struct ib_umem *umem;

	/* Processes can share a context, and the newest page is the likeliest. */
	list_for_each_entry(page, &pages->list, link)
		if (page->umem->address == address && page->umem->owning_mm == current->mm)
			return page;

	umem = ib_umem_get_va(pages->ibdev, address, PAGE_SIZE, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return ERR_CAST(umem);
	page = kzalloc(sizeof(*page), GFP_KERNEL);
	if (!page) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	page->mutex = pages->mutex;
	page->umem = umem;
	list_add(&page->link, &pages->list);
	return page;
}

static void put_page_of_records(struct mlxr_record_page *page)
{
	struct mutex *mutex = page->mutex;

	mutex_lock(mutex);
	if (!--page->users) {
		list_del(&page->link);
		ib_umem_release(page->umem);
		kfree(page);
	}
	mutex_unlock(mutex);
}

int mlxr_memory_pin(struct mlxr_record_pages *pages, struct mlxr_queue_memory *memory, u64 ring,
		    u32 bytes, u64 record, struct mlxr_refusal *why)
{
	struct mlxr_record_page *page;
	int err;

	if (check_alignment(why, "db_addr", record, RECORD_BYTES))
		return -EINVAL;
	mutex_lock(pages->mutex);
	page = find_or_pin_page(pages, record & PAGE_MASK);
	if (!IS_ERR(page))
		page->users++;
	mutex_unlock(pages->mutex);
	if (IS_ERR(page))
		return mlxr_refuse_value(why, PTR_ERR(page), "cannot pin the record at", record);

	memory->record_page = page;
	memory->record.dma = sg_dma_address(page->umem->sgt_append.sgt.sgl) +
			     offset_in_page(record);
	err = mlxr_memory_pin_ring(pages->ibdev, memory, ring, bytes, why);
	if (err)
		put_page_of_records(page);
	return err;
}

static void free_ring(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory)
{
	if (memory->umem)
		ib_umem_release(memory->umem);
	else if (memory->buffer.npages)
		mlx5_frag_buf_free(mdev, &memory->buffer);
}

void mlxr_memory_free(struct mlx5_core_dev *mdev, struct mlxr_queue_memory *memory)
{
	free_ring(mdev, memory);
	if (memory->record_page)
		put_page_of_records(memory->record_page);
	else if (memory->record.db)
		mlx5_db_free(mdev, &memory->record);
}

void mlxr_list_pinned_pages(struct ib_umem *umem, u8 page_shift, __be64 *list)
{
	struct ib_block_iter block;
	size_t i = 0;

	rdma_umem_for_each_dma_block(umem, &block, BIT(page_shift))
		list[i++] = cpu_to_be64(rdma_block_iter_dma_address(&block));
}

void *mlxr_memory_command(struct mlxr_queue_memory *memory, size_t fixed_bytes, int *length)
{
	void *command;
	__be64 *list;

	*length = fixed_bytes + memory->buffer.npages * sizeof(*list);
	command = kvzalloc(*length, GFP_KERNEL);
	if (!command)
		return NULL;
	list = command + fixed_bytes;
	if (memory->umem)
		mlxr_list_pinned_pages(memory->umem, memory->buffer.page_shift, list);
	else
		mlx5_fill_page_frag_array(&memory->buffer, list);
	return command;
}
