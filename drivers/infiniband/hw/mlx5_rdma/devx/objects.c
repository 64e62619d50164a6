// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The life of an object whose create command a process has written. */
#include <mlxr/ifc.h>

#include "devx/devx.h"
#include "ethernet/interface.h"

#define UVERBS_MODULE_NAME mlxr
#include <rdma/uverbs_named_ioctl.h>

#define ATTR(name) MLX5_IB_ATTR_DEVX_OBJ_##name

/* A page fault reads this much of an indirect key's list, at most. */
#define MAX_KEY_PARTS		SZ_64K
#define COUNTERS_PER_BULK	128

static enum mlxr_kind kind_of(struct mlxr_dev *dev, const struct mlxr_devx_command *create)
{
	if (create->row->is_entry)
		return MLXR_DEVX_ENTRY;
	if (create->row->opcode == MLX5_CMD_OP_CREATE_DCT)
		return MLXR_DCT;
	if (create->row->opcode != MLX5_CMD_OP_CREATE_CQ)
		return MLXR_DEVX_OBJECT;
	/* Such a CQ wakes a processor of the card, and has no EQ. */
	if (MLX5_CAP_GEN(dev->mdev, apu) && MLX5_GET(create_cq_in, create->in, cq_context.apu_cq))
		return MLXR_DEVX_OBJECT;
	return MLXR_CQ;
}

static u32 counters_in_bulk(const void *in)
{
	u8 log_size = MLX5_GET(mlxr_flow_counters_in, in, flow_counter_bulk_log_size);
	u8 bulks = MLX5_GET(mlxr_flow_counters_in, in, flow_counter_bulk);

	if (log_size)
		return BIT(log_size);
	return bulks ? bulks * COUNTERS_PER_BULK : 1;
}

static void describe_key(struct mlxr_devx_object *object, const void *in)
{
	const void *mkc = MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry);

	if (!mlxr_devx_key_is_indirect(in))
		return;
	object->key_pdn = MLX5_GET(mkc, mkc, pd);
	object->tag = MLX5_GET(mkc, mkc, mkey_7_0);
	object->key_parts = clamp_t(u32, MLX5_GET(mkc, mkc, translations_octword_size), 1,
				    MAX_KEY_PARTS);
}

static void describe(struct mlxr_devx_object *object, const struct mlxr_devx_command *create)
{
	object->name = mlxr_devx_name_of(create);
	object->count = 1;
	object->object_type = create->row->object_type;
	object->fw.object.id.number = object->name.number;
	object->fw.memory.destroy_bytes = create->row->destroy_bytes;
	mlxr_devx_encode_destroy(create, object->fw.memory.destroy_command);

	switch (object->name.create) {
	case MLX5_CMD_OP_CREATE_GENERAL_OBJECT:
		object->object_type = object->name.scope;
		break;
	case MLX5_CMD_OP_ALLOC_FLOW_COUNTER:
		object->count = counters_in_bulk(create->in);
		break;
	case MLX5_CMD_OP_CREATE_MKEY:
		describe_key(object, create->in);
		break;
	case MLX5_CMD_OP_CREATE_QP:
	case MLX5_CMD_OP_CREATE_DCT:
		object->queues = &object->dev->qps;
		break;
	case MLX5_CMD_OP_CREATE_RMP:
	case MLX5_CMD_OP_CREATE_XRC_SRQ:
	case MLX5_CMD_OP_CREATE_XRQ:
		object->queues = &object->dev->srqs;
		break;
	}
}

/* Its events go by subscription. */
static void report_nothing(struct mlxr_resource *resource, enum ib_event_type event)
{
}

/* A fault on a queue is then answered, with an error since the driver does not know the ring. */
static int publish(struct mlxr_devx_object *object)
{
	struct mlxr_mkey *mkey = &object->key.key.mkey;

	if (object->queues) {
		object->resource.number = object->name.number;
		object->resource.report = report_nothing;
		return mlxr_resource_publish(object->queues, &object->resource);
	}
	if (!object->key_parts)
		return 0;
	mkey->object.id.number = object->name.number;
	mkey->key = mlx5_idx_to_mkey(object->name.number) | object->tag;
	return mlxr_indirect_key_publish(object->dev, &object->key, object->key_pdn,
					 object->key_parts);
}

static void unpublish(struct mlxr_devx_object *object)
{
	if (object->queues)
		mlxr_resource_unpublish(object->queues, &object->resource);
	if (object->key_parts)
		mlxr_indirect_key_withdraw(object->dev, &object->key);
}

static bool hears_others(u16 create)
{
	return create == MLX5_CMD_OP_ALLOC_TRANSPORT_DOMAIN || create == MLX5_CMD_OP_CREATE_TIR;
}

static int destroy_devx_object(struct ib_uobject *handle, enum rdma_remove_reason reason,
			       struct uverbs_attr_bundle *attrs)
{
	struct mlxr_ucontext *ucontext = to_mlxr_ucontext(handle->context);
	struct mlxr_devx_object *object = handle->object;
	int err;

	/* Once the command has run, the number may be another process's. */
	mlxr_subject_mute(ucontext, &object->subject, true);
	unpublish(object);
	err = mlxr_object_try_destroy(object->dev, &object->fw.object,
				      reason == RDMA_REMOVE_DESTROY);
	if (err) {
		publish(object);
		mlxr_subject_mute(ucontext, &object->subject, false);
		return err;
	}
	mlxr_subject_clear(ucontext, &object->subject);
	if (hears_others(object->name.create))
		mlxr_loopback_leave(ucontext);
	kfree(object);
	return 0;
}

static int send_create(struct mlxr_ucontext *ucontext, struct mlxr_devx_object *object,
		       const struct mlxr_devx_command *create)
{
	struct mlxr_dev *dev = object->dev;
	int err;

	object->fw.memory.destroy_command = kzalloc(MLXR_DEVX_DESTROY_BYTES, GFP_KERNEL_ACCOUNT);
	if (!object->fw.memory.destroy_command)
		return -ENOMEM;
	err = hears_others(create->row->opcode) ? mlxr_loopback_join(ucontext) : 0;
	if (err)
		return err;
	err = mlxr_object_create_raw(dev, &object->fw.object, kind_of(dev, create), create->in,
				     create->in_length, create->out, create->out_length);
	if (err && hears_others(create->row->opcode))
		mlxr_loopback_leave(ucontext);
	return err;
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_OBJ_CREATE)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle = uverbs_attr_get_uobject(attrs, ATTR(CREATE_HANDLE));
	struct mlxr_devx_command create;
	struct mlxr_devx_object *object;
	int err;

	err = mlxr_devx_prepare(attrs, MLXR_DEVX_CREATE, ATTR(CREATE_CMD_IN), ATTR(CREATE_CMD_OUT),
				NULL, &create);
	if (err)
		return err;
	object = kzalloc(sizeof(*object), GFP_KERNEL_ACCOUNT);
	if (!object)
		return -ENOMEM;
	object->dev = to_mlxr_dev(handle->context->device);
	object->fw.core.comp = mlxr_devx_take_completion;
	object->fw.object.uid = mlxr_uid(mlxr_caller(attrs));
	object->fw.object.memory = &object->fw.memory;
	INIT_LIST_HEAD(&object->subject.subscriptions);

	err = send_create(mlxr_caller(attrs), object, &create);
	if (err) {
		mlxr_object_destroy(object->dev, &object->fw.object);
		kfree(object);
	} else {
		describe(object, &create);
		handle->object = object;
		/* After any error from here on, the core destroys it. */
		uverbs_finalize_uobj_create(attrs, ATTR(CREATE_HANDLE));
		err = publish(object);
	}
	return mlxr_devx_reply(attrs, ATTR(CREATE_CMD_OUT), &create, err);
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_OBJ_CREATE, MLXR_COMMAND_IN(ATTR(CREATE_CMD_IN)),
			    MLXR_COMMAND_OUT(ATTR(CREATE_CMD_OUT)),
			    UVERBS_ATTR_IDR(ATTR(CREATE_HANDLE), MLX5_IB_OBJECT_DEVX_OBJ,
					    UVERBS_ACCESS_NEW, UA_MANDATORY));
DECLARE_UVERBS_NAMED_METHOD_DESTROY(MLX5_IB_METHOD_DEVX_OBJ_DESTROY,
				    UVERBS_ATTR_IDR(ATTR(DESTROY_HANDLE), MLX5_IB_OBJECT_DEVX_OBJ,
						    UVERBS_ACCESS_DESTROY, UA_MANDATORY));
DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_DEVX_OBJ, UVERBS_TYPE_ALLOC_IDR(destroy_devx_object),
			    &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OBJ_CREATE),
			    &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OBJ_DESTROY));

const struct uapi_definition mlxr_devx_object_ioctls[] = {
	MLXR_DEVX_OBJECT_TREE(MLX5_IB_OBJECT_DEVX_OBJ),
	{}
};
