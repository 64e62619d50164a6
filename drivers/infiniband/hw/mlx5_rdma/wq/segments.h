/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One writer for each WQE segment. A writer fills every byte of its segment in contiguous
 * memory, checks nothing, and returns where the next segment goes.
 */
#ifndef MLXR_WQ_SEGMENTS_H
#define MLXR_WQ_SEGMENTS_H

#include <mlxr/wqe.h>

#include "wq/region.h"

/* The compiler would use a string instruction, which is slow to start. */
static __always_inline void mlxr_clear_segment(void *seg, size_t bytes)
{
	u64 *word = seg;
	size_t i;

#pragma GCC unroll 8
	for (i = 0; i < bytes / sizeof(*word); i++)
		word[i] = 0;
}

static inline __be32 mlxr_control_qpn(u32 qpn)
{
	return cpu_to_be32(qpn << MLX5_WQE_CTRL_QPN_SHIFT);
}

/*
 * The first eight bytes are also the doorbell. @opcode has its modifier in the top byte, and
 * @qpn is from mlxr_control_qpn().
 */
static __always_inline void mlxr_write_control(struct mlx5_wqe_ctrl_seg *seg, u16 counter,
					       u32 opcode, __be32 qpn, u32 units, __be32 flags,
					       __be32 immediate)
{
	seg->opmod_idx_opcode = cpu_to_be32(counter << MLX5_WQE_CTRL_WQE_INDEX_SHIFT | opcode);
	seg->qpn_ds = qpn | cpu_to_be32(units);
	/* One store for the signature, two reserved bytes and the flags. */
	*(__be32 *)&seg->trailer = flags;
	seg->imm = immediate;
}

static __always_inline void *mlxr_write_remote(struct mlx5_wqe_raddr_seg *seg, u64 address,
					       u32 rkey)
{
	seg->raddr = cpu_to_be64(address);
	seg->rkey = cpu_to_be32(rkey);
	seg->reserved = 0;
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
	/* The length and the key lie side by side in both, and move as one word. */
	u64 both = *(const u64 *)&sge->length;
	__be64 *words = seg;

	static_assert(offsetof(struct ib_sge, lkey) == offsetofend(struct ib_sge, length));
	words[0] = cpu_to_be64(IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? both : rol64(both, 32));
	words[1] = cpu_to_be64(sge->addr);
	return words + 2;
}

/* Neither empty nor too long, so it becomes a data segment as it is. */
static __always_inline bool mlxr_sge_is_plain(const struct ib_sge *sge)
{
	return (s32)sge->length > 0;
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

/* Also clears the padding before @end, so the data comes after this. */
static __always_inline void mlxr_write_inline_header(struct mlx5_wqe_inline_seg *seg, void *end,
						     u32 length)
{
	mlxr_clear_segment(end - MLX5_SEND_WQE_DS, MLX5_SEND_WQE_DS);
	seg->byte_count = cpu_to_be32(MLX5_INLINE_SEG | length);
}

/* The SGEs hold kernel addresses, and @length is their sum, which is not zero. */
static inline void *mlxr_write_inline(struct mlx5_wqe_inline_seg *seg, const struct ib_sge *sge,
				      int count, u32 length)
{
	void *end = (void *)seg + mlxr_inline_bytes(length);
	void *to = seg->data;

	mlxr_write_inline_header(seg, end, length);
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
static __always_inline void *mlxr_write_umr(struct mlx5_wqe_umr_ctrl_seg *seg, u8 flags,
					    u32 list_bytes, u64 mask)
{
	mlxr_clear_segment(seg, sizeof(*seg));
	seg->flags = flags;
	seg->xlt_octowords = cpu_to_be16(list_bytes / MLXR_OCTOWORD);
	seg->mkey_mask = cpu_to_be64(mask);
	return seg + 1;
}

static __always_inline void *mlxr_write_free_mkey(struct mlx5_mkey_seg *seg)
{
	mlxr_clear_segment(seg, sizeof(*seg));
	seg->status = MLX5_MKEY_STATUS_FREE;
	return seg + 1;
}

#define MLXR_RIGHTS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ | \
		     IB_ACCESS_REMOTE_ATOMIC)
#define MLXR_GRANT(atomic, read, write, local_write) \
	(MLX5_PERM_LOCAL_READ | (local_write) * MLX5_PERM_LOCAL_WRITE | \
	 (write) * MLX5_PERM_REMOTE_WRITE | (read) * MLX5_PERM_REMOTE_READ | \
	 (atomic) * MLX5_PERM_ATOMIC)

static __always_inline u8 mlxr_mkey_rights(int access)
{
	static const u8 rights[MLXR_RIGHTS + 1] = {
		MLXR_GRANT(0, 0, 0, 0), MLXR_GRANT(0, 0, 0, 1), MLXR_GRANT(0, 0, 1, 0),
		MLXR_GRANT(0, 0, 1, 1), MLXR_GRANT(0, 1, 0, 0), MLXR_GRANT(0, 1, 0, 1),
		MLXR_GRANT(0, 1, 1, 0), MLXR_GRANT(0, 1, 1, 1), MLXR_GRANT(1, 0, 0, 0),
		MLXR_GRANT(1, 0, 0, 1), MLXR_GRANT(1, 0, 1, 0), MLXR_GRANT(1, 0, 1, 1),
		MLXR_GRANT(1, 1, 0, 0), MLXR_GRANT(1, 1, 0, 1), MLXR_GRANT(1, 1, 1, 0),
		MLXR_GRANT(1, 1, 1, 1),
	};

	return rights[access & MLXR_RIGHTS];
}

static __always_inline void *mlxr_write_live_mkey(struct mlx5_mkey_seg *seg,
						  const struct mlxr_region *region, u32 key,
						  int access, u32 list_bytes)
{
	mlxr_clear_segment(seg, sizeof(*seg));
	seg->flags = MLX5_PERM_UMR_EN | mlxr_mkey_rights(access) | region->access_mode;
	seg->qpn_mkey7_0 = cpu_to_be32((u32)MLXR_MKEY_ANY_QP << 8 | key);
	seg->flags_pd = cpu_to_be32(MLX5_MKEY_REMOTE_INVAL);
	seg->start_addr = cpu_to_be64(region->ibmr.iova);
	seg->len = cpu_to_be64(region->ibmr.length);
	seg->xlt_oct_size = cpu_to_be32(list_bytes / MLXR_OCTOWORD);
	seg->log2_page_size = region->page_shift;
	return seg + 1;
}

#endif
