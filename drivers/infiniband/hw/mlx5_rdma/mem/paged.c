// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/command.h"
#include "mem/paged.h"
#include "mem/umr.h"

void mlxr_owner_init(struct mlxr_key_owner *owner, const struct ib_pd *pd, u32 ranges)
{
	refcount_set(&owner->users, 1);
	init_completion(&owner->unused);
	owner->pdn = mlxr_pd_number(pd);
	owner->ranges = ranges;
}

struct mlxr_key_owner *mlxr_owner_get(struct mlxr_dev *dev, u32 key)
{
	struct mlxr_key_owner *owner = NULL;
	struct mlxr_paged_key *found;

	xa_lock_irq(&dev->paged_keys);
	found = xa_load(&dev->paged_keys, mlx5_mkey_to_idx(key));
	/* A process changes a window's tag without the driver. */
	if (found && (found->key == key || found->owner->ranges) &&
	    refcount_inc_not_zero(&found->owner->users))
		owner = found->owner;
	xa_unlock_irq(&dev->paged_keys);
	return owner;
}

void mlxr_owner_put(struct mlxr_key_owner *owner)
{
	if (refcount_dec_and_test(&owner->users))
		complete(&owner->unused);
}

void mlxr_owner_retire(struct mlxr_key_owner *owner)
{
	mlxr_owner_put(owner);
	wait_for_completion(&owner->unused);
}

int mlxr_paged_key_publish(struct mlxr_dev *dev, struct mlxr_paged_key *key)
{
	return xa_insert_irq(&dev->paged_keys, mlx5_mkey_to_idx(key->key), key, GFP_KERNEL);
}

bool mlxr_paged_key_destroy(struct mlxr_dev *dev, struct mlxr_paged_key *key)
{
	xa_erase_irq(&dev->paged_keys, mlx5_mkey_to_idx(key->key));
	if (mlxr_cmd_destroy_key(dev, key->key))
		return true;
	/* Otherwise it could go on raising faults that nobody resolves. */
	mlxr_umr_revoke(dev, key->key);
	return false;
}
