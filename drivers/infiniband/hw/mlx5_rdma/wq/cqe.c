// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/if_vlan.h>

#include "wq/cqe.h"

void mlxr_cqe_ring_init(struct mlxr_ring *ring, const struct mlx5_buf_list *frags, u32 entries,
			u32 entry_bytes)
{
	u32 i;

	mlxr_ring_init(ring, frags, entry_bytes - sizeof(struct mlx5_cqe64), entries,
		       ilog2(entry_bytes));
	for (i = 0; i < entries; i++) {
		struct mlx5_cqe64 *cqe = mlxr_ring_entry(ring, i);

		cqe->op_own = MLX5_CQE_INVALID << 4 | MLX5_CQE_OWNER_MASK;
	}
}

static void decode_roce_sender(struct mlx5_cqe64 *cqe, u32 flags, struct ib_wc *wc)
{
	static const u8 networks[4] = {
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_GRH] = RDMA_NETWORK_ROCE_V1,
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV6] = RDMA_NETWORK_IPV6,
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV4] = RDMA_NETWORK_IPV4,
	};
	u16 tag = cqe_has_vlan(cqe) ? be16_to_cpu(cqe->vlan_info) : 0;

	wc->wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE | (cqe_has_vlan(cqe) ? IB_WC_WITH_VLAN : 0);
	wc->network_hdr_type = networks[FIELD_GET(MLXR_CQE_ROCE_HEADER, flags)];
	wc->vlan_id = tag & VLAN_VID_MASK;
	wc->sl = tag >> VLAN_PRIO_SHIFT;
	wc->slid = 0;
	wc->dlid_path_bits = 0;
}

void mlxr_cqe_decode_datagram(struct mlx5_cqe64 *cqe, bool has_lids, struct ib_wc *wc)
{
	u32 flags = be32_to_cpu(cqe->flags_rqpn);

	if (flags & MLXR_CQE_GRH)
		wc->wc_flags |= IB_WC_GRH;
	if (cqe->hds_ip_ext & CQE_L3_OK && cqe->hds_ip_ext & CQE_L4_OK)
		wc->wc_flags |= IB_WC_IP_CSUM_OK;
	wc->pkey_index = 0;
	if (!has_lids) {
		decode_roce_sender(cqe, flags, wc);
		return;
	}
	wc->sl = FIELD_GET(MLXR_CQE_SERVICE_LEVEL, flags);
	wc->slid = be16_to_cpu(cqe->slid);
	wc->dlid_path_bits = cqe->ml_path & MLXR_PATH_BITS;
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

#define BAD_REFERENCE	BIT(11)
#define BAD_APPLICATION	BIT(12)
#define BAD_GUARD	BIT(13)

/* A syndrome that names no field counts against the guard, so that no error is lost. */
struct ib_sig_err mlxr_cqe_signature_error(const struct mlx5_sig_err_cqe *cqe)
{
	u32 expected = be32_to_cpu(cqe->expected_trans_sig),
	    actual = be32_to_cpu(cqe->actual_trans_sig);
	u16 syndrome = be16_to_cpu(cqe->syndrome);
	struct ib_sig_err error = { IB_SIG_BAD_GUARD, upper_16_bits(expected),
				    upper_16_bits(actual) };

	if ((syndrome & (BAD_GUARD | BAD_REFERENCE)) == BAD_REFERENCE)
		error = (struct ib_sig_err){ IB_SIG_BAD_REFTAG, be32_to_cpu(cqe->expected_reftag),
					     be32_to_cpu(cqe->actual_reftag) };
	else if ((syndrome & (BAD_GUARD | BAD_APPLICATION)) == BAD_APPLICATION)
		error = (struct ib_sig_err){ IB_SIG_BAD_APPTAG, (u16)expected, (u16)actual };
	error.sig_err_offset = be64_to_cpu(cqe->err_offset);
	error.key = be32_to_cpu(cqe->mkey);
	return error;
}

static void place_cqe(const struct mlxr_ring *ring, u32 counter, const struct mlx5_cqe64 *cqe)
{
	struct mlx5_cqe64 *copy = mlxr_ring_entry(ring, counter);

	*copy = *cqe;
	copy->op_own = (cqe->op_own & ~MLX5_CQE_OWNER_MASK) | mlxr_cqe_lap(ring, counter);
}

/* The entry that ends the old ring has used up a count, so the others each move up by one. */
u32 mlxr_cqe_ring_move(const struct mlxr_ring *from, const struct mlxr_ring *to, u32 consumed)
{
	struct mlx5_cqe64 *cqe;
	u32 at;

	for (at = consumed; at - consumed <= min(from->mask, to->mask); at++) {
		cqe = mlxr_cqe_at(from, at);
		if (!cqe || get_cqe_opcode(cqe) == MLX5_CQE_RESIZE_CQ)
			break;
		place_cqe(to, at + 1, cqe);
	}
	return consumed + 1;
}

u32 mlxr_cqe_ring_purge(const struct mlxr_ring *ring, u32 consumed, u32 qpn,
			void (*drop)(struct mlx5_cqe64 *cqe, void *context), void *context)
{
	u32 from = consumed, to;

	while (from - consumed <= ring->mask && mlxr_cqe_at(ring, from))
		from++;

	/* The card goes on writing beyond the newest entry, so the gaps close towards it. */
	for (to = from; from-- != consumed;) {
		struct mlx5_cqe64 *cqe = mlxr_ring_entry(ring, from);

		if (mlxr_cqe_qpn(cqe) == qpn)
			drop(cqe, context);
		else if (--to != from)
			place_cqe(ring, to, cqe);
	}
	return to;
}
