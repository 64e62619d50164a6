// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The two ways to steer frames to a raw packet QP: the verbs' flows, and mlx5dv's matchers. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "ethernet/flow.h"
#include "qp/qp.h"

#define UVERBS_MODULE_NAME mlxr
#include <rdma/uverbs_named_ioctl.h>

#define MATCHER(name)	MLX5_IB_ATTR_FLOW_MATCHER_##name
#define FLOW(name)	MLX5_IB_ATTR_CREATE_FLOW_##name
#define MATCH_BYTES(id) \
	UVERBS_ATTR_PTR_IN(id, UVERBS_ATTR_SIZE(1, sizeof(struct mlx5_ib_match_params)), \
			   UA_MANDATORY, UA_ALLOC_AND_COPY)

/* A match that lacks only its values. Each rule takes a copy. */
struct matcher {
	struct mlxr_match match;
	u16 priority;
};

struct ib_flow *mlxr_create_flow(struct ib_qp *ibqp, struct ib_flow_attr *attr,
				 struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_refusal why = {};
	struct ib_flow *flow;
	u32 tir;
	int err;

	if (mlxr_user_read_nothing(udata))
		return ERR_PTR(-EOPNOTSUPP);
	err = mlxr_raw_qp_tir(ibqp, &tir, &why);
	flow = err ? ERR_PTR(err) : mlxr_flow_create(dev, tir, attr, &why);
	if (IS_ERR(flow))
		mlxr_log_refusal(dev, "create_flow", ibqp->qp_num, &why, PTR_ERR(flow));
	return flow;
}

/* The library's layout may be longer than this kernel's, but must then end in zeros. */
static int read_match_param(struct uverbs_attr_bundle *attrs, u16 id, u32 *to)
{
	const size_t room = MLX5_ST_SZ_BYTES(fte_match_param);
	const void *from = uverbs_attr_get_alloced_ptr(attrs, id);
	size_t length = uverbs_attr_get_len(attrs, id);

	memcpy(to, from, min(length, room));
	return length > room && memchr_inv(from + room, 0, length - room) ? -EOPNOTSUPP : 0;
}

static int read_matcher(struct uverbs_attr_bundle *attrs, struct matcher *matcher)
{
	struct mlx5_flow_spec *spec = &matcher->match.spec;
	enum mlx5_ib_uapi_flow_table_type table;
	int err;

	err = uverbs_get_const_default(&table, attrs, MATCHER(FT_TYPE),
				       MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_RX);
	if (err)
		return err;
	if (table != MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_RX)
		return -EOPNOTSUPP;
	err = uverbs_copy_from(&matcher->priority, attrs, MATCHER(FLOW_TYPE));
	if (err)
		return err;
	err = uverbs_copy_from(&spec->match_criteria_enable, attrs, MATCHER(MATCH_CRITERIA));
	if (err)
		return err;
	return read_match_param(attrs, MATCHER(MATCH_MASK), spec->match_criteria);
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_FLOW_MATCHER_CREATE)(struct uverbs_attr_bundle *attrs)
{
	struct matcher *matcher = kzalloc(sizeof(*matcher), GFP_KERNEL);
	int err = matcher ? read_matcher(attrs, matcher) : -ENOMEM;

	if (err)
		kfree(matcher);
	else
		uverbs_attr_get_uobject(attrs, MATCHER(CREATE_HANDLE))->object = matcher;
	return err;
}

static int free_matcher(struct ib_uobject *handle, enum rdma_remove_reason reason,
			struct uverbs_attr_bundle *attrs)
{
	kfree(handle->object);
	return 0;
}

/* A rule either drops, or leads to a QP. */
static int read_flow_rule(struct uverbs_attr_bundle *attrs, struct ib_qp *ibqp,
			  struct mlxr_match *match, u32 *tir, struct mlxr_refusal *why)
{
	u32 flags, tag;
	int err;

	if (uverbs_get_flags32(&flags, attrs, FLOW(FLAGS), MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DROP))
		return -EOPNOTSUPP;
	match->drops = flags;
	if (match->drops == !!ibqp)
		return mlxr_refuse_value(why, -EINVAL, "a rule needs a QP or a drop, not flags",
					 flags);
	err = read_match_param(attrs, FLOW(MATCH_VALUE), match->spec.match_value);
	if (!err)
		err = mlxr_match_check_given(match, why);
	if (!err && uverbs_attr_is_valid(attrs, FLOW(TAG))) {
		err = uverbs_copy_from(&tag, attrs, FLOW(TAG));
		if (!err && !mlxr_match_tag(match, tag))
			return -EOPNOTSUPP;
	}
	return err || !ibqp ? err : mlxr_raw_qp_tir(ibqp, tir, why);
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_CREATE_FLOW)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle = uverbs_attr_get_uobject(attrs, FLOW(HANDLE));
	const struct matcher *matcher = uverbs_attr_get_obj(attrs, FLOW(MATCHER));
	struct mlxr_dev *dev = to_mlxr_dev(handle->context->device);
	struct mlxr_refusal why = {};
	struct ib_qp *ibqp = NULL;
	struct mlxr_match *match;
	struct ib_flow *flow;
	u32 tir = 0;
	int err;

	if (!capable(CAP_NET_RAW))
		return -EPERM;
	match = uverbs_zalloc(attrs, sizeof(*match));
	if (IS_ERR(match))
		return PTR_ERR(match);
	*match = matcher->match;
	if (uverbs_attr_is_valid(attrs, FLOW(DEST_QP)))
		ibqp = uverbs_attr_get_obj(attrs, FLOW(DEST_QP));

	err = read_flow_rule(attrs, ibqp, match, &tir, &why);
	flow = err ? ERR_PTR(err) : mlxr_flow_of_match(dev, tir, match, matcher->priority, &why);
	if (IS_ERR(flow))
		return mlxr_log_refusal(dev, "create_flow", 0, &why, PTR_ERR(flow));
	ib_set_flow(handle, flow, ibqp, &dev->ibdev, NULL);
	return 0;
}

static const struct uverbs_attr_spec flow_types[] = {
	[MLX5_IB_FLOW_TYPE_NORMAL] = { UVERBS_ATTR_TYPE(u16), .type = UVERBS_ATTR_TYPE_PTR_IN },
};

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_FLOW_MATCHER_CREATE, MATCH_BYTES(MATCHER(MATCH_MASK)),
			    UVERBS_ATTR_PTR_IN(MATCHER(MATCH_CRITERIA), UVERBS_ATTR_TYPE(u8),
					       UA_MANDATORY),
			    UVERBS_ATTR_ENUM_IN(MATCHER(FLOW_TYPE), flow_types, UA_MANDATORY),
			    UVERBS_ATTR_CONST_IN(MATCHER(FT_TYPE),
						 enum mlx5_ib_uapi_flow_table_type, UA_OPTIONAL),
			    UVERBS_ATTR_IDR(MATCHER(CREATE_HANDLE), MLX5_IB_OBJECT_FLOW_MATCHER,
					    UVERBS_ACCESS_NEW, UA_MANDATORY));
DECLARE_UVERBS_NAMED_METHOD_DESTROY(MLX5_IB_METHOD_FLOW_MATCHER_DESTROY,
				    UVERBS_ATTR_IDR(MATCHER(DESTROY_HANDLE),
						    MLX5_IB_OBJECT_FLOW_MATCHER,
						    UVERBS_ACCESS_DESTROY, UA_MANDATORY));
DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_FLOW_MATCHER, UVERBS_TYPE_ALLOC_IDR(free_matcher),
			    &UVERBS_METHOD(MLX5_IB_METHOD_FLOW_MATCHER_CREATE),
			    &UVERBS_METHOD(MLX5_IB_METHOD_FLOW_MATCHER_DESTROY));

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_CREATE_FLOW,
			    MATCH_BYTES(FLOW(MATCH_VALUE)),
			    UVERBS_ATTR_PTR_IN(FLOW(TAG), UVERBS_ATTR_TYPE(u32), UA_OPTIONAL),
			    UVERBS_ATTR_FLAGS_IN(FLOW(FLAGS), enum mlx5_ib_create_flow_flags,
						 UA_OPTIONAL),
			    UVERBS_ATTR_IDR(FLOW(DEST_QP), UVERBS_OBJECT_QP, UVERBS_ACCESS_READ),
			    UVERBS_ATTR_IDR(FLOW(MATCHER), MLX5_IB_OBJECT_FLOW_MATCHER,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_IDR(FLOW(HANDLE), UVERBS_OBJECT_FLOW, UVERBS_ACCESS_NEW,
					    UA_MANDATORY));
ADD_UVERBS_METHODS(flow_methods, UVERBS_OBJECT_FLOW, &UVERBS_METHOD(MLX5_IB_METHOD_CREATE_FLOW));

const struct uapi_definition mlxr_steering_ioctls[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_FLOW_MATCHER),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_FLOW, &flow_methods),
	{}
};
