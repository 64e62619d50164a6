// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "datapath/queues.h"
#include "fw/command.h"
#include "user/ucontext.h"
#include "verbs/verbs.h"

static void report_srq_event(struct mlxr_resource *resource, enum ib_event_type type)
{
	struct ib_srq *ibsrq = &container_of(resource, struct mlxr_srq, resource)->ibsrq;
	struct ib_event event = { .device = ibsrq->device, .element.srq = ibsrq, .event = type };

	if (ibsrq->event_handler)
		ibsrq->event_handler(&event, ibsrq->srq_context);
}

static bool view_srq(struct mlxr_resource *resource, bool sends, struct mlxr_queue_view *view)
{
	const struct mlxr_srq *srq = container_of(resource, struct mlxr_srq, resource);

	*view = (struct mlxr_queue_view){
		.ring = srq->rq.ring,
		.umem = srq->memory.umem,
		.kind = MLXR_SHARED_QUEUE,
		.pdn = srq->object.uses.pd.number,
	};
	return true;
}

static int plan_srq(struct mlxr_dev *dev, struct mlxr_srq *srq, const struct ib_srq_attr *wanted,
		    bool for_user, struct mlxr_wq_size *size, struct mlxr_refusal *why)
{
	const struct ib_srq *ibsrq = &srq->ibsrq;

	srq->object.memory = &srq->memory;
	srq->object.uses.pd = mlxr_pd_id(ibsrq->pd);
	if (for_user && ibsrq->srq_type == IB_SRQT_XRC) {
		srq->object.uses.domain = to_mlxr_xrcd(ibsrq->ext.xrc.xrcd)->object.id;
		srq->object.uses.cq = to_mlxr_cq(ibsrq->ext.cq)->fw.object.id;
	} else if (ibsrq->srq_type != IB_SRQT_BASIC) {
		return mlxr_refuse_value(why, -EOPNOTSUPP, "the device lacks type",
					 ibsrq->srq_type);
	} else {
		srq->object.uid = mlxr_pd_uid(ibsrq->pd);
	}
	return mlxr_size_srq(&dev->caps.wq, wanted, size, why);
}

static int alloc_kernel_srq(struct mlxr_dev *dev, struct mlxr_srq *srq,
			    const struct mlxr_wq_size *size)
{
	int err;

	srq->rq.wr_ids = kvmalloc_array(size->entries, sizeof(*srq->rq.wr_ids), GFP_KERNEL);
	if (!srq->rq.wr_ids)
		return -ENOMEM;
	err = mlxr_memory_alloc(dev->mdev, &srq->memory, mlxr_wq_bytes(size));
	if (err)
		return err;
	spin_lock_init(&srq->rq.lock);
	mlxr_ring_init(&srq->rq.ring, srq->memory.buffer.frags, 0, size->entries, size->log_stride);
	mlxr_srq_link(&srq->rq);
	return 0;
}

static int pin_user_srq(struct mlxr_srq *srq, struct ib_udata *udata, struct mlxr_wq_shape *shape,
			struct mlxr_refusal *why)
{
	struct mlxr_ucontext *ucontext = mlxr_ucontext_of(udata);
	bool is_xrc = srq->ibsrq.srq_type == IB_SRQT_XRC;
	struct mlx5_ib_create_srq request;
	int err;

	err = mlxr_user_read(udata, &request, sizeof(request), sizeof(request), why);
	if (err)
		return err;
	if (request.flags || mlxr_names_buffer(udata, UVERBS_OBJECT_SRQ))
		return -EOPNOTSUPP;
	if (mlxr_user_check_reserved(why, request.reserved0 | request.reserved1) ||
	    (is_xrc && mlxr_user_index(ucontext, request.uidx, &shape->user_index, why)))
		return -EINVAL;
	mlxr_ring_init(&srq->rq.ring, NULL, 0, shape->size.entries, shape->size.log_stride);
	return mlxr_memory_pin(ucontext->records, &srq->memory, request.buf_addr,
			       mlxr_wq_bytes(&shape->size), request.db_addr, why);
}

int mlxr_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	enum mlxr_kind kind = ibsrq->srq_type == IB_SRQT_XRC ? MLXR_XRC_SRQ : MLXR_RMP;
	struct mlxr_dev *dev = to_mlxr_dev(ibsrq->device);
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);
	struct mlxr_wq_shape shape = {};
	struct mlxr_refusal why = {};
	int err;

	err = plan_srq(dev, srq, &init->attr, udata, &shape.size, &why);
	if (err)
		goto destroy;
	if (udata)
		err = pin_user_srq(srq, udata, &shape, &why);
	else
		err = alloc_kernel_srq(dev, srq, &shape.size);
	if (err)
		goto destroy;
	err = mlxr_object_create(dev, &srq->object, kind, &shape);
	if (err)
		goto destroy;

	mlxr_rq_init(&srq->rq, &dev->caps.wq, &shape.size);
	init->attr.max_wr = shape.size.max_wr;
	init->attr.max_sge = shape.size.max_sge;
	if (kind == MLXR_XRC_SRQ)
		ibsrq->ext.xrc.srq_num = srq->object.id.number;
	srq->resource.number = srq->object.id.number;
	srq->resource.report = report_srq_event;
	srq->resource.view = view_srq;
	srq->resource.die = udata ? NULL : mlxr_srq_die;
	err = mlxr_resource_publish(&dev->srqs, &srq->resource);
	if (!err)
		err = mlxr_user_write_number(udata, srq->object.id.number, &why);
	if (!err)
		return 0;

destroy:
	mlxr_destroy_srq(ibsrq, NULL);
	return mlxr_log_refusal(dev, "create_srq", 0, &why, err);
}

static int set_srq_limit(struct mlxr_dev *dev, const struct mlxr_object *srq, u16 limit)
{
	u32 in[MLX5_ST_SZ_DW(modify_rmp_in)] = {};

	if (srq->id.kind == MLXR_XRC_SRQ) {
		mlxr_cmd_address(in, MLX5_CMD_OP_ARM_XRC_SRQ, srq);
		MLX5_SET(arm_xrc_srq_in, in, op_mod, MLX5_ARM_XRC_SRQ_IN_OP_MOD_XRC_SRQ);
		MLX5_SET(arm_xrc_srq_in, in, lwm, limit);
		return mlx5_cmd_exec_in(dev->mdev, arm_xrc_srq, in);
	}
	mlxr_cmd_address(in, MLX5_CMD_OP_MODIFY_RMP, srq);
	MLX5_SET(modify_rmp_in, in, rmp_state, MLX5_RMPC_STATE_RDY);
	MLX5_SET(modify_rmp_in, in, ctx.state, MLX5_RMPC_STATE_RDY);
	MLX5_SET(modify_rmp_in, in, bitmask.lwm, 1);
	MLX5_SET(modify_rmp_in, in, ctx.wq.lwm, limit);
	return mlx5_cmd_exec_in(dev->mdev, modify_rmp, in);
}

int mlxr_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		    struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibsrq->device);
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);
	struct mlxr_refusal why;
	int err;

	if (!mask)
		return 0;
	if (mlxr_user_read_nothing(udata))
		return -EOPNOTSUPP;
	if (mask != IB_SRQ_LIMIT)
		err = mlxr_refuse_value(&why, -EINVAL, "only the limit can change, not mask" AS_HEX,
					mask);
	else
		err = mlxr_check_limit(&why, "srq_limit", attr->srq_limit, srq->rq.max_wr);
	if (err)
		return mlxr_log_refusal(dev, "modify_srq", 0, &why, err);
	err = set_srq_limit(dev, &srq->object, attr->srq_limit);
	return mlxr_log_command(dev, "modify_srq", "SRQ", srq->object.id.number, err);
}

int mlxr_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibsrq->device);
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);
	u32 out[MLX5_ST_SZ_DW(query_rmp_out)] = {};
	int err;

	if (srq->object.id.kind == MLXR_XRC_SRQ) {
		err = mlxr_cmd_query(dev, MLX5_CMD_OP_QUERY_XRC_SRQ, &srq->object, out,
				     sizeof(out));
		attr->srq_limit = MLX5_GET(query_xrc_srq_out, out, xrc_srq_context_entry.lwm);
	} else {
		err = mlxr_cmd_query(dev, MLX5_CMD_OP_QUERY_RMP, &srq->object, out, sizeof(out));
		attr->srq_limit = MLX5_GET(query_rmp_out, out, rmp_context.wq.lwm);
	}
	attr->max_wr = srq->rq.max_wr;
	attr->max_sge = srq->rq.max_sge;
	return mlxr_log_command(dev, "query_srq", "SRQ", srq->object.id.number, err);
}

int mlxr_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibsrq->device);
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);
	int err;

	err = mlxr_resource_destroy(dev, &dev->srqs, &srq->resource, &srq->object,
				    mlxr_user_awaits(udata));
	if (!err)
		kvfree(srq->rq.wr_ids);
	return err;
}
