/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One writer for each WQE segment. A writer fills every byte of its segment in contiguous
 * memory, checks nothing, and returns where the next segment goes.
 */
#ifndef MLXR_WQ_SEGMENTS_H
#define MLXR_WQ_SEGMENTS_H

#include <mlxr/wqe.h>

#include "wq/region.h"

/* The first eight bytes are also the doorbell. @opcode has its modifier in the top byte. */
static __always_inline void mlxr_write_control(struct mlx5_wqe_ctrl_seg *seg, u16 counter,
					       u32 opcode, u32 qpn, u32 units, u8 flags,
					       __be32 immediate)
{
	seg->opmod_idx_opcode = cpu_to_be32(counter << MLX5_WQE_CTRL_WQE_INDEX_SHIFT | opcode);
	seg->qpn_ds = cpu_to_be32(qpn << MLX5_WQE_CTRL_QPN_SHIFT | units);
	/* One store for the signature, two reserved bytes and the flags. */
	*(__be32 *)&seg->trailer = cpu_to_be32(flags);
	seg->imm = immediate;
}

static __always_inline void *mlxr_write_remote(struct mlx5_wqe_raddr_seg *seg, u64 address,
					       u32 rkey)
{
	*seg = (struct mlx5_wqe_raddr_seg){
		.raddr = cpu_to_be64(address),
		.rkey = cpu_to_be32(rkey),
	};
	return seg + 1;
}

static __always_inline void *mlxr_write_data(struct mlx5_wqe_data_seg *seg, u64 address,
					     u32 length, u32 lkey)
{
	*seg = (struct mlx5_wqe_data_seg){
		.byte_count = cpu_to_be32(length),
		.lkey = cpu_to_be32(lkey),
		.addr = cpu_to_be64(address),
	};
	return seg + 1;
}

static __always_inline void *mlxr_write_sge(void *seg, const struct ib_sge *sge)
{
	return mlxr_write_data(seg, sge->addr, sge->length, sge->lkey);
}

/* Leaves out empty SGEs, which the card would read as 2 GiB. */
static inline void *mlxr_write_sges(void *seg, const struct ib_sge *sge, int count)
{
	for (; count; count--, sge++)
		if (likely(sge->length))
			seg = mlxr_write_sge(seg, sge);
	return seg;
}

static inline u32 mlxr_inline_bytes(u32 length)
{
	return length ? ALIGN(sizeof(struct mlx5_wqe_inline_seg) + length, MLX5_SEND_WQE_DS) : 0;
}

/* The SGEs hold kernel addresses, and @length is their sum, which is not zero. */
static inline void *mlxr_write_inline(struct mlx5_wqe_inline_seg *seg, const struct ib_sge *sge,
				      int count, u32 length)
{
	void *end = (void *)seg + mlxr_inline_bytes(length);
	void *to = seg->data;

	memset(end - MLX5_SEND_WQE_DS, 0, MLX5_SEND_WQE_DS);
	seg->byte_count = cpu_to_be32(MLX5_INLINE_SEG | length);
	for (; count; count--, sge++) {
		if (likely(sge->length))
			memcpy(to, (const void *)(uintptr_t)sge->addr, sge->length);
		to += sge->length;
	}
	return end;
}

static inline void *mlxr_write_datagram(struct mlx5_av *seg, const struct ib_ud_wr *wr)
{
	*seg = to_mah(wr->ah)->av;
	seg->key.qkey.qkey = cpu_to_be32(wr->remote_qkey);
	seg->dqp_dct = cpu_to_be32(MLX5_EXTENDED_UD_AV | (wr->remote_qpn & MLXR_QPN_MASK));
	return seg + 1;
}

static inline u32 mlxr_ethernet_bytes(u32 header_length)
{
	return MLXR_ETHERNET_PAD + ALIGN(MLXR_ETHERNET_HEADER_AT + header_length, MLX5_SEND_WQE_DS);
}

/* With padding before it, and for LSO the headers that each segment repeats. */
static inline void *mlxr_write_ethernet(void *seg, bool checksum, u16 mss, const void *header,
					u32 header_length)
{
	struct mlx5_wqe_eth_seg *ethernet = seg + MLXR_ETHERNET_PAD;
	u32 bytes = mlxr_ethernet_bytes(header_length);

	memset(seg, 0, bytes);
	ethernet->cs_flags = checksum ? MLX5_ETH_WQE_L4_CSUM | MLX5_ETH_WQE_L3_CSUM : 0;
	ethernet->mss = cpu_to_be16(mss);
	ethernet->inline_hdr.sz = cpu_to_be16(header_length);
	if (header_length)
		memcpy(seg + MLXR_ETHERNET_PAD + MLXR_ETHERNET_HEADER_AT, header, header_length);
	return seg + bytes;
}

/* Also the second half of a masked compare-and-swap, which holds the two masks. */
static inline void *mlxr_write_atomic(struct mlx5_wqe_atomic_seg *seg, u64 swap_or_add, u64 compare)
{
	seg->swap_add = cpu_to_be64(swap_or_add);
	seg->compare = cpu_to_be64(compare);
	return seg + 1;
}

/* @mask names the fields of the mkey segment that apply. */
static inline void *mlxr_write_umr(struct mlx5_wqe_umr_ctrl_seg *seg, u8 flags, u32 list_bytes,
				   u64 mask)
{
	*seg = (struct mlx5_wqe_umr_ctrl_seg){
		.flags = flags,
		.xlt_octowords = cpu_to_be16(list_bytes / MLXR_OCTOWORD),
		.mkey_mask = cpu_to_be64(mask),
	};
	return seg + 1;
}

static inline void *mlxr_write_free_mkey(struct mlx5_mkey_seg *seg)
{
	*seg = (struct mlx5_mkey_seg){ .status = MLX5_MKEY_STATUS_FREE };
	return seg + 1;
}

static inline u8 mlxr_mkey_rights(int access)
{
	return MLX5_PERM_LOCAL_READ |
	       (access & IB_ACCESS_LOCAL_WRITE ? MLX5_PERM_LOCAL_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_ATOMIC ? MLX5_PERM_ATOMIC : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? MLX5_PERM_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_WRITE ? MLX5_PERM_REMOTE_WRITE : 0);
}

static inline void *mlxr_write_live_mkey(struct mlx5_mkey_seg *seg,
					 const struct mlxr_region *region, u32 key, int access)
{
	*seg = (struct mlx5_mkey_seg){
		.flags = MLX5_PERM_UMR_EN | mlxr_mkey_rights(access) | region->access_mode,
		.qpn_mkey7_0 = cpu_to_be32((u32)MLXR_MKEY_ANY_QP << 8 | (key & MLXR_MKEY_TAG)),
		.flags_pd = cpu_to_be32(MLX5_MKEY_REMOTE_INVAL),
		.start_addr = cpu_to_be64(region->ibmr.iova),
		.len = cpu_to_be64(region->ibmr.length),
		.xlt_oct_size = cpu_to_be32(region->list_bytes / MLXR_OCTOWORD),
		.log2_page_size = region->page_shift,
	};
	return seg + 1;
}

#endif
