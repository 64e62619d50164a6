// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* mlx5dv's matchers and their rules, which lead to a raw packet QP or to a DEVX object. */
#include "devx/devx.h"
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

static int read_flow_match(struct uverbs_attr_bundle *attrs, struct mlxr_match *match,
			   struct mlxr_refusal *why)
{
	int err = read_match_param(attrs, FLOW(MATCH_VALUE), match->spec.match_value);
	u32 tag;

	if (!err)
		err = mlxr_match_check_given(match, why);
	if (err || !uverbs_attr_is_valid(attrs, FLOW(TAG)))
		return err;
	err = uverbs_copy_from(&tag, attrs, FLOW(TAG));
	if (!err && !mlxr_match_tag(match, tag))
		return -EOPNOTSUPP;
	return err;
}

static int lead_to_object(const struct mlxr_devx_object *object, struct mlx5_flow_destination *to,
			  struct mlxr_refusal *why)
{
	if (object->name.create == MLX5_CMD_OP_CREATE_TIR) {
		to->tir_num = object->name.number;
	} else if (object->name.create == MLX5_CMD_OP_CREATE_FLOW_TABLE) {
		to->type = MLX5_FLOW_DESTINATION_TYPE_FLOW_TABLE_NUM;
		to->ft_num = object->name.number;
	} else {
		return mlxr_refuse_value(why, -EINVAL,
					 "frames cannot go to an object of opcode" AS_HEX,
					 object->name.create);
	}
	return 0;
}

static int read_flow_fate(struct uverbs_attr_bundle *attrs, struct ib_qp *ibqp,
			  struct mlxr_match *match, struct mlxr_flow_action *action,
			  struct mlxr_refusal *why)
{
	bool has_object = uverbs_attr_is_valid(attrs, FLOW(DEST_DEVX));
	u32 flags;

	if (uverbs_get_flags32(&flags, attrs, FLOW(FLAGS),
			       FLOW(FLAGS_DROP) | FLOW(FLAGS_DEFAULT_MISS)))
		return -EOPNOTSUPP;
	if (hweight32(flags) + has_object + !!ibqp != 1)
		return mlxr_refuse_value(why, -EINVAL,
					 "a rule needs one fate, and its flags are" AS_HEX,
					 flags);
	match->drops = flags & FLOW(FLAGS_DROP);
	action->passes = flags & FLOW(FLAGS_DEFAULT_MISS);
	action->destination.type = MLX5_FLOW_DESTINATION_TYPE_TIR;
	if (has_object)
		return lead_to_object(uverbs_attr_get_obj(attrs, FLOW(DEST_DEVX)),
				      &action->destination, why);
	return ibqp ? mlxr_raw_qp_tir(ibqp, &action->destination.tir_num, why) : 0;
}

static int read_flow_counter(struct uverbs_attr_bundle *attrs, struct mlxr_flow_action *action,
			     struct mlxr_refusal *why)
{
	const struct mlxr_devx_object *bulk;
	struct ib_uobject **handles;

	if (!uverbs_attr_get_uobjs_arr(attrs, FLOW(ARR_COUNTERS_DEVX), &handles))
		return 0;
	bulk = handles[0]->object;
	if (bulk->name.create != MLX5_CMD_OP_ALLOC_FLOW_COUNTER)
		return mlxr_refuse_value(why, -EINVAL, "frames cannot be counted by opcode" AS_HEX,
					 bulk->name.create);
	action->counter.first = bulk->name.number;
	action->counter.count = bulk->count;
	if (uverbs_attr_is_valid(attrs, FLOW(ARR_COUNTERS_DEVX_OFFSET)) &&
	    uverbs_copy_from(&action->counter.offset, attrs, FLOW(ARR_COUNTERS_DEVX_OFFSET)))
		return -EFAULT;
	return mlxr_check_limit(why, "the counter's offset", action->counter.offset,
				bulk->count - 1);
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_CREATE_FLOW)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle = uverbs_attr_get_uobject(attrs, FLOW(HANDLE));
	const struct matcher *matcher = uverbs_attr_get_obj(attrs, FLOW(MATCHER));
	struct mlxr_dev *dev = to_mlxr_dev(handle->context->device);
	struct mlxr_flow_action action = {};
	struct mlxr_refusal why = {};
	struct ib_qp *ibqp = NULL;
	struct mlxr_match *match;
	struct ib_flow *flow;
	int err;

	if (!mlxr_may_send_frames(&dev->ibdev))
		return -EPERM;
	match = uverbs_zalloc(attrs, sizeof(*match));
	if (IS_ERR(match))
		return PTR_ERR(match);
	*match = matcher->match;
	if (uverbs_attr_is_valid(attrs, FLOW(DEST_QP)))
		ibqp = uverbs_attr_get_obj(attrs, FLOW(DEST_QP));

	err = read_flow_fate(attrs, ibqp, match, &action, &why);
	if (!err)
		err = read_flow_counter(attrs, &action, &why);
	if (!err)
		err = read_flow_match(attrs, match, &why);
	if (err)
		return mlxr_log_refusal(dev, "create_flow", 0, &why, err);
	flow = mlxr_flow_of_match(dev, &action, match, matcher->priority, &why);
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
			    UVERBS_ATTR_IDR(FLOW(DEST_DEVX), MLX5_IB_OBJECT_DEVX_OBJ,
					    UVERBS_ACCESS_READ),
			    UVERBS_ATTR_IDRS_ARR(FLOW(ARR_COUNTERS_DEVX), MLX5_IB_OBJECT_DEVX_OBJ,
						 UVERBS_ACCESS_READ, 1, 1, UA_OPTIONAL),
			    UVERBS_ATTR_PTR_IN(FLOW(ARR_COUNTERS_DEVX_OFFSET),
					       UVERBS_ATTR_TYPE(u32), UA_OPTIONAL),
			    UVERBS_ATTR_IDR(FLOW(MATCHER), MLX5_IB_OBJECT_FLOW_MATCHER,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_IDR(FLOW(HANDLE), UVERBS_OBJECT_FLOW, UVERBS_ACCESS_NEW,
					    UA_MANDATORY));
ADD_UVERBS_METHODS(flow_methods, UVERBS_OBJECT_FLOW, &UVERBS_METHOD(MLX5_IB_METHOD_CREATE_FLOW));

const struct uapi_definition mlxr_matcher_ioctls[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_FLOW_MATCHER),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_FLOW, &flow_methods),
	{}
};
