// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Cuts a change to a key into WQEs. Others come between those, since reclaim may be waiting. */
#include "fw/placeholders.h"
#include "mem/umr.h"
#include "mem/umr_queue.h"
#include "wq/registration.h"

/* The part of a list that one WQE loads, in words. */
struct list_piece {
	u64 first;
	u32 count;
	bool is_last;
};

static struct list_piece piece_at(u64 first, u64 end)
{
	u32 count = min_t(u64, end - first, MLXR_UMR_LONG_WORDS);

	return (struct list_piece){ first, count, first + count == end };
}

/* The fields change with the last piece, so a key never has half a list. */
static int run_piece(struct mlxr_dev *dev, const struct mlxr_key_change *change,
		     const struct list_piece *piece, struct mlxr_umr *umr)
{
	u32 used = piece->count * sizeof(__be64), bytes = ALIGN(used, MLXR_LIST_UNIT);
	u64 octowords = piece->first * sizeof(__be64) / MLXR_OCTOWORD;
	struct mlx5_wqe_umr_ctrl_seg *header = &umr->wqe.header;
	u8 flags = 0;
	int err;

	memset(umr->list + piece->count, 0, bytes - used);
	umr->list_bytes = bytes;
	umr->key = change->key;
	umr->wqe.fields = change->fields;

	/* A process can free a live key by itself, which must not make an invalidation fail. */
	if (!bytes)
		flags = MLX5_UMR_INLINE;
	else if (change->mask & MLX5_MKEY_MASK_FREE)
		flags = MLXR_KEY_MUST_BE_FREE;
	mlxr_write_umr(header, flags, bytes, piece->is_last ? change->mask : 0);
	if (octowords) {
		header->flags |= MLX5_UMR_TRANSLATION_OFFSET_EN;
		header->xlt_offset_47_16 = cpu_to_be32(octowords >> 16);
		header->xlt_offset = cpu_to_be16(octowords);
	}

	err = mlxr_umr_run(dev, umr);
	if (err)
		ibdev_warn_ratelimited(&dev->ibdev, "changing key %#x failed (%pe)\n", change->key,
				       ERR_PTR(err));
	return err;
}

static int load_umem(struct mlxr_dev *dev, const struct mlxr_key_change *change)
{
	u64 end = ib_umem_num_dma_blocks(change->umem, BIT(change->page_shift));
	struct list_piece piece = {};
	struct mlxr_umr *umr = NULL;
	struct ib_block_iter block;
	u32 filled = 0;
	int err = 0;

	rdma_umem_for_each_dma_block(change->umem, &block, BIT(change->page_shift)) {
		if (!filled) {
			piece = piece_at(piece.first + piece.count, end);
			umr = mlxr_umr_get(dev, piece.count);
			if (IS_ERR(umr))
				return PTR_ERR(umr);
		}
		umr->list[filled++] = mlxr_mtt(rdma_block_iter_dma_address(&block));
		if (filled < piece.count)
			continue;
		err = run_piece(dev, change, &piece, umr);
		if (err || piece.is_last)
			break;
		filled = 0;
	}
	return err;
}

static int fill_and_run_piece(struct mlxr_dev *dev, const struct mlxr_key_change *change,
			      const struct list_piece *piece)
{
	struct mlxr_umr *umr = mlxr_umr_get(dev, piece->count);

	if (IS_ERR(umr))
		return PTR_ERR(umr);
	if (change->fill)
		change->fill(change->source, umr->list, piece->first, piece->count);
	return run_piece(dev, change, piece, umr);
}

int mlxr_umr_apply(struct mlxr_dev *dev, const struct mlxr_key_change *change)
{
	struct list_piece piece = { change->first };
	int err;

	if (change->umem)
		return load_umem(dev, change);
	do {
		piece = piece_at(piece.first + piece.count, change->first + change->count);
		err = fill_and_run_piece(dev, change, &piece);
		/* No verb can report an ODP key's failure, and the restarted QP may succeed. */
		if (err && change->fill)
			err = fill_and_run_piece(dev, change, &piece);
	} while (!err && !piece.is_last);
	return err;
}

int mlxr_umr_revoke(struct mlxr_dev *dev, u32 key)
{
	const struct mlxr_key_change change = {
		.key = key,
		.mask = MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_PD,
		.fields.status = MLX5_MKEY_STATUS_FREE,
		.fields.flags_pd = cpu_to_be32(dev->placeholders->pd.id.number),
	};

	return mlxr_umr_apply(dev, &change);
}
