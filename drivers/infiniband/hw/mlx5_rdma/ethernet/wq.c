// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "datapath/queues.h"
#include "ethernet/queue.h"
#include "ethernet/wq.h"
#include "fw/command.h"

struct mlxr_wq {
	struct ib_wq ibwq;
	struct mlxr_eth_queue queue;
};

static struct mlxr_wq *to_wq(struct ib_wq *ibwq)
{
	return container_of(ibwq, struct mlxr_wq, ibwq);
}

static void report_event(struct mlxr_object *object, enum ib_event_type type)
{
	struct ib_wq *ibwq = &container_of(object, struct mlxr_wq, queue.object)->ibwq;
	struct ib_event event = {
		.device = ibwq->device,
		.element.wq = ibwq,
		.event = IB_EVENT_WQ_FATAL,
	};

	if (ibwq->event_handler)
		ibwq->event_handler(&event, ibwq->wq_context);
}

static u32 flags_offered(const struct mlxr_caps *caps)
{
	return caps->vlan_stripping ? IB_WQ_FLAGS_CVLAN_STRIPPING : 0;
}

/* The reply of a work queue and of a table holds only its own length. */
static int write_reply(struct ib_udata *udata, struct mlxr_refusal *why)
{
	struct mlx5_ib_create_wq_resp reply = { .response_length = sizeof(u32) };

	return mlxr_user_write(udata, &reply, sizeof(reply), 0, why);
}

static int read_shape(struct ib_pd *pd, const struct ib_wq_init_attr *init, struct ib_udata *udata,
		      struct mlxr_eth_shape *shape, struct mlxr_refusal *why)
{
	const struct mlxr_caps *caps = &to_mlxr_dev(pd->device)->caps;
	struct mlxr_context *context = mlxr_context_of(udata);
	struct mlx5_ib_create_wq request;
	int err;

	err = mlxr_user_check_features(why, true, caps->raw_packets && context->user_indexes) ?:
	      mlxr_user_check_features(why, init->wq_type != IB_WQT_RQ, false) ?:
	      mlxr_user_check_features(why, init->create_flags, flags_offered(caps)) ?:
	      mlxr_user_read(udata, &request, sizeof(request),
			     offsetofend(typeof(request), comp_mask), why) ?:
	      mlxr_user_check_features(why, request.flags | request.comp_mask, 0);
	if (err)
		return err;
	if (!request.rq_wqe_count)
		return mlxr_refuse(why, -EINVAL, "rq_wqe_count", 0, "is below", 1);

	*shape = (struct mlxr_eth_shape){
		.ring = request.buf_addr,
		.record = request.db_addr,
		.pdn = mlxr_pd_number(pd),
		.cqn = to_mlxr_cq(init->cq)->core.cqn,
		.strips_vlan = init->create_flags & IB_WQ_FLAGS_CVLAN_STRIPPING,
	};
	return mlxr_user_index(context, request.user_index, &shape->user_index, why) ?:
	       mlxr_user_size_rq(&caps->wq, caps->max_eth_entries, request.rq_wqe_count,
				 request.rq_wqe_shift, &shape->size, why);
}

struct ib_wq *mlxr_create_wq(struct ib_pd *pd, struct ib_wq_init_attr *init, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_refusal why = {};
	struct mlxr_eth_shape shape;
	struct mlxr_wq *wq;
	int err;

	if (!udata)
		return ERR_PTR(-EOPNOTSUPP);
	wq = kzalloc(sizeof(*wq), GFP_KERNEL);
	if (!wq)
		return ERR_PTR(-ENOMEM);
	wq->queue.object.report = report_event;
	err = read_shape(pd, init, udata, &shape, &why) ?: write_reply(udata, &why) ?:
	      mlxr_eth_queue_create(mlxr_context_of(udata), &wq->queue, &shape, &why);
	if (err) {
		kfree(wq);
		return ERR_PTR(mlxr_log_refusal(dev, "create_wq", 0, &why, err));
	}

	wq->ibwq.wq_num = wq->queue.number;
	wq->ibwq.state = IB_WQS_RESET;
	wq->ibwq.event_handler = init->event_handler;
	return &wq->ibwq;
}

static int apply(struct mlxr_dev *dev, struct ib_wq *ibwq, const struct ib_wq_attr *attr,
		 struct mlxr_refusal *why)
{
	u16 strips_vlan = attr->flags & IB_WQ_FLAGS_CVLAN_STRIPPING;
	int err;

	if (mlxr_user_check_features(why, attr->flags_mask, flags_offered(&dev->caps)))
		return -EOPNOTSUPP;
	if (attr->flags_mask && attr->wq_state != IB_WQS_RDY)
		return mlxr_refuse_value(why, -EINVAL, "flags cannot change on the way to state",
					 attr->wq_state);
	if (ibwq->state == IB_WQS_ERR && attr->wq_state == IB_WQS_RDY)
		return mlxr_refuse(why, -EINVAL, "state", IB_WQS_ERR, "does not lead to state",
				   IB_WQS_RDY);
	err = mlxr_eth_queue_move(dev, &to_wq(ibwq)->queue, attr->wq_state,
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

	/* The core lets two changes to one queue run at once. */
	mutex_lock(&dev->ethernet.mutex);
	err = mlxr_user_read_nothing(udata, &why) ?: apply(dev, ibwq, attr, &why);
	mutex_unlock(&dev->ethernet.mutex);
	return err ? mlxr_log_refusal(dev, "modify_wq", 0, &why, err) : 0;
}

int mlxr_destroy_wq(struct ib_wq *ibwq, struct ib_udata *udata)
{
	int err = mlxr_eth_queue_destroy(to_mlxr_dev(ibwq->device), &to_wq(ibwq)->queue,
					 mlxr_user_awaits(udata));

	if (!err)
		kfree(to_wq(ibwq));
	return err;
}

int mlxr_create_wq_table(struct ib_rwq_ind_table *table, struct ib_rwq_ind_table_init_attr *init,
			 struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(table->device);
	u32 size = BIT(init->log_ind_tbl_size), i;
	int length = MLX5_ST_SZ_BYTES(create_rqt_in) + size * sizeof(__be32), err;
	struct mlxr_refusal why;
	void *command;
	__be32 *list;

	err = mlxr_user_read_nothing(udata, &why) ?:
	      mlxr_check_limit(&why, "the table's size", size, dev->caps.max_hash_queues) ?:
	      write_reply(udata, &why);
	if (err)
		return mlxr_log_refusal(dev, "create_rwq_ind_table", 0, &why, err);

	command = kvzalloc(length, GFP_KERNEL);
	if (!command)
		return -ENOMEM;
	list = command + MLX5_ST_SZ_BYTES(create_rqt_in);
	for (i = 0; i < size; i++)
		list[i] = cpu_to_be32(init->ind_tbl[i]->wq_num);
	MLX5_SET(create_rqt_in, command, rqt_context.rqt_max_size, size);
	MLX5_SET(create_rqt_in, command, rqt_context.rqt_actual_size, size);
	err = mlxr_cmd_create(dev, MLX5_CMD_OP_CREATE_RQT, command, length, &table->ind_tbl_num);
	kvfree(command);
	return err;
}

int mlxr_destroy_wq_table(struct ib_rwq_ind_table *table)
{
	mlxr_cmd_destroy(to_mlxr_dev(table->device), MLX5_CMD_OP_DESTROY_RQT, "RQT",
			 table->ind_tbl_num);
	return 0;
}
