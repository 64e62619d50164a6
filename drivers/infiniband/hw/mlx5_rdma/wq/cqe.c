// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/if_vlan.h>

#include "wq/cqe.h"

void mlxr_cqe_ring_init(struct mlxr_ring *ring, const struct mlx5_buf_list *frags, u32 entries,
			u32 entry_bytes)
{
	u32 i;

	mlxr_ring_init(ring, frags, entry_bytes - sizeof(struct mlx5_cqe64), entries,
		       ilog2(entry_bytes));
	/* With the owner bit of the lap before the first, that bit alone tells an entry's state. */
	for (i = 0; i < entries; i++) {
		struct mlx5_cqe64 *cqe = mlxr_ring_entry(ring, i);

		cqe->op_own = MLX5_CQE_INVALID << 4 | MLX5_CQE_OWNER_MASK;
	}
}

void mlxr_cqe_decode_datagram(struct mlx5_cqe64 *cqe, struct ib_wc *wc)
{
	static const u8 networks[4] = {
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_GRH] = RDMA_NETWORK_ROCE_V1,
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV6] = RDMA_NETWORK_IPV6,
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV4] = RDMA_NETWORK_IPV4,
	};
	u16 tag = cqe_has_vlan(cqe) ? be16_to_cpu(cqe->vlan_info) : 0;
	u32 flags = be32_to_cpu(cqe->flags_rqpn);

	wc->wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE | (flags & MLXR_CQE_GRH ? IB_WC_GRH : 0) |
			(cqe_has_vlan(cqe) ? IB_WC_WITH_VLAN : 0);
	wc->network_hdr_type = networks[FIELD_GET(MLXR_CQE_ROCE_HEADER, flags)];
	wc->vlan_id = tag & VLAN_VID_MASK;
	wc->sl = tag >> VLAN_PRIO_SHIFT;
	/* RoCE has one P_Key and no LIDs. */
	wc->pkey_index = 0;
	wc->slid = 0;
	wc->dlid_path_bits = 0;
}

#define STATUS(syndrome, status) \
	[MLX5_CQE_SYNDROME_##syndrome##_ERR] = IB_WC_##status##_ERR

enum ib_wc_status mlxr_cqe_status(const struct mlx5_err_cqe *cqe)
{
	static const u8 statuses[] = {
		STATUS(LOCAL_LENGTH, LOC_LEN),
		STATUS(LOCAL_QP_OP, LOC_QP_OP),
		STATUS(LOCAL_PROT, LOC_PROT),
		STATUS(WR_FLUSH, WR_FLUSH),
		STATUS(MW_BIND, MW_BIND),
		STATUS(BAD_RESP, BAD_RESP),
		STATUS(LOCAL_ACCESS, LOC_ACCESS),
		STATUS(REMOTE_INVAL_REQ, REM_INV_REQ),
		STATUS(REMOTE_ACCESS, REM_ACCESS),
		STATUS(REMOTE_OP, REM_OP),
		STATUS(TRANSPORT_RETRY_EXC, RETRY_EXC),
		STATUS(RNR_RETRY_EXC, RNR_RETRY_EXC),
		STATUS(REMOTE_ABORTED, REM_ABORT),
	};

	if (cqe->syndrome < ARRAY_SIZE(statuses) && statuses[cqe->syndrome])
		return statuses[cqe->syndrome];
	return IB_WC_GENERAL_ERR;
}

u32 mlxr_cqe_ring_purge(const struct mlxr_ring *ring, u32 consumed, u32 qpn,
			void (*drop)(struct mlx5_cqe64 *cqe, void *context), void *context)
{
	u32 from = consumed, to;

	while (from - consumed <= ring->mask && mlxr_cqe_at(ring, from))
		from++;

	/* The card goes on writing beyond the newest entry, so the gaps close towards it. */
	for (to = from; from-- != consumed;) {
		struct mlx5_cqe64 *cqe = mlxr_ring_entry(ring, from), *kept;

		if (mlxr_cqe_qpn(cqe) == qpn) {
			drop(cqe, context);
		} else if (--to != from) {
			kept = mlxr_ring_entry(ring, to);
			*kept = *cqe;
			kept->op_own = (cqe->op_own & ~MLX5_CQE_OWNER_MASK) |
				       mlxr_cqe_lap(ring, to);
		}
	}
	return to;
}
