// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The log line of a failed request. `mlx5-rdma explain` reads it. */
#include "datapath/queues.h"
#include "wq/cqe.h"

struct scratch {
	struct mlxr_wqe_copy wqe;
	struct mlxr_range ranges[MLXR_MAX_RANGES];
	char text[160];
};

static const char *wc_opcode_name(u16 opcode)
{
	static const char *const names[] = {
		[IB_WC_SEND] = "SEND",
		[IB_WC_RDMA_WRITE] = "RDMA_WRITE",
		[IB_WC_RDMA_READ] = "RDMA_READ",
		[IB_WC_COMP_SWAP] = "COMP_SWAP",
		[IB_WC_FETCH_ADD] = "FETCH_ADD",
		[IB_WC_MASKED_COMP_SWAP] = "MASKED_COMP_SWAP",
		[IB_WC_MASKED_FETCH_ADD] = "MASKED_FETCH_ADD",
		[IB_WC_LSO] = "LSO",
		[IB_WC_LOCAL_INV] = "LOCAL_INV",
		[IB_WC_REG_MR] = "REG_MR",
	};

	if (opcode == IB_WC_RECV)
		return "RECV";
	return opcode < ARRAY_SIZE(names) ? names[opcode] : "REG_MR_INTEGRITY";
}

static void describe_umr(struct scratch *s, u16 opcode)
{
	const struct mlx5_wqe_ctrl_seg *control = (const void *)s->wqe.bytes;
	const struct mlx5_mkey_seg *key = (const void *)(control + 1) +
					  sizeof(struct mlx5_wqe_umr_ctrl_seg);
	int at = scnprintf(s->text, sizeof(s->text), ": key %#x", be32_to_cpu(control->umr_mkey));

	if (opcode != IB_WC_LOCAL_INV)
		scnprintf(s->text + at, sizeof(s->text) - at, ", address %#llx, length %llu",
			  be64_to_cpu(key->start_addr), be64_to_cpu(key->len));
}

/* The card does not say which part of a list has failed, so this names the first. */
static void describe_transfer(struct scratch *s, int count, bool is_remote)
{
	const struct mlx5_wqe_raddr_seg *remote = (const void *)s->wqe.bytes +
						  sizeof(struct mlx5_wqe_ctrl_seg);
	const struct mlxr_range *first = s->ranges;
	int at = 0;

	if (count > 0)
		at = scnprintf(s->text, sizeof(s->text), ": lkey %#x, address %#llx, length %u",
			       first->key, first->address, first->length);
	if (count > 1)
		at += scnprintf(s->text + at, sizeof(s->text) - at, " (first of %d SGEs)", count);
	if (is_remote)
		scnprintf(s->text + at, sizeof(s->text) - at, "%s rkey %#x, remote address %#llx",
			  at ? ";" : ":", be32_to_cpu(remote->rkey), be64_to_cpu(remote->raddr));
}

static void describe_failed_wqe(struct scratch *s, struct mlxr_queue_pair *qp, u16 opcode,
				u16 counter)
{
	bool sends = opcode != IB_WC_RECV;
	struct mlxr_resource *queue = !sends && qp->srq ? &qp->srq->resource : &qp->resource;
	u32 terminator = to_mlxr_dev(qp->ibqp.device)->caps.wq.terminator_key;
	bool is_message = !sends || opcode == IB_WC_SEND;
	struct mlxr_queue_view view;
	int count;

	if (!queue->view(queue, sends, &view) || mlxr_wqe_read(&view, counter, &s->wqe))
		return;
	count = mlxr_wqe_ranges(&view, &s->wqe, 0, terminator, s->ranges);
	if (count >= 0)
		describe_transfer(s, count, !is_message);
	else if (!is_message && s->wqe.bytes[3] == MLX5_OPCODE_UMR)
		describe_umr(s, opcode);
}

void mlxr_log_failure(struct mlxr_queue_pair *qp, const struct mlx5_err_cqe *cqe, bool is_send)
{
	static DEFINE_RATELIMIT_STATE(limit, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);
	const struct mlxr_sq *sq = &qp->send.sq;
	u16 counter = be16_to_cpu(cqe->wqe_counter);
	u16 opcode = is_send ? sq->slots[counter & sq->ring.mask].opcode : IB_WC_RECV;
	struct scratch *s;

	if (!__ratelimit(&limit))
		return;
	s = kzalloc(sizeof(*s), GFP_ATOMIC | __GFP_NOWARN);
	if (s)
		describe_failed_wqe(s, qp, opcode, counter);
	/* The connection manager makes most QPs, so the PD tells better whose one is. */
	ibdev_warn(qp->ibqp.device,
		   "QP %u of %s: %s failed: %s (WQE %u, syndrome 0x%02x, vendor syndrome 0x%02x)%s\n",
		   qp->ibqp.qp_num, qp->ibqp.pd->res.kern_name, wc_opcode_name(opcode),
		   ib_wc_status_msg(mlxr_cqe_status(cqe)), counter, cqe->syndrome,
		   cqe->vendor_err_synd, s ? s->text : "");
	kfree(s);
}
