// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The pages that a process maps: doorbells, device memory, and the card's clock. */
#include <linux/bitfield.h>

#include "user/ucontext.h"

/*
 * The offsets that libmlx5 makes up have a command between the two bytes of an index. It is told
 * those of the UAR pages, which lie above.
 */
#define OFFSET_INDEX_LOW	GENMASK(7, 0)
#define OFFSET_COMMAND		GENMASK(15, 8)
#define OFFSET_INDEX_HIGH	GENMASK(23, 16)
#define CLOCK_PAGE	(MLX5_IB_MMAP_CORE_CLOCK << 8)
#define CLOCK_INFO_PAGE	(MLX5_IB_MMAP_CLOCK_INFO << 8 | MLX5_IB_CLOCK_INFO_V1)
#define FIRST_UAR_PAGE	BIT(24)
#define FIRST_MEMIC_PAGE (MLX5_IB_MMAP_DEVICE_MEM << 16)

static unsigned long uar_mmap_page(const struct mlxr_dev *dev, u32 index)
{
	return FIRST_UAR_PAGE + mlxr_uar_page_in_bar(dev, index);
}

static struct mlxr_mapping *to_mapping(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct mlxr_mapping, entry);
}

static void free_uar(struct mlxr_dev *dev, struct mlxr_mapping *mapping)
{
	struct mlxr_uar *uar = container_of(mapping, struct mlxr_uar, mapping);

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
	uar->object.uid = mlxr_uid(to_mlxr_ucontext(ibucontext));
	err = mlxr_object_create(dev, &uar->object, MLXR_UAR, NULL);
	uar->mapping.first_page = mlxr_uar_page_in_bar(dev, uar->object.id.number);
	uar->mapping.write_combining = write_combining;
	uar->mapping.release = free_uar;
	/* The offset follows from the index, so the core's table also says who owns a page. */
	if (!err)
		err = rdma_user_mmap_entry_insert_exact(ibucontext, &uar->mapping.entry, PAGE_SIZE,
							uar_mmap_page(dev, uar->object.id.number));
	if (err) {
		free_uar(dev, &uar->mapping);
		return ERR_PTR(err);
	}
	return uar;
}

int mlxr_mapping_offer_memic(struct ib_ucontext *ibucontext, struct mlxr_mapping *mapping,
			     size_t length)
{
	return rdma_user_mmap_entry_insert_range(ibucontext, &mapping->entry, length,
						 FIRST_MEMIC_PAGE, FIRST_MEMIC_PAGE + U16_MAX);
}

void mlxr_mmap_free(struct rdma_user_mmap_entry *entry)
{
	to_mapping(entry)->release(to_mlxr_dev(entry->ucontext->device), to_mapping(entry));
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
	*uar = container_of(entry, struct mlxr_uar, mapping.entry);
	return 0;
}

void mlxr_uar_put(struct mlxr_uar *uar)
{
	if (uar)
		rdma_user_mmap_entry_put(&uar->mapping.entry);
}

static int map_entry(struct ib_ucontext *ibucontext, struct vm_area_struct *vma, unsigned long page)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get_pgoff(ibucontext, page);
	struct mlxr_dev *dev = to_mlxr_dev(ibucontext->device);
	pgprot_t protection;
	int err;

	if (!entry)
		return -EINVAL;
	protection = to_mapping(entry)->write_combining ? pgprot_writecombine(vma->vm_page_prot) :
							  pgprot_noncached(vma->vm_page_prot);
	/* This refuses a mapping of another length. */
	err = rdma_user_mmap_io(ibucontext, vma,
				PHYS_PFN(dev->mdev->bar_addr) + to_mapping(entry)->first_page,
				entry->npages * PAGE_SIZE, protection, entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

int mlxr_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct mlx5_core_dev *mdev = to_mlxr_dev(ibucontext->device)->mdev;
	unsigned long page = vma->vm_pgoff;
	u16 index = FIELD_GET(OFFSET_INDEX_HIGH, page) << 8 | FIELD_GET(OFFSET_INDEX_LOW, page);

	if (!(vma->vm_flags & VM_SHARED) || page > U32_MAX)
		return -EINVAL;
	if (page >= FIRST_UAR_PAGE)
		return map_entry(ibucontext, vma, page);
	if (FIELD_GET(OFFSET_COMMAND, page) == MLX5_IB_MMAP_DEVICE_MEM)
		return map_entry(ibucontext, vma, FIRST_MEMIC_PAGE + index);

	if (vma_pages(vma) != 1)
		return -EINVAL;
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
