// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "datapath/queues.h"
#include "ethernet/flow.h"
#include "ethernet/rwq.h"

static void report_rwq_event(struct mlxr_resource *resource, enum ib_event_type type)
{
	struct ib_wq *ibwq = &container_of(resource, struct mlxr_rwq, queue.resource)->ibwq;
	struct ib_event event = {
		.device = ibwq->device,
		.element.wq = ibwq,
		.event = IB_EVENT_WQ_FATAL,
	};

	if (ibwq->event_handler)
		ibwq->event_handler(&event, ibwq->wq_context);
}

static u32 rwq_flags_offered(const struct mlxr_caps *caps)
{
	return caps->vlan_stripping ? IB_WQ_FLAGS_CVLAN_STRIPPING : 0;
}

/* The reply of an RWQ and of a table holds only its own length. */
static int write_rwq_reply(struct ib_udata *udata, struct mlxr_refusal *why)
{
	struct mlx5_ib_create_wq_resp reply = { .response_length = sizeof(u32) };

	return mlxr_user_write(udata, &reply, sizeof(reply), 0, why);
}

static int create_rwq_queue(struct mlxr_eth_queue *queue, const struct ib_wq_init_attr *init,
			    struct ib_udata *udata, struct mlxr_refusal *why)
{
	struct mlxr_ucontext *ucontext = mlxr_ucontext_of(udata);
	const struct mlxr_caps *caps = &mlxr_ucontext_device(ucontext)->caps;
	struct mlxr_wq_shape shape = {};
	struct mlx5_ib_create_wq request;
	int err;

	if (!caps->raw_packets || !ucontext->user_indexes || init->wq_type != IB_WQT_RQ ||
	    init->create_flags & ~rwq_flags_offered(caps))
		return -EOPNOTSUPP;
	err = mlxr_user_read(udata, &request, sizeof(request),
			     offsetofend(typeof(request), comp_mask), why);
	if (err)
		return err;
	if (request.flags || request.comp_mask)
		return -EOPNOTSUPP;
	if (!request.rq_wqe_count)
		return mlxr_refuse(why, -EINVAL, "rq_wqe_count", 0, "is below", 1);
	if (mlxr_user_index(ucontext, request.user_index, &shape.user_index, why) ||
	    mlxr_user_size_rq(&caps->wq, caps->max_eth_entries, request.rq_wqe_count,
			      request.rq_wqe_shift, &shape.size, why))
		return -EINVAL;

	shape.strips_vlan = init->create_flags & IB_WQ_FLAGS_CVLAN_STRIPPING;
	queue->ring = request.buf_addr;
	queue->record = request.db_addr;
	return mlxr_eth_queue_create(ucontext, queue, MLXR_RQ, &shape, why);
}

struct ib_wq *mlxr_create_wq(struct ib_pd *pd, struct ib_wq_init_attr *init, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_refusal why = {};
	struct mlxr_rwq *rwq;
	int err;

	if (!udata)
		return ERR_PTR(-EOPNOTSUPP);
	rwq = kzalloc(sizeof(*rwq), GFP_KERNEL);
	if (!rwq)
		return ERR_PTR(-ENOMEM);
	rwq->queue.resource.report = report_rwq_event;
	rwq->queue.object.uses.pd = mlxr_pd_id(pd);
	rwq->queue.object.uses.cq = to_mlxr_cq(init->cq)->fw.object.id;
	err = create_rwq_queue(&rwq->queue, init, udata, &why);
	if (!err)
		err = write_rwq_reply(udata, &why);
	if (err) {
		mlxr_eth_queue_destroy(dev, &rwq->queue, false);
		kfree(rwq);
		return ERR_PTR(mlxr_log_refusal(dev, "create_wq", 0, &why, err));
	}

	rwq->ibwq.wq_num = rwq->queue.object.id.number;
	rwq->ibwq.state = IB_WQS_RESET;
	rwq->ibwq.event_handler = init->event_handler;
	return &rwq->ibwq;
}

static int move_rwq(struct mlxr_dev *dev, struct ib_wq *ibwq, const struct ib_wq_attr *attr,
		    struct mlxr_refusal *why)
{
	u16 strips_vlan = attr->flags & IB_WQ_FLAGS_CVLAN_STRIPPING;
	int err;

	if (attr->flags_mask && attr->wq_state != IB_WQS_RDY)
		return mlxr_refuse_value(why, -EINVAL,
					 "flags cannot change on the way to state" AS_WQ_STATE,
					 attr->wq_state);
	if (ibwq->state == IB_WQS_ERR && attr->wq_state == IB_WQS_RDY)
		return mlxr_refuse(why, -EINVAL, "state" AS_WQ_STATE, IB_WQS_ERR,
				   "does not lead to state" AS_WQ_STATE, IB_WQS_RDY);
	err = mlxr_eth_queue_move(dev, &to_mlxr_rwq(ibwq)->queue, attr->wq_state,
				  attr->flags_mask ? &strips_vlan : NULL);
	if (!err)
		ibwq->state = attr->wq_state;
	return err;
}

int mlxr_modify_wq(struct ib_wq *ibwq, struct ib_wq_attr *attr, u32 mask, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibwq->device);
	struct mlxr_refusal why = {};
	int err;

	if (mlxr_user_read_nothing(udata) || attr->flags_mask & ~rwq_flags_offered(&dev->caps))
		return -EOPNOTSUPP;
	/* The core lets two changes to one queue run at once. */
	mutex_lock(&dev->ethernet->mutex);
	err = move_rwq(dev, ibwq, attr, &why);
	mutex_unlock(&dev->ethernet->mutex);
	return mlxr_log_refusal(dev, "modify_wq", 0, &why, err);
}

int mlxr_destroy_wq(struct ib_wq *ibwq, struct ib_udata *udata)
{
	int err = mlxr_eth_queue_destroy(to_mlxr_dev(ibwq->device), &to_mlxr_rwq(ibwq)->queue,
					 mlxr_user_awaits(udata));

	if (!err)
		kfree(to_mlxr_rwq(ibwq));
	return err;
}

int mlxr_create_rwq_table(struct ib_rwq_ind_table *ibtable, struct ib_rwq_ind_table_init_attr *init,
			  struct ib_udata *udata)
{
	struct mlxr_rwq_table *table = container_of(ibtable, struct mlxr_rwq_table, ibtable);
	struct mlxr_dev *dev = to_mlxr_dev(ibtable->device);
	struct mlxr_refusal why = {};
	int err;

	if (mlxr_user_read_nothing(udata))
		return -EOPNOTSUPP;
	table->object.uid = mlxr_uid(mlxr_ucontext_of(udata));
	err = mlxr_check_limit(&why, "the table's size", BIT(init->log_ind_tbl_size),
			       dev->caps.max_hash_queues);
	if (!err)
		err = mlxr_object_create(dev, &table->object, MLXR_RQT, init);
	if (!err)
		err = write_rwq_reply(udata, &why);
	if (err)
		mlxr_object_destroy(dev, &table->object);
	ibtable->ind_tbl_num = table->object.id.number;
	return mlxr_log_refusal(dev, "create_rwq_ind_table", 0, &why, err);
}

int mlxr_destroy_rwq_table(struct ib_rwq_ind_table *ibtable)
{
	struct mlxr_rwq_table *table = container_of(ibtable, struct mlxr_rwq_table, ibtable);

	mlxr_object_destroy(to_mlxr_dev(ibtable->device), &table->object);
	return 0;
}
