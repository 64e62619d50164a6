// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The pages that a process maps: doorbells, the card's clock, and the clock's conversion data. */
#include "user/ucontext.h"

/* libmlx5 knows these two offsets, and is told those of the UAR pages, which lie above. */
#define CLOCK_PAGE	(MLX5_IB_MMAP_CORE_CLOCK << 8)
#define CLOCK_INFO_PAGE	(MLX5_IB_MMAP_CLOCK_INFO << 8 | MLX5_IB_CLOCK_INFO_V1)
#define FIRST_UAR_PAGE	0x10000UL

static unsigned long uar_mmap_page(const struct mlxr_dev *dev, u32 index)
{
	return FIRST_UAR_PAGE + mlxr_uar_page_in_bar(dev, index);
}

static struct mlxr_uar *to_uar(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct mlxr_uar, entry);
}

static void free_uar(struct mlxr_dev *dev, struct mlxr_uar *uar)
{
	mlxr_object_destroy(dev, &uar->object);
	kfree(uar);
}

struct mlxr_uar *mlxr_uar_alloc(struct ib_ucontext *ibucontext, bool write_combining)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibucontext->device);
	struct mlxr_uar *uar = kzalloc(sizeof(*uar), GFP_KERNEL);
	int err;

	if (!uar)
		return ERR_PTR(-ENOMEM);
	uar->write_combining = write_combining;
	err = mlxr_object_create(dev, &uar->object, MLXR_UAR, NULL);
	/* The offset follows from the index, so the core's table also says who owns a page. */
	if (!err)
		err = rdma_user_mmap_entry_insert_exact(ibucontext, &uar->entry, PAGE_SIZE,
							uar_mmap_page(dev, uar->object.id.number));
	if (err) {
		free_uar(dev, uar);
		return ERR_PTR(err);
	}
	return uar;
}

void mlxr_mmap_free(struct rdma_user_mmap_entry *entry)
{
	free_uar(to_mlxr_dev(entry->ucontext->device), to_uar(entry));
}

int mlxr_uar_get(struct mlxr_ucontext *ucontext, u32 index, struct mlxr_uar **uar,
		 struct mlxr_refusal *why)
{
	unsigned long page = uar_mmap_page(mlxr_ucontext_device(ucontext), index);
	struct rdma_user_mmap_entry *entry;

	entry = page <= U32_MAX ? rdma_user_mmap_entry_get_pgoff(&ucontext->ibucontext, page) :
				  NULL;
	if (!entry)
		return mlxr_refuse_value(why, -EINVAL, "the context does not own UAR", index);
	*uar = to_uar(entry);
	return 0;
}

void mlxr_uar_put(struct mlxr_uar *uar)
{
	if (uar)
		rdma_user_mmap_entry_put(&uar->entry);
}

static int map_uar(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(ibucontext, vma);
	struct mlxr_dev *dev = to_mlxr_dev(ibucontext->device);
	pgprot_t protection;
	int err;

	if (!entry)
		return -EINVAL;
	protection = to_uar(entry)->write_combining ? pgprot_writecombine(vma->vm_page_prot) :
						      pgprot_noncached(vma->vm_page_prot);
	err = rdma_user_mmap_io(ibucontext, vma,
				PHYS_PFN(dev->mdev->bar_addr) + vma->vm_pgoff - FIRST_UAR_PAGE,
				PAGE_SIZE, protection, entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

int mlxr_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct mlx5_core_dev *mdev = to_mlxr_dev(ibucontext->device)->mdev;

	if (vma_pages(vma) != 1 || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (vma->vm_pgoff >= FIRST_UAR_PAGE)
		return map_uar(ibucontext, vma);

	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EPERM;
	vm_flags_clear(vma, VM_MAYWRITE | VM_MAYEXEC);
	if (vma->vm_pgoff == CLOCK_PAGE && MLXR_MAPS_CLOCK)
		return rdma_user_mmap_io(ibucontext, vma, PHYS_PFN(mdev->bar_addr + MLXR_CLOCK_AT),
					 PAGE_SIZE, pgprot_noncached(vma->vm_page_prot), NULL);
	if (vma->vm_pgoff == CLOCK_INFO_PAGE && mdev->clock_info)
		return vm_insert_page(vma, vma->vm_start, virt_to_page(mdev->clock_info));
	return -EOPNOTSUPP;
}
