// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/vectors.h"

/* mlx5_core would free a page of its own under a deferred queue. No BlueFlame needs combining. */
static int alloc_kernel_uar(struct mlxr_dev *dev, struct mlxr_kernel_uar *uar)
{
	int err = mlxr_object_create(dev, &uar->object, MLXR_UAR, NULL);
	phys_addr_t page = mlxr_uar_page_in_bar(dev, uar->object.id.number);

	if (err)
		return err;
	uar->map = ioremap(dev->mdev->bar_addr + PFN_PHYS(page), PAGE_SIZE);
	return uar->map ? 0 : -ENOMEM;
}

int mlxr_kernel_uars_start(struct mlxr_dev *dev)
{
	int count = min(dev->ibdev.num_comp_vectors, MLXR_KERNEL_UARS), err = 0, i;

	for (i = 0; i < count && !err; i++)
		err = alloc_kernel_uar(dev, &dev->uars[i]);
	if (err)
		mlxr_kernel_uars_stop(dev);
	return err;
}

void mlxr_kernel_uars_stop(struct mlxr_dev *dev)
{
	struct mlxr_kernel_uar *uar;

	for (uar = dev->uars; uar < dev->uars + MLXR_KERNEL_UARS; uar++) {
		if (uar->map)
			iounmap(uar->map);
		mlxr_object_destroy(dev, &uar->object);
	}
}

/* mlx5_core deals its vectors out to the CPUs in this order. */
int mlxr_vector_node(const struct mlxr_dev *dev, u32 vector)
{
	return cpu_to_node(cpumask_local_spread(vector, dev->mdev->priv.numa_node));
}
