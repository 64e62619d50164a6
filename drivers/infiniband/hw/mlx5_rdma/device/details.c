// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What `rdma resource show -dd` adds for QPs, CQs and MRs. */
#include <rdma/restrack.h>

#include "device/ibdev.h"
#include "odp/odp_mr.h"
#include "qp/qp.h"

struct detail {
	const char *name;
	bool applies;
	u32 number;
	/* It stands in place of the number. */
	const char *text;
};

/* The list ends with an empty entry. */
static int put_details(struct sk_buff *message, const struct detail *detail)
{
	struct nlattr *table = nla_nest_start(message, RDMA_NLDEV_ATTR_DRIVER);
	int err = table ? 0 : -EMSGSIZE;

	for (; detail->name && !err; detail++) {
		if (detail->applies && detail->text)
			err = rdma_nl_put_driver_string(message, detail->name, detail->text);
		else if (detail->applies)
			err = rdma_nl_put_driver_u32(message, detail->name, detail->number);
	}
	if (err)
		nla_nest_cancel(message, table);
	else
		nla_nest_end(message, table);
	return err;
}

/* The counts are a glance at queues that may be running. */
static int describe_qp(struct sk_buff *message, struct ib_qp *ibqp)
{
	bool paces = to_mlxr_dev(ibqp->device)->caps.pacing.types & BIT(ibqp->qp_type);
	const struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	const struct mlxr_rq *rq = &qp->queues.receive.rq;
	const struct mlxr_sq *sq = &qp->queues.send.sq;
	bool is_kernel = qp->kind == MLXR_QP_KERNEL, is_raw = qp->kind == MLXR_QP_RAW;

	return put_details(message, (const struct detail[]){
		{ "card_qpn", !is_raw, qp->queues.resource.number },
		{ "send_cqn", true, qp->object.uses.cq.number },
		{ "recv_cqn", true, qp->object.uses.recv_cq.number },
		{ "sq_blocks", !is_raw, qp->shape.sq.entries },
		{ "rq_entries", !is_raw, qp->shape.rq.entries },
		{ "sends_pending", is_kernel, READ_ONCE(sq->posted) - READ_ONCE(sq->retired) },
		{ "recvs_pending", is_kernel,
		  (u16)(READ_ONCE(rq->posted) - READ_ONCE(rq->retired)) },
		{ "rate_desired", paces, READ_ONCE(qp->state.desired.rate) },
		{ "rate_applied", paces, READ_ONCE(qp->state.applied.rate) },
		{}
	});
}

static int describe_cq(struct sk_buff *message, struct ib_cq *ibcq)
{
	const struct mlxr_cq *cq = to_mlxr_cq(ibcq);

	return put_details(message, (const struct detail[]){
		{ "card_cqn", true, cq->fw.core.cqn },
		{ "entry_bytes", true, cq->fw.core.cqe_sz },
		{ "irq", true, cq->fw.core.irqn },
		{ "polled", !cq->user_uar, READ_ONCE(cq->fw.core.cons_index) },
		{ "armed", !cq->user_uar, READ_ONCE(cq->is_armed) },
		{}
	});
}

static int describe_mr(struct sk_buff *message, struct ib_mr *ibmr)
{
	static const char *const kinds[] = {
		[MLXR_MR_DMA] = "dma", [MLXR_MR_PAGES] = "pages", [MLXR_MR_GAPS] = "gaps",
		[MLXR_MR_INTEGRITY] = "integrity", [MLXR_MR_PINNED] = "pinned",
		[MLXR_MR_ODP] = "paged",
	};
	const struct mlxr_mr *mr = to_mlxr_mr(ibmr);
	const struct mlxr_odp_mr *odp = container_of(mr, struct mlxr_odp_mr, base);
	bool is_odp = mr->kind == MLXR_MR_ODP;

	return put_details(message, (const struct detail[]){
		{ "kind", true, .text = kinds[mr->kind] },
		{ "key_index", true, mlx5_mkey_to_idx(ibmr->lkey) },
		{ "page_shift", mr->region.page_shift, mr->region.page_shift },
		{ "max_entries", mr->max_entries, mr->max_entries },
		{ "odp", is_odp, .text = is_odp && odp->is_implicit ? "implicit" : "explicit" },
		{}
	});
}

const struct ib_device_ops mlxr_detail_operations = {
	.fill_res_qp_entry = describe_qp,
	.fill_res_cq_entry = describe_cq,
	.fill_res_mr_entry = describe_mr,
};
