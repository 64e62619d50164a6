// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "datapath/queues.h"
#include "fw/fatal.h"
#include "fw/vectors.h"
#include "user/ucontext.h"
#include "verbs/verbs.h"
#include "wq/cqe.h"

static void cq_interrupt(struct mlx5_core_cq *core, struct mlx5_eqe *eqe)
{
	struct mlxr_cq *cq = container_of(core, struct mlxr_cq, fw.core);

	/* A dead CQ's handler has only one caller, which is not this. */
	if (likely(!READ_ONCE(cq->is_dead)))
		mlxr_cq_notify(cq);
}

static void report_cq_error(struct mlx5_core_cq *core, enum mlx5_event type)
{
	struct ib_cq *ibcq = &container_of(core, struct mlxr_cq, fw.core)->ibcq;
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

static int plan_cq_shape(struct mlxr_dev *dev, const struct ib_cq_init_attr *attr, bool for_user,
			 struct mlxr_cq_shape *shape, struct mlxr_refusal *why)
{
	u32 offered = (dev->caps.timestamps ? IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION : 0) |
		      (dev->caps.cq_overrun ? IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN : 0);

	if (attr->flags & ~(for_user ? offered : 0))
		return mlxr_refuse_value(why, -EOPNOTSUPP, "the device lacks flags" AS_HEX,
					 attr->flags);
	if (mlxr_check_limit(why, "cqe", attr->cqe, dev->caps.max_cq_entries - 1) ||
	    mlxr_check_limit(why, "comp_vector", attr->comp_vector,
			     dev->ibdev.num_comp_vectors - 1))
		return -EINVAL;

	*shape = (struct mlxr_cq_shape){
		.entries = roundup_pow_of_two(attr->cqe + 1),
		/* The card then writes whole cache lines. */
		.entry_bytes = cache_line_size() == 128 ? 128 : 64,
		.ignore_overrun = attr->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN,
	};
	return 0;
}

static int alloc_kernel_cq(struct mlxr_dev *dev, struct mlxr_cq *cq, struct mlxr_cq_shape *shape)
{
	int err = mlxr_fw_cq_alloc(dev, &cq->fw, &cq->ring, shape);

	if (err)
		return err;
	cq->uar = mlxr_vector_uar(dev, cq->fw.vector)->map;
	mlxr_cq_start(cq);
	return 0;
}

static int read_compression(const struct mlxr_caps *caps, const struct mlx5_ib_create_cq *request,
			    struct mlxr_cq_shape *shape, struct mlxr_refusal *why)
{
	u8 format = request->cqe_comp_res_format;

	if (!request->cqe_comp_en && !format)
		return 0;
	if (request->cqe_comp_en != 1)
		return mlxr_refuse(why, -EINVAL, "cqe_comp_en", request->cqe_comp_en, "is not", 1);
	if (!is_power_of_2(format))
		return mlxr_refuse_value(why, -EINVAL, "no one format is cqe_comp_res_format",
					 format);
	if (!caps->cqe_compression[request->cqe_size == 128] || format & ~caps->compressed_formats)
		return -EOPNOTSUPP;
	shape->compressed_format = format;
	return 0;
}

static int read_cq_request(const struct mlxr_caps *caps, struct ib_udata *udata,
			   struct mlx5_ib_create_cq *request, struct mlxr_cq_shape *shape,
			   struct mlxr_refusal *why)
{
	struct uverbs_attr_bundle *attrs = container_of(udata, typeof(*attrs), driver_udata);
	u32 offered = MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX |
		      (caps->cqe_padding ? MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD : 0);
	int err;

	err = mlxr_user_read(udata, request, sizeof(*request),
			     offsetofend(typeof(*request), uar_page_index), why);
	if (err)
		return err;
	if (request->flags & ~offered || mlxr_names_buffer(udata, UVERBS_OBJECT_CQ))
		return -EOPNOTSUPP;

	/* The library's own UAR comes in one of two places. The driver has none to offer. */
	shape->uar_page = request->uar_page_index;
	if (uverbs_attr_is_valid(attrs, MLXR_ATTR_CQ_UAR_INDEX))
		err = uverbs_copy_from(&shape->uar_page, attrs, MLXR_ATTR_CQ_UAR_INDEX);
	else if (!(request->flags & MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX))
		err = -EOPNOTSUPP;
	if (err)
		return err;

	shape->entry_bytes = request->cqe_size;
	shape->padded = request->flags & MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD;
	if (request->cqe_size != 64 && request->cqe_size != 128)
		return mlxr_refuse(why, -EINVAL, "cqe_size", request->cqe_size, "is neither 64 nor",
				   128);
	if (shape->padded && request->cqe_size != 128)
		return mlxr_refuse(why, -EINVAL, "padded cqe_size", request->cqe_size, "is not",
				   128);
	if (mlxr_user_check_reserved(why, request->reserved0 | request->reserved1))
		return -EINVAL;
	return read_compression(caps, request, shape, why);
}

static int pin_user_cq(struct mlxr_dev *dev, struct mlxr_cq *cq, struct ib_udata *udata,
		       struct mlxr_cq_shape *shape, struct mlxr_refusal *why)
{
	struct mlxr_ucontext *ucontext = mlxr_ucontext_of(udata);
	struct mlx5_ib_create_cq request;
	int err;

	err = read_cq_request(&dev->caps, udata, &request, shape, why);
	if (!err)
		err = mlxr_uar_get(ucontext, shape->uar_page, &cq->user_uar, why);
	if (err)
		return err;
	cq->padded = shape->padded;
	cq->fw.object.uid = mlxr_uid(ucontext);
	cq->fw.object.uses.uar = cq->user_uar->object.id;
	cq->fw.object.memory = &cq->fw.memory;
	return mlxr_memory_pin(ucontext->records, &cq->fw.memory, request.buf_addr,
			       shape->entries * shape->entry_bytes, request.db_addr, why);
}

int mlxr_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		   struct mlxr_cq_user_data *user)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibcq->device);
	struct ib_udata *udata = mlxr_cq_udata(user);
	struct mlxr_cq *cq = to_mlxr_cq(ibcq);
	struct mlxr_refusal why = {};
	struct mlxr_cq_shape shape;
	int err;

	mutex_init(&cq->resize_mutex);
	cq->fw.vector = attr->comp_vector;
	cq->fw.core.comp = cq_interrupt;
	cq->fw.core.event = report_cq_error;
	err = plan_cq_shape(dev, attr, udata, &shape, &why);
	if (err)
		goto refuse;
	if (udata)
		err = pin_user_cq(dev, cq, udata, &shape, &why);
	else
		err = alloc_kernel_cq(dev, cq, &shape);
	if (err)
		goto destroy;
	err = mlxr_fw_cq_create(dev, &cq->fw, &shape);
	if (err)
		goto destroy;
	ibcq->cqe = shape.entries - 1;
	err = mlxr_user_write_number(udata, cq->fw.core.cqn, &why);
	if (err)
		goto destroy;
	return 0;

destroy:
	mlxr_object_destroy(dev, &cq->fw.object);
	mlxr_uar_put(cq->user_uar);
refuse:
	return mlxr_log_refusal(dev, "create_cq", 0, &why, err);
}

int mlxr_modify_cq(struct ib_cq *ibcq, u16 count, u16 period)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibcq->device);
	struct mlx5_core_cq *core = &to_mlxr_cq(ibcq)->fw.core;
	struct mlxr_refusal why;

	if (!dev->caps.cq_moderation)
		return -EOPNOTSUPP;
	if (mlxr_check_limit(&why, "period", period, MLXR_MAX_CQ_PERIOD))
		return mlxr_log_refusal(dev, "modify_cq", 0, &why, -EINVAL);
	return mlxr_log_command(dev, "modify_cq", "CQ", core->cqn,
				mlx5_core_modify_cq_moderation(dev->mdev, core, period, count));
}

static int alloc_next_cq_ring(struct mlxr_dev *dev, struct mlxr_cq *cq, struct mlxr_memory *next,
			      u32 entries)
{
	int err = mlxr_memory_alloc_ring(dev->mdev, next, entries * cq->fw.core.cqe_sz,
					 mlxr_vector_node(dev, cq->fw.vector));
	struct mlxr_ring ring;

	if (err)
		return err;
	mlxr_cqe_ring_init(&ring, next->buffer.frags, entries, cq->fw.core.cqe_sz);
	spin_lock_irq(&cq->lock);
	cq->next_ring = ring;
	spin_unlock_irq(&cq->lock);
	return 0;
}

static int pin_next_cq_ring(struct mlxr_cq *cq, struct ib_udata *udata, struct mlxr_memory *next,
			    u32 entries, struct mlxr_refusal *why)
{
	struct mlx5_ib_resize_cq request;
	int err = mlxr_user_read(udata, &request, sizeof(request), sizeof(request), why);

	if (err)
		return err;
	if (mlxr_user_check_reserved(why, request.reserved0 | request.reserved1))
		return -EINVAL;
	if (request.cqe_size != cq->fw.core.cqe_sz)
		return mlxr_refuse(why, -EINVAL, "cqe_size", request.cqe_size, "is not the CQ's",
				   cq->fw.core.cqe_sz);
	return mlxr_memory_pin_ring(cq->ibcq.device, next, request.buf_addr,
				    entries * request.cqe_size, why);
}

/* The library moves a process's unread entries itself. */
static int replace_cq_ring(struct mlxr_dev *dev, struct mlxr_cq *cq, struct ib_udata *udata,
			   u32 entries, struct mlxr_refusal *why)
{
	const struct mlxr_cq_shape shape = { entries, cq->fw.core.cqe_sz, .padded = cq->padded };
	struct mlxr_memory next = {};
	int err;

	err = udata ? pin_next_cq_ring(cq, udata, &next, entries, why) :
		      alloc_next_cq_ring(dev, cq, &next, entries);
	if (err)
		return err;
	err = mlxr_fw_cq_resize(dev, &cq->fw, &next, &shape);
	if (!err) {
		if (!udata)
			mlxr_cq_finish_resize(cq);
		cq->ibcq.cqe = entries - 1;
		swap(cq->fw.memory.buffer, next.buffer);
		swap(cq->fw.memory.umem, next.umem);
	}
	/* A command that has timed out may yet give the card the next ring. */
	mlxr_card_check(dev);
	mlxr_object_release(dev, &(struct mlxr_object){ .memory = &next },
			    err == -ETIMEDOUT ? err : 0);
	return err;
}

int mlxr_resize_cq(struct ib_cq *ibcq, MLXR_CQ_SIZE cqe, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibcq->device);
	struct mlxr_cq *cq = to_mlxr_cq(ibcq);
	struct mlxr_refusal why = {};
	int err = 0;

	if (!dev->caps.cq_resize)
		return -EOPNOTSUPP;
	mutex_lock(&cq->resize_mutex);
	if (cqe < 1 || cqe >= dev->caps.max_cq_entries)
		err = mlxr_refuse(&why, -EINVAL, "cqe", cqe, "is outside 1 to",
				  dev->caps.max_cq_entries - 1);
	else if (udata || roundup_pow_of_two(cqe + 1) != ibcq->cqe + 1)
		err = replace_cq_ring(dev, cq, udata, roundup_pow_of_two(cqe + 1), &why);
	mutex_unlock(&cq->resize_mutex);
	return err ? mlxr_log_refusal(dev, "resize_cq", 0, &why, err) : 0;
}

int mlxr_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct mlxr_cq *cq = to_mlxr_cq(ibcq);
	int err;

	if (cq->is_dead)
		cancel_work_sync(&cq->wake_work);
	err = mlxr_object_try_destroy(to_mlxr_dev(ibcq->device), &cq->fw.object,
				      mlxr_user_awaits(udata));
	if (!err)
		mlxr_uar_put(cq->user_uar);
	return err;
}
