// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A process's commands that make nothing: modifies, queries, and those without an object. */
#include "compat/mlx5.h"
#include "devx/devx.h"
#include "ethernet/rwq.h"
#include "fw/fatal.h"
#include "qp/qp.h"

#define UVERBS_MODULE_NAME mlxr
#include <rdma/uverbs_named_ioctl.h>

#define ATTR(name) MLX5_IB_ATTR_DEVX_##name

bool mlxr_has_devx(struct ib_device *ibdev)
{
	return mlxr_devx_is_available && to_mlxr_dev(ibdev)->caps.user_contexts;
}

int mlxr_devx_explain(struct uverbs_attr_bundle *attrs, const struct mlxr_refusal *why, int err)
{
	struct ib_device *ibdev = mlxr_caller(attrs)->ibucontext.device;
	char text[128];

	if (why->what) {
		mlxr_refusal_print(text, sizeof(text), why);
		ibdev_dbg(ibdev, "DEVX: %s\n", text);
	}
	return err;
}

static bool is_named(const struct mlxr_object *object, struct mlxr_devx_name name)
{
	return mlxr_kinds[object->id.kind].create == name.create &&
	       object->id.number == name.number;
}

static bool qp_is_named(struct ib_qp *ibqp, struct mlxr_devx_name name)
{
	static const enum mlxr_kind parts[] = { MLXR_SQ, MLXR_RQ, MLXR_TIS, MLXR_TIR };
	int i;

	/* Its handle is a bare ib_qp, and the QP is the kernel's. */
	if (ibqp->qp_type == IB_QPT_XRC_TGT)
		return false;
	if (ibqp->qp_type != IB_QPT_RAW_PACKET)
		return is_named(&to_mlxr_qp(ibqp)->object, name);
	for (i = 0; i < ARRAY_SIZE(parts); i++)
		if (is_named(mlxr_raw_qp_part(to_mlxr_qp(ibqp), parts[i]), name))
			return true;
	return false;
}

static bool devx_object_is_named(const struct mlxr_devx_object *object, struct mlxr_devx_name name)
{
	return object->name.create == name.create && object->name.scope == name.scope &&
	       name.number - object->name.number < object->count;
}

static bool handle_is_named(struct ib_uobject *handle, struct mlxr_devx_name name)
{
	struct ib_rwq_ind_table *table = handle->object;

	switch (uobj_get_object_id(handle)) {
	case MLX5_IB_OBJECT_DEVX_OBJ:
		return devx_object_is_named(handle->object, name);
	case UVERBS_OBJECT_QP:
		return qp_is_named(handle->object, name);
	case UVERBS_OBJECT_CQ:
		return is_named(&to_mlxr_cq(handle->object)->fw.object, name);
	case UVERBS_OBJECT_SRQ:
		return is_named(&to_mlxr_srq(handle->object)->object, name);
	case UVERBS_OBJECT_WQ:
		return is_named(&to_mlxr_rwq(handle->object)->queue.object, name);
	case UVERBS_OBJECT_RWQ_IND_TBL:
		return is_named(&container_of(table, struct mlxr_rwq_table, ibtable)->object, name);
	default:
		return false;
	}
}

int mlxr_devx_read_command(struct uverbs_attr_bundle *attrs, enum mlxr_devx_method method,
			   u16 in_id, struct ib_uobject *handle, struct mlxr_devx_command *command)
{
	struct ib_ucontext *ibucontext = ib_uverbs_get_ucontext(attrs);
	struct mlxr_refusal why = {};
	u16 uid;
	int err;

	if (IS_ERR(ibucontext))
		return PTR_ERR(ibucontext);
	attrs->context = ibucontext;
	uid = mlxr_uid(to_mlxr_ucontext(ibucontext));
	if (!uid)
		return -EOPNOTSUPP;
	command->in = uverbs_attr_get_alloced_ptr(attrs, in_id);
	command->in_length = uverbs_attr_get_len(attrs, in_id);
	err = mlxr_devx_admit(command, method, uid, &why);
	if (!err && handle && !handle_is_named(handle, mlxr_devx_name_of(command)))
		err = mlxr_refuse_value(&why, -EINVAL, "the handle is not that of object",
					mlxr_devx_name_of(command).number);
	return mlxr_devx_explain(attrs, &why, err);
}

int mlxr_devx_prepare(struct uverbs_attr_bundle *attrs, enum mlxr_devx_method method, u16 in_id,
		      u16 out_id, struct ib_uobject *handle, struct mlxr_devx_command *command)
{
	int err;

	command->out_length = uverbs_attr_get_len(attrs, out_id);
	err = mlxr_devx_read_command(attrs, method, in_id, handle, command);
	if (err)
		return err;
	command->out = uverbs_zalloc(attrs, command->out_length);
	return PTR_ERR_OR_ZERO(command->out);
}

int mlxr_devx_reply(struct uverbs_attr_bundle *attrs, u16 out_id,
		    const struct mlxr_devx_command *command, int err)
{
	if (err && err != -EREMOTEIO)
		return err;
	return uverbs_copy_to(attrs, out_id, command->out, command->out_length) ? -EFAULT : err;
}

static int run_command(struct uverbs_attr_bundle *attrs, enum mlxr_devx_method method, u16 in_id,
		       u16 out_id, struct ib_uobject *handle)
{
	struct mlxr_devx_command command;
	struct mlxr_dev *dev;
	int err;

	err = mlxr_devx_prepare(attrs, method, in_id, out_id, handle, &command);
	if (err)
		return err;
	dev = mlxr_ucontext_device(mlxr_caller(attrs));
	err = mlx5_cmd_do(dev->mdev, command.in, command.in_length, command.out,
			  command.out_length);
	if (err)
		mlxr_card_check(dev);
	return mlxr_devx_reply(attrs, out_id, &command, err);
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_OTHER)(struct uverbs_attr_bundle *attrs)
{
	return run_command(attrs, MLXR_DEVX_OTHER, ATTR(OTHER_CMD_IN), ATTR(OTHER_CMD_OUT), NULL);
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_OBJ_MODIFY)(struct uverbs_attr_bundle *attrs)
{
	return run_command(attrs, MLXR_DEVX_MODIFY, ATTR(OBJ_MODIFY_CMD_IN),
			   ATTR(OBJ_MODIFY_CMD_OUT),
			   uverbs_attr_get_uobject(attrs, ATTR(OBJ_MODIFY_HANDLE)));
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_OBJ_QUERY)(struct uverbs_attr_bundle *attrs)
{
	return run_command(attrs, MLXR_DEVX_QUERY, ATTR(OBJ_QUERY_CMD_IN), ATTR(OBJ_QUERY_CMD_OUT),
			   uverbs_attr_get_uobject(attrs, ATTR(OBJ_QUERY_HANDLE)));
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_QUERY_EQN)(struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *ibucontext = ib_uverbs_get_ucontext(attrs);
	struct mlxr_refusal why = {};
	struct mlxr_dev *dev;
	int err, eqn;
	u32 vector;

	if (IS_ERR(ibucontext))
		return PTR_ERR(ibucontext);
	dev = to_mlxr_dev(ibucontext->device);
	err = uverbs_copy_from(&vector, attrs, ATTR(QUERY_EQN_USER_VEC));
	if (!err)
		err = mlxr_check_limit(&why, "the vector", vector, dev->ibdev.num_comp_vectors - 1);
	if (!err)
		err = mlx5_comp_eqn_get(dev->mdev, vector, &eqn);
	if (err)
		return mlxr_log_refusal(dev, "query_eqn", 0, &why, err);
	return uverbs_copy_to(attrs, ATTR(QUERY_EQN_DEV_EQN), &eqn, sizeof(eqn));
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_OTHER, MLXR_COMMAND_IN(ATTR(OTHER_CMD_IN)),
			    MLXR_COMMAND_OUT(ATTR(OTHER_CMD_OUT)));
DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_QUERY_EQN,
			    MLXR_INPUT(ATTR(QUERY_EQN_USER_VEC), u32),
			    MLXR_OUTPUT(ATTR(QUERY_EQN_DEV_EQN), u32));
DECLARE_UVERBS_GLOBAL_METHODS(MLX5_IB_OBJECT_DEVX, &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OTHER),
			      &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_QUERY_EQN));

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_OBJ_MODIFY,
			    MLXR_COMMAND_IN(ATTR(OBJ_MODIFY_CMD_IN)),
			    MLXR_COMMAND_OUT(ATTR(OBJ_MODIFY_CMD_OUT)),
			    UVERBS_ATTR_IDR(ATTR(OBJ_MODIFY_HANDLE), UVERBS_IDR_ANY_OBJECT,
					    UVERBS_ACCESS_READ, UA_MANDATORY));
DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_OBJ_QUERY, MLXR_COMMAND_IN(ATTR(OBJ_QUERY_CMD_IN)),
			    MLXR_COMMAND_OUT(ATTR(OBJ_QUERY_CMD_OUT)),
			    UVERBS_ATTR_IDR(ATTR(OBJ_QUERY_HANDLE), UVERBS_IDR_ANY_OBJECT,
					    UVERBS_ACCESS_READ, UA_MANDATORY));
ADD_UVERBS_METHODS(object_commands, MLX5_IB_OBJECT_DEVX_OBJ,
		   &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OBJ_MODIFY),
		   &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OBJ_QUERY));

const struct uapi_definition mlxr_devx_command_ioctls[] = {
	MLXR_DEVX_OBJECT_TREE(MLX5_IB_OBJECT_DEVX),
	UAPI_DEF_CHAIN_OBJ_TREE(MLX5_IB_OBJECT_DEVX_OBJ, &object_commands),
	{}
};
