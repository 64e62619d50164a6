/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory keys, and the table of those that a page fault can name or lead through. */
#ifndef MLXR_MEM_MKEY_H
#define MLXR_MEM_MKEY_H

#include <mlxr/wqe.h>

#include "fw/kinds.h"

struct mlxr_mem {
	struct mlxr_umr_queue *umr;
	struct mlxr_key_cache *keys;
	struct mlxr_mr_cache *mrs;
	atomic_t last_tag;
	/* struct mlxr_odp_key, by its index. */
	struct xarray odp_keys;
	/* The pages of device memory that are taken, so that no two pieces share one. */
	struct ida memic_pages;
};

struct mlxr_mkey {
	struct mlxr_object object;
	/* The index and the tag. Consumers change the tag of the copies in the ib_mr. */
	u32 key;
};

/* Without a @pd it is in the driver's. */
int mlxr_mkey_create(struct mlxr_dev *dev, const char *verb, struct mlxr_mkey *mkey,
		     const struct ib_pd *pd, struct mlxr_mkey_shape *shape);
/* Gives a handle to a key that firmware has already. */
void mlxr_mkey_adopt(struct mlxr_dev *dev, struct mlxr_mkey *mkey, const struct ib_pd *pd, u32 key);

static inline struct mlxr_id mlxr_mkey_id(u32 key)
{
	return (struct mlxr_id){ mlx5_mkey_to_idx(key), MLXR_MKEY };
}

static inline __be64 mlxr_mtt(dma_addr_t address)
{
	return cpu_to_be64(address | MLX5_EN_RD | MLX5_EN_WR);
}

/* An ODP MR or an indirect key, which outlives the faults and prefetches that use its keys. */
struct mlxr_key_owner {
	struct kref users;
	void (*release)(struct kref *users);
	u32 pdn;
	/* The room in an indirect key's list. It is zero for an MR. */
	u32 klms;
};

struct mlxr_odp_key {
	struct mlxr_mkey mkey;
	struct mlxr_key_owner *owner;
};

void mlxr_owner_init(struct mlxr_key_owner *owner, u32 pdn, u32 klms,
		     void (*release)(struct kref *users));
/* Returns NULL for any other key. */
struct mlxr_key_owner *mlxr_owner_get(struct mlxr_dev *dev, u32 key);
void mlxr_owner_put(struct mlxr_key_owner *owner);

#define MLXR_NO_PD U32_MAX

/* The owner's PD, without a reference whose release could fall to the caller. */
u32 mlxr_owner_pdn(struct mlxr_dev *dev, u32 key);

int mlxr_odp_key_publish(struct mlxr_dev *dev, struct mlxr_odp_key *key);
/* Takes a key that was never published or made too. The result is mlxr_object_destroy()'s. */
int mlxr_odp_key_destroy(struct mlxr_dev *dev, struct mlxr_odp_key *key);

/* A window or a DEVX key. A process fills its list itself, and may name ODP MRs there. */
struct mlxr_indirect_key {
	struct mlxr_odp_key key;
	struct mlxr_key_owner owner;
	struct completion unused;
};

/* The caller has set `key.mkey`, and withdraws a failure too. */
int mlxr_indirect_key_publish(struct mlxr_dev *dev, struct mlxr_indirect_key *indirect, u32 pdn,
			      u32 klms);
/* No fault uses it once this returns. The key itself stays in firmware. */
void mlxr_indirect_key_withdraw(struct mlxr_dev *dev, struct mlxr_indirect_key *indirect);

#endif
