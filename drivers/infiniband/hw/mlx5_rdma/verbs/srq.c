// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "datapath/queues.h"
#include "fw/srq.h"
#include "user/context.h"
#include "verbs/verbs.h"

static void report_event(struct mlxr_object *object, enum ib_event_type type)
{
	struct ib_srq *ibsrq = &container_of(object, struct mlxr_srq, object)->ibsrq;
	struct ib_event event = { .device = ibsrq->device, .element.srq = ibsrq, .event = type };

	if (ibsrq->event_handler)
		ibsrq->event_handler(&event, ibsrq->srq_context);
}

static bool view_queue(struct mlxr_object *object, bool sends, struct mlxr_queue_view *view)
{
	const struct mlxr_srq *srq = container_of(object, struct mlxr_srq, object);

	*view = (struct mlxr_queue_view){
		.ring = srq->rq.ring,
		.umem = srq->memory.umem,
		.kind = MLXR_SHARED_QUEUE,
		.pdn = mlxr_pd_number(srq->ibsrq.pd),
	};
	return true;
}

static bool is_xrc(const struct ib_srq *ibsrq)
{
	return ibsrq->srq_type == IB_SRQT_XRC;
}

static int plan_shape(struct mlxr_dev *dev, struct ib_srq *ibsrq, const struct ib_srq_attr *wanted,
		      bool for_user, struct mlxr_srq_shape *shape, struct mlxr_refusal *why)
{
	*shape = (struct mlxr_srq_shape){ .pdn = mlxr_pd_number(ibsrq->pd) };
	if (for_user && is_xrc(ibsrq)) {
		shape->is_xrc = true;
		shape->xrcdn = to_mlxr_xrcd(ibsrq->ext.xrc.xrcd)->number;
		shape->cqn = to_mlxr_cq(ibsrq->ext.cq)->core.cqn;
	} else if (ibsrq->srq_type != IB_SRQT_BASIC) {
		return mlxr_refuse_value(why, -EOPNOTSUPP, "the device lacks type",
					 ibsrq->srq_type);
	}
	return mlxr_size_srq(&dev->caps.wq, wanted, &shape->size, why);
}

static int alloc_kernel_ring(struct mlxr_dev *dev, struct mlxr_srq *srq,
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

static int pin_user_ring(struct mlxr_srq *srq, struct ib_udata *udata, struct mlxr_srq_shape *shape,
			 struct mlxr_refusal *why)
{
	struct mlxr_context *context = mlxr_context_of(udata);
	struct mlx5_ib_create_srq request;

	mlxr_ring_init(&srq->rq.ring, NULL, 0, shape->size.entries, shape->size.log_stride);
	return mlxr_user_read(udata, &request, sizeof(request), sizeof(request), why) ?:
	       mlxr_user_check_features(why, request.flags, 0) ?:
	       mlxr_user_check_ring(why, udata, UVERBS_OBJECT_SRQ) ?:
	       mlxr_user_check_reserved(why, request.reserved0 | request.reserved1) ?:
	       mlxr_user_index(context, shape->is_xrc ? request.uidx : 0, &shape->user_index,
			       why) ?:
	       mlxr_memory_pin(&context->records, &srq->memory, request.buf_addr,
			       mlxr_wq_bytes(&shape->size), request.db_addr, why);
}

int mlxr_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibsrq->device);
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);
	struct mlxr_refusal why = {};
	struct mlxr_srq_shape shape;
	int err;

	err = plan_shape(dev, ibsrq, &init->attr, udata, &shape, &why) ?:
	      (udata ? pin_user_ring(srq, udata, &shape, &why) :
		       alloc_kernel_ring(dev, srq, &shape.size)) ?:
	      mlxr_cmd_create_srq(dev, &srq->memory, &shape, &srq->object.number);
	if (err)
		goto refuse;

	mlxr_rq_init(&srq->rq, &dev->caps.wq, &shape.size);
	init->attr.max_wr = shape.size.max_wr;
	init->attr.max_sge = shape.size.max_sge;
	if (shape.is_xrc)
		ibsrq->ext.xrc.srq_num = srq->object.number;
	srq->object.report = report_event;
	srq->object.view = view_queue;
	srq->object.die = udata ? NULL : mlxr_srq_die;
	err = mlxr_user_write_number(udata, srq->object.number, &why) ?:
	      mlxr_object_publish(&dev->srqs, &srq->object);
	if (!err)
		return 0;

	mlxr_cmd_destroy_srq(dev, &srq->memory, shape.is_xrc, srq->object.number, false);
refuse:
	kvfree(srq->rq.wr_ids);
	return mlxr_log_refusal(dev, "create_srq", 0, &why, err);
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
	if (mask != IB_SRQ_LIMIT)
		err = mlxr_refuse_value(&why, -EINVAL, "only the limit can change, not mask", mask);
	else
		err = mlxr_user_read_nothing(udata, &why) ?:
		      mlxr_check_limit(&why, "srq_limit", attr->srq_limit, srq->rq.max_wr);
	if (err)
		return mlxr_log_refusal(dev, "modify_srq", 0, &why, err);
	return mlxr_cmd_set_srq_limit(dev, is_xrc(ibsrq), srq->object.number, attr->srq_limit);
}

int mlxr_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);

	attr->max_wr = srq->rq.max_wr;
	attr->max_sge = srq->rq.max_sge;
	return mlxr_cmd_query_srq_limit(to_mlxr_dev(ibsrq->device), is_xrc(ibsrq),
					srq->object.number, &attr->srq_limit);
}

int mlxr_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibsrq->device);
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);
	int err;

	mlxr_object_unpublish(&dev->srqs, &srq->object);
	err = mlxr_cmd_destroy_srq(dev, &srq->memory, is_xrc(ibsrq), srq->object.number,
				   mlxr_user_awaits(udata));
	if (err)
		return mlxr_object_publish(&dev->srqs, &srq->object) ?: err;
	kvfree(srq->rq.wr_ids);
	return 0;
}
