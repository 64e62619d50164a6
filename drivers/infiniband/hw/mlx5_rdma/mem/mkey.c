// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/placeholders.h"
#include "mem/mkey.h"
#include "mem/umr.h"

static void mkey_set_uses(struct mlxr_dev *dev, struct mlxr_mkey *mkey, const struct ib_pd *pd)
{
	mkey->object.uses.domain = dev->placeholders->pd.id;
	mkey->object.uses.pd = pd ? mlxr_pd_id(pd) : dev->placeholders->pd.id;
	mkey->object.owner = pd ? mlxr_pd_uid(pd) : 0;
}

int mlxr_mkey_create(struct mlxr_dev *dev, const char *verb, struct mlxr_mkey *mkey,
		     const struct ib_pd *pd, struct mlxr_mkey_shape *shape)
{
	int err;

	/* Firmware reuses an index at once, and a new tag keeps the old key from working. */
	shape->tag = atomic_inc_return(&dev->mem->last_tag);
	mkey_set_uses(dev, mkey, pd);
	err = mlxr_object_create(dev, &mkey->object, MLXR_MKEY, shape);
	mkey->key = mlx5_idx_to_mkey(mkey->object.id.number) | shape->tag;
	return err ? mlxr_log_create(dev, verb, MLXR_MKEY, err) : 0;
}

void mlxr_mkey_adopt(struct mlxr_dev *dev, struct mlxr_mkey *mkey, const struct ib_pd *pd, u32 key)
{
	mkey_set_uses(dev, mkey, pd);
	mkey->object.id = mlxr_mkey_id(key);
	mkey->key = key;
}

void mlxr_owner_init(struct mlxr_key_owner *owner, u32 pdn, u32 klms,
		     void (*release)(struct kref *users))
{
	kref_init(&owner->users);
	owner->release = release;
	owner->pdn = pdn;
	owner->klms = klms;
}

static struct mlxr_key_owner *find_owner(struct mlxr_dev *dev, u32 key)
{
	struct mlxr_odp_key *found = xa_load(&dev->mem->odp_keys, mlx5_mkey_to_idx(key));

	/* A process changes an indirect key's tag without the driver. */
	if (found && (found->mkey.key == key || found->owner->klms))
		return found->owner;
	return NULL;
}

struct mlxr_key_owner *mlxr_owner_get(struct mlxr_dev *dev, u32 key)
{
	struct mlxr_key_owner *owner;

	xa_lock_irq(&dev->mem->odp_keys);
	owner = find_owner(dev, key);
	if (owner && !kref_get_unless_zero(&owner->users))
		owner = NULL;
	xa_unlock_irq(&dev->mem->odp_keys);
	return owner;
}

u32 mlxr_owner_pdn(struct mlxr_dev *dev, u32 key)
{
	const struct mlxr_key_owner *owner;
	u32 pdn;

	xa_lock_irq(&dev->mem->odp_keys);
	owner = find_owner(dev, key);
	pdn = owner ? owner->pdn : MLXR_NO_PD;
	xa_unlock_irq(&dev->mem->odp_keys);
	return pdn;
}

void mlxr_owner_put(struct mlxr_key_owner *owner)
{
	kref_put(&owner->users, owner->release);
}

int mlxr_odp_key_publish(struct mlxr_dev *dev, struct mlxr_odp_key *key)
{
	return xa_insert_irq(&dev->mem->odp_keys, key->mkey.object.id.number, key, GFP_KERNEL);
}

static void unpublish_odp_key(struct mlxr_dev *dev, struct mlxr_odp_key *key)
{
	xa_cmpxchg_irq(&dev->mem->odp_keys, key->mkey.object.id.number, key, NULL, 0);
}

int mlxr_odp_key_destroy(struct mlxr_dev *dev, struct mlxr_odp_key *key)
{
	int err;

	unpublish_odp_key(dev, key);
	err = mlxr_object_destroy(dev, &key->mkey.object);
	/* Otherwise it could go on raising faults that nobody resolves. */
	if (err)
		mlxr_umr_revoke(dev, key->mkey.key);
	return err;
}

static void release_indirect_key(struct kref *users)
{
	complete(&container_of(users, struct mlxr_indirect_key, owner.users)->unused);
}

int mlxr_indirect_key_publish(struct mlxr_dev *dev, struct mlxr_indirect_key *indirect, u32 pdn,
			      u32 klms)
{
	init_completion(&indirect->unused);
	mlxr_owner_init(&indirect->owner, pdn, klms, release_indirect_key);
	indirect->key.owner = &indirect->owner;
	return mlxr_odp_key_publish(dev, &indirect->key);
}

/* A fault holds one only while firmware says where it leads. */
void mlxr_indirect_key_withdraw(struct mlxr_dev *dev, struct mlxr_indirect_key *indirect)
{
	mlxr_owner_put(&indirect->owner);
	wait_for_completion(&indirect->unused);
	unpublish_odp_key(dev, &indirect->key);
}
