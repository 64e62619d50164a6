// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Entries of the card's rate table, for the queues that a process makes itself. */
#include "devx/devx.h"

#define UVERBS_MODULE_NAME mlxr
#include <rdma/uverbs_named_ioctl.h>

#define ATTR(name)	MLX5_IB_ATTR_PP_OBJ_##name
#define CONTEXT_BYTES	MLX5_ST_SZ_BYTES(set_pp_rate_limit_context)

static int free_rate(struct ib_uobject *handle, enum rdma_remove_reason reason,
		     struct uverbs_attr_bundle *attrs)
{
	mlx5_rl_remove_rate_raw(to_mlxr_dev(handle->context->device)->mdev,
				xa_to_value(handle->object));
	return 0;
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_PP_OBJ_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle = uverbs_attr_get_uobject(attrs, ATTR(ALLOC_HANDLE));
	u16 uid = mlxr_uid(mlxr_caller(attrs)), index;
	u8 context[CONTEXT_BYTES] = {};
	u32 is_dedicated;
	int err;

	if (!uid)
		return -EOPNOTSUPP;
	err = uverbs_get_flags32(&is_dedicated, attrs, ATTR(ALLOC_FLAGS),
				 MLX5_IB_UAPI_PP_ALLOC_FLAGS_DEDICATED_INDEX);
	if (err)
		return err;
	memcpy(context, uverbs_attr_get_alloced_ptr(attrs, ATTR(ALLOC_CTX)),
	       uverbs_attr_get_len(attrs, ATTR(ALLOC_CTX)));
	err = mlx5_rl_add_rate_raw(to_mlxr_dev(handle->context->device)->mdev, context,
				   is_dedicated ? uid : MLX5_SHARED_RESOURCE_UID, is_dedicated,
				   &index);
	if (err)
		return err;
	handle->object = xa_mk_value(index);
	uverbs_finalize_uobj_create(attrs, ATTR(ALLOC_HANDLE));
	return uverbs_copy_to(attrs, ATTR(ALLOC_INDEX), &index, sizeof(index));
}

static bool has_rates(struct ib_device *ibdev)
{
	struct mlx5_core_dev *mdev = to_mlxr_dev(ibdev)->mdev;

	return mlxr_has_devx(ibdev) && MLX5_CAP_GEN(mdev, qos) &&
	       MLX5_CAP_QOS(mdev, packet_pacing) && MLX5_CAP_QOS(mdev, packet_pacing_uid);
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_PP_OBJ_ALLOC, MLXR_OUTPUT(ATTR(ALLOC_INDEX), u16),
			    UVERBS_ATTR_PTR_IN(ATTR(ALLOC_CTX), UVERBS_ATTR_SIZE(1, CONTEXT_BYTES),
					       UA_MANDATORY, UA_ALLOC_AND_COPY),
			    UVERBS_ATTR_FLAGS_IN(ATTR(ALLOC_FLAGS),
						 enum mlx5_ib_uapi_pp_alloc_flags, UA_MANDATORY),
			    UVERBS_ATTR_IDR(ATTR(ALLOC_HANDLE), MLX5_IB_OBJECT_PP,
					    UVERBS_ACCESS_NEW, UA_MANDATORY));
DECLARE_UVERBS_NAMED_METHOD_DESTROY(MLX5_IB_METHOD_PP_OBJ_DESTROY,
				    UVERBS_ATTR_IDR(ATTR(DESTROY_HANDLE), MLX5_IB_OBJECT_PP,
						    UVERBS_ACCESS_DESTROY, UA_MANDATORY));
DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_PP, UVERBS_TYPE_ALLOC_IDR(free_rate),
			    &UVERBS_METHOD(MLX5_IB_METHOD_PP_OBJ_ALLOC),
			    &UVERBS_METHOD(MLX5_IB_METHOD_PP_OBJ_DESTROY));

const struct uapi_definition mlxr_devx_rate_ioctls[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_PP, UAPI_DEF_IS_OBJ_SUPPORTED(has_rates)),
	{}
};
