// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What `rdma resource show -dd` adds for QPs, CQs and MRs, and what `-r` dumps. */
#include <linux/mlx5/rsc_dump.h>
#include <rdma/restrack.h>

#include "device/ibdev.h"
#include "odp/odp_mr.h"
#include "qp/qp.h"

/* It has to fit a netlink message. */
#define MAX_DUMP_BYTES 2048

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
	bool paces = mlxr_can_pace(&to_mlxr_dev(ibqp->device)->caps.pacing, ibqp->qp_type);
	const struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	const struct mlxr_rq *rq = &qp->queues.receive.rq;
	const struct mlxr_sq *sq = &qp->queues.send.sq;
	bool is_kernel = qp->kind == MLXR_QP_KERNEL, is_raw = qp->kind == MLXR_QP_RAW;

	return put_details(message, (const struct detail[]){
		{ "card_qpn", !is_raw, qp->object.id.number },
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
		[MLXR_MR_ODP] = "paged", [MLXR_MR_DEVICE] = "device",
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

/* Firmware's own account of one object, which fits a page. */
static int put_dump(struct sk_buff *message, struct ib_device *ibdev, enum mlx5_sgmt_type type,
		    u32 number)
{
	struct mlx5_rsc_key key = { .rsc = type, .index1 = number, .num_of_obj1 = 1,
				    .size = PAGE_SIZE };
	struct mlx5_core_dev *mdev = to_mlxr_dev(ibdev)->mdev;
	struct mlx5_rsc_dump_cmd *command = mlx5_rsc_dump_cmd_create(mdev, &key);
	struct page *page;
	int length, err;

	if (IS_ERR(command))
		return PTR_ERR(command);
	page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	err = page ? mlx5_rsc_dump_next(mdev, command, page, &length) : -ENOMEM;
	if (err >= 0)
		err = nla_put(message, RDMA_NLDEV_ATTR_RES_RAW, min_t(u32, length, MAX_DUMP_BYTES),
			      page_address(page));
	if (page)
		__free_page(page);
	mlx5_rsc_dump_cmd_destroy(command);
	return err;
}

static int dump_qp(struct sk_buff *message, struct ib_qp *ibqp)
{
	struct mlxr_id id = to_mlxr_qp(ibqp)->object.id;

	/* An error would end the whole listing. */
	if (id.kind != MLXR_QP)
		return nla_put_flag(message, RDMA_NLDEV_ATTR_RES_RAW);
	return put_dump(message, ibqp->device, MLX5_SGMT_TYPE_PRM_QUERY_QP, id.number);
}

static int dump_cq(struct sk_buff *message, struct ib_cq *ibcq)
{
	return put_dump(message, ibcq->device, MLX5_SGMT_TYPE_PRM_QUERY_CQ,
			to_mlxr_cq(ibcq)->fw.core.cqn);
}

static int dump_mr(struct sk_buff *message, struct ib_mr *ibmr)
{
	return put_dump(message, ibmr->device, MLX5_SGMT_TYPE_PRM_QUERY_MKEY,
			mlx5_mkey_to_idx(ibmr->lkey));
}

const struct ib_device_ops mlxr_detail_operations = {
	.fill_res_qp_entry = describe_qp,
	.fill_res_cq_entry = describe_cq,
	.fill_res_mr_entry = describe_mr,
	.fill_res_qp_entry_raw = dump_qp,
	.fill_res_cq_entry_raw = dump_cq,
	.fill_res_mr_entry_raw = dump_mr,
};
