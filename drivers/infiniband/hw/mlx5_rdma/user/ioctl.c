// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The methods that libmlx5 needs beyond the standard verbs. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "compat/mlx5.h"
#include "user/ucontext.h"

#define UVERBS_MODULE_NAME mlxr
#include <rdma/uverbs_named_ioctl.h>

#define UAR_ATTR(name)	MLX5_IB_ATTR_UAR_OBJ_ALLOC_##name

static int reply_u32(struct uverbs_attr_bundle *attrs, u16 id, u32 value)
{
	return uverbs_copy_to(attrs, id, &value, sizeof(value));
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_UAR_OBJ_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle = uverbs_attr_get_uobject(attrs, UAR_ATTR(HANDLE));
	struct mlxr_dev *dev = to_mlxr_dev(handle->context->device);
	enum mlx5_ib_uapi_uar_alloc_type type;
	struct mlxr_uar *uar;
	bool combining;
	u64 offset;
	int err;

	err = uverbs_get_const(&type, attrs, UAR_ATTR(TYPE));
	if (err)
		return err;
	combining = type == MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF;
	if (combining ? !mlxr_offers_blueflame(dev) : type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC)
		return -EOPNOTSUPP;
	uar = mlxr_uar_alloc(handle->context, combining);
	if (IS_ERR(uar))
		return PTR_ERR(uar);

	/* From here on the core destroys the object after a failure. */
	handle->object = uar;
	uverbs_finalize_uobj_create(attrs, UAR_ATTR(HANDLE));
	offset = rdma_user_mmap_get_offset(&uar->mapping.entry);
	err = reply_u32(attrs, UAR_ATTR(PAGE_ID), uar->object.id.number);
	if (!err)
		err = reply_u32(attrs, UAR_ATTR(MMAP_LENGTH), PAGE_SIZE);
	if (!err)
		err = uverbs_copy_to(attrs, UAR_ATTR(MMAP_OFFSET), &offset, sizeof(offset));
	return err;
}

static int drop_uar(struct ib_uobject *handle, enum rdma_remove_reason reason,
		    struct uverbs_attr_bundle *attrs)
{
	rdma_user_mmap_entry_remove(&((struct mlxr_uar *)handle->object)->mapping.entry);
	return 0;
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_UAR_OBJ_ALLOC,
			    MLXR_OUTPUT(UAR_ATTR(MMAP_OFFSET), u64),
			    MLXR_OUTPUT(UAR_ATTR(MMAP_LENGTH), u32),
			    MLXR_OUTPUT(UAR_ATTR(PAGE_ID), u32),
			    UVERBS_ATTR_CONST_IN(UAR_ATTR(TYPE), enum mlx5_ib_uapi_uar_alloc_type,
						 UA_MANDATORY),
			    UVERBS_ATTR_IDR(UAR_ATTR(HANDLE), MLX5_IB_OBJECT_UAR, UVERBS_ACCESS_NEW,
					    UA_MANDATORY));
DECLARE_UVERBS_NAMED_METHOD_DESTROY(MLX5_IB_METHOD_UAR_OBJ_DESTROY,
				    UVERBS_ATTR_IDR(MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE,
						    MLX5_IB_OBJECT_UAR, UVERBS_ACCESS_DESTROY,
						    UA_MANDATORY));
DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_UAR, UVERBS_TYPE_ALLOC_IDR(drop_uar),
			    &UVERBS_METHOD(MLX5_IB_METHOD_UAR_OBJ_ALLOC),
			    &UVERBS_METHOD(MLX5_IB_METHOD_UAR_OBJ_DESTROY));

/* For a process that imports another's PD. */
static int UVERBS_HANDLER(MLX5_IB_METHOD_PD_QUERY)(struct uverbs_attr_bundle *attrs)
{
	const struct ib_pd *pd = uverbs_attr_get_obj(attrs, MLX5_IB_ATTR_QUERY_PD_HANDLE);

	return reply_u32(attrs, MLX5_IB_ATTR_QUERY_PD_RESP_PDN, mlxr_pd_id(pd).number);
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_PD_QUERY,
			    MLXR_OUTPUT(MLX5_IB_ATTR_QUERY_PD_RESP_PDN, u32),
			    UVERBS_ATTR_IDR(MLX5_IB_ATTR_QUERY_PD_HANDLE, UVERBS_OBJECT_PD,
					    UVERBS_ACCESS_READ, UA_MANDATORY));
ADD_UVERBS_METHODS(pd_methods, UVERBS_OBJECT_PD, &UVERBS_METHOD(MLX5_IB_METHOD_PD_QUERY));

/* Every field describes a switch or several ports, so none is marked valid. */
static int UVERBS_HANDLER(MLX5_IB_METHOD_QUERY_PORT)(struct uverbs_attr_bundle *attrs)
{
	const struct mlx5_ib_uapi_query_port nothing = {};
	u32 port;

	if (uverbs_copy_from(&port, attrs, MLX5_IB_ATTR_QUERY_PORT_PORT_NUM) || port != MLXR_PORT)
		return -EINVAL;
	return uverbs_copy_to_struct_or_zero(attrs, MLX5_IB_ATTR_QUERY_PORT, &nothing,
					     sizeof(nothing));
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_QUERY_PORT,
			    UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_QUERY_PORT,
						UVERBS_ATTR_STRUCT(struct mlx5_ib_uapi_query_port,
								   reg_c0),
						UA_MANDATORY),
			    UVERBS_ATTR_PTR_IN(MLX5_IB_ATTR_QUERY_PORT_PORT_NUM,
					       UVERBS_ATTR_TYPE(u32), UA_MANDATORY));
ADD_UVERBS_METHODS(device_methods, UVERBS_OBJECT_DEVICE, &UVERBS_METHOD(MLX5_IB_METHOD_QUERY_PORT));

ADD_UVERBS_ATTRIBUTES_SIMPLE(context_reply, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT,
			     UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX,
						 UVERBS_ATTR_MIN_SIZE(0), UA_MANDATORY));

ADD_UVERBS_ATTRIBUTES_SIMPLE(cq_request, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE,
			     UVERBS_ATTR_PTR_IN(MLXR_ATTR_CQ_UAR_INDEX, UVERBS_ATTR_TYPE(u32),
						UA_OPTIONAL));

const struct uapi_definition mlxr_ucontext_ioctls[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_UAR),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_PD, &pd_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &device_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &context_reply),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_CQ, &cq_request),
	{}
};
