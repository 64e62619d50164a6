// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/signal.h>

#include "fw/memory.h"

#define RECORD_BYTES	8
#define OFFSET_UNIT	(MLX5_ADAPTER_PAGE_SIZE / 64)

struct mlxr_record_pages {
	struct kref kref;
	struct ib_device *ibdev;
	/* By page number. The lock is never held while a page comes in. */
	struct xarray pinned;
};

struct mlxr_record_page {
	refcount_t users;
	struct mlxr_record_pages *pages;
	struct ib_umem *umem;
};

int mlxr_memory_alloc_ring(struct mlx5_core_dev *mdev, struct mlxr_memory *memory, u32 bytes,
			   int node)
{
	struct mlx5_frag_buf buffer = { .page_shift = PAGE_SHIFT };
	int err = 0;

	if (bytes)
		err = mlx5_frag_buf_alloc_node(mdev, bytes, &buffer, node);
	if (!err)
		memory->buffer = buffer;
	return err;
}

int mlxr_memory_alloc_node(struct mlx5_core_dev *mdev, struct mlxr_memory *memory, u32 bytes,
			   int node)
{
	int err;

	memset(memory, 0, sizeof(*memory));
	err = mlx5_db_alloc_node(mdev, &memory->record, node);
	if (err)
		return err;
	return mlxr_memory_alloc_ring(mdev, memory, bytes, node);
}

struct ib_umem *mlxr_pin(struct ib_device *ibdev, u64 address, u64 length, int access)
{
	struct ib_umem *umem = ib_umem_get_va(ibdev, address, length, access);
	u64 limit = rlimit(RLIMIT_MEMLOCK) / SZ_1K, pinned, wanted;

	if (umem != ERR_PTR(-ENOMEM) && umem != ERR_PTR(-EPERM))
		return umem;
	pinned = atomic64_read(&current->mm->pinned_vm) * (PAGE_SIZE / SZ_1K);
	wanted = PFN_UP(offset_in_page(address) + length) * (PAGE_SIZE / SZ_1K);
	if (pinned + wanted > limit && !capable(CAP_IPC_LOCK))
		ibdev_warn_ratelimited(ibdev,
				       "%s[%d] cannot pin %llu KiB: it has %llu KiB pinned, and its memlock limit is %llu KiB (%pe)\n",
				       current->comm, task_tgid_nr(current), wanted, pinned, limit,
				       umem);
	return umem;
}

static int check_alignment(struct mlxr_refusal *why, const char *what, u64 address, u32 alignment)
{
	if (IS_ALIGNED(address, alignment))
		return 0;
	return mlxr_refuse(why, -EINVAL, what, address, "is not a multiple of", alignment);
}

int mlxr_memory_pin_ring(struct ib_device *ibdev, struct mlxr_memory *memory, u64 ring,
			 u32 bytes, struct mlxr_refusal *why)
{
	u32 offset = ring % MLX5_ADAPTER_PAGE_SIZE;
	unsigned long page_size;
	struct ib_umem *umem;

	memory->buffer = (struct mlx5_frag_buf){ .page_shift = PAGE_SHIFT };
	if (!bytes)
		return 0;
	if (check_alignment(why, "buf_addr" AS_HEX, ring,
			    memory->takes_page_offset ? OFFSET_UNIT : MLX5_ADAPTER_PAGE_SIZE))
		return -EINVAL;
	umem = mlxr_pin(ibdev, ring, bytes, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return mlxr_refuse_value(why, PTR_ERR(umem), "cannot pin the ring at" AS_HEX, ring);

	/* An offset is exact in the smallest pages. Without one, larger pages may do. */
	page_size = ib_umem_find_best_pgoff(umem, offset ? MLX5_ADAPTER_PAGE_SIZE : MLXR_PAGE_SIZES,
					    offset);
	if (!page_size) {
		ib_umem_release(umem);
		return mlxr_refuse_value(why, -EINVAL, "no page size suits the ring at" AS_HEX,
					 ring);
	}
	memory->umem = umem;
	memory->page_offset = offset / OFFSET_UNIT;
	memory->buffer.page_shift = ilog2(page_size);
	memory->buffer.npages = ib_umem_num_dma_blocks(umem, page_size);
	return 0;
}

struct mlxr_record_pages *mlxr_record_pages_alloc(struct ib_device *ibdev)
{
	struct mlxr_record_pages *pages = kzalloc(sizeof(*pages), GFP_KERNEL);

	if (!pages)
		return NULL;
	kref_init(&pages->kref);
	pages->ibdev = ibdev;
	xa_init(&pages->pinned);
	return pages;
}

static void free_record_pages(struct kref *kref)
{
	kfree(container_of(kref, struct mlxr_record_pages, kref));
}

void mlxr_record_pages_put(struct mlxr_record_pages *pages)
{
	kref_put(&pages->kref, free_record_pages);
}

static struct mlxr_record_page *get_record_page(struct mlxr_record_pages *pages, u64 address)
{
	struct mlxr_record_page *page;
	struct ib_umem *umem;

	xa_lock(&pages->pinned);
	page = xa_load(&pages->pinned, PFN_DOWN(address));
	/* Processes can share a ucontext. */
	if (page && (page->umem->owning_mm != current->mm || !refcount_inc_not_zero(&page->users)))
		page = NULL;
	xa_unlock(&pages->pinned);
	if (page)
		return page;

	umem = mlxr_pin(pages->ibdev, address, PAGE_SIZE, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return ERR_CAST(umem);
	page = kzalloc(sizeof(*page), GFP_KERNEL);
	if (!page) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	refcount_set(&page->users, 1);
	page->pages = pages;
	page->umem = umem;
	kref_get(&pages->kref);
	/* A page that is not found here is only pinned once more. */
	xa_store(&pages->pinned, PFN_DOWN(address), page, GFP_KERNEL);
	return page;
}

static void put_record_page(struct mlxr_record_page *page)
{
	if (!refcount_dec_and_test(&page->users))
		return;
	xa_cmpxchg(&page->pages->pinned, PFN_DOWN(page->umem->address), page, NULL, 0);
	mlxr_record_pages_put(page->pages);
	ib_umem_release(page->umem);
	kfree(page);
}

int mlxr_memory_pin(struct mlxr_record_pages *pages, struct mlxr_memory *memory, u64 ring,
		    u32 bytes, u64 record, struct mlxr_refusal *why)
{
	struct mlxr_record_page *page;

	if (check_alignment(why, "db_addr" AS_HEX, record, RECORD_BYTES))
		return -EINVAL;
	page = get_record_page(pages, record & PAGE_MASK);
	if (IS_ERR(page))
		return mlxr_refuse_value(why, PTR_ERR(page), "cannot pin the record at" AS_HEX,
					 record);
	memory->record_page = page;
	memory->record.dma = sg_dma_address(page->umem->sgt_append.sgt.sgl) +
			     offset_in_page(record);
	return mlxr_memory_pin_ring(pages->ibdev, memory, ring, bytes, why);
}

void mlxr_memory_free(struct mlx5_core_dev *mdev, struct mlxr_memory *memory)
{
	if (memory->umem)
		ib_umem_release(memory->umem);
	else if (memory->buffer.npages)
		mlx5_frag_buf_free(mdev, &memory->buffer);
	if (memory->record_page)
		put_record_page(memory->record_page);
	else if (memory->record.db)
		mlx5_db_free(mdev, &memory->record);
	if (memory->rate.rate)
		mlx5_rl_remove_rate(mdev, &memory->rate);
	kfree(memory->destroy_command);
}

void mlxr_memory_list_pages(struct mlxr_memory *memory, __be64 *list)
{
	struct ib_block_iter block;
	size_t i = 0;

	if (!memory->buffer.npages)
		return;
	if (!memory->umem) {
		mlx5_fill_page_frag_array(&memory->buffer, list);
		return;
	}
	rdma_umem_for_each_dma_block(memory->umem, &block, BIT(memory->buffer.page_shift))
		list[i++] = cpu_to_be64(rdma_block_iter_dma_address(&block) | memory->page_rights);
}
