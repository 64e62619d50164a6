// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "datapath/queues.h"
#include "fw/command.h"
#include "verbs/verbs.h"

static void report_event(struct mlxr_object *object, enum ib_event_type type)
{
	struct ib_srq *ibsrq = &container_of(object, struct mlxr_srq, object)->ibsrq;
	struct ib_event event = { .device = ibsrq->device, .element.srq = ibsrq, .event = type };

	if (ibsrq->event_handler)
		ibsrq->event_handler(&event, ibsrq->srq_context);
}

static int create_in_firmware(struct mlxr_dev *dev, struct mlxr_srq *srq,
			      const struct mlxr_wq_size *size)
{
	int err = mlxr_memory_alloc(dev->mdev, &srq->memory, mlxr_wq_bytes(size));

	if (err)
		return err;
	mlxr_ring_init(&srq->rq.ring, srq->memory.buffer.frags, 0, size->entries, size->log_stride);
	mlxr_rq_init(&srq->rq, &dev->caps.wq, size);
	mlxr_srq_link(&srq->rq);

	err = mlxr_cmd_create_srq(dev, &srq->memory, size, mlxr_pd_number(srq->ibsrq.pd),
				  &srq->object.number);
	if (err) {
		mlxr_memory_free(dev->mdev, &srq->memory);
		return err;
	}
	err = mlxr_object_publish(&dev->srqs, &srq->object);
	if (err)
		mlxr_cmd_destroy_srq(dev, &srq->memory, srq->object.number);
	return err;
}

int mlxr_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibsrq->device);
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);
	struct mlxr_wq_size size;
	struct mlxr_refusal why;
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		err = mlxr_refuse_value(&why, -EOPNOTSUPP, "the device lacks type", init->srq_type);
	else
		err = mlxr_size_srq(&dev->caps.wq, &init->attr, &size, &why);
	if (err)
		return mlxr_log_refusal(dev, "create_srq", 0, &why, err);

	spin_lock_init(&srq->lock);
	srq->object.report = report_event;
	srq->rq.wr_ids = kvmalloc_array(size.entries, sizeof(*srq->rq.wr_ids), GFP_KERNEL);
	if (!srq->rq.wr_ids)
		return -ENOMEM;
	err = create_in_firmware(dev, srq, &size);
	if (err) {
		kvfree(srq->rq.wr_ids);
		return err;
	}
	init->attr.max_wr = size.max_wr;
	init->attr.max_sge = size.max_sge;
	return 0;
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
		err = mlxr_check_limit(&why, "srq_limit", attr->srq_limit, srq->rq.max_wr);
	if (err)
		return mlxr_log_refusal(dev, "modify_srq", 0, &why, err);
	return mlxr_cmd_set_srq_limit(dev, srq->object.number, attr->srq_limit);
}

int mlxr_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);

	attr->max_wr = srq->rq.max_wr;
	attr->max_sge = srq->rq.max_sge;
	return mlxr_cmd_query_srq_limit(to_mlxr_dev(ibsrq->device), srq->object.number,
					&attr->srq_limit);
}

int mlxr_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibsrq->device);
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);

	mlxr_object_unpublish(&dev->srqs, &srq->object);
	mlxr_cmd_destroy_srq(dev, &srq->memory, srq->object.number);
	kvfree(srq->rq.wr_ids);
	return 0;
}
