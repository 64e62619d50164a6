// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/command.h"
#include "fw/cq.h"
#include "fw/deferred.h"
#include "fw/fatal.h"
#include "fw/kinds.h"

/* Commands on every kind of object keep the opcode, the uid and the number where a PD's do. */
static int send_create(struct mlxr_dev *dev, struct mlxr_object *object, void *in, int length)
{
	u32 out[MLX5_ST_SZ_DW(create_qp_out)] = {};
	int err = mlx5_cmd_exec(dev->mdev, in, length, out, sizeof(out));

	if (err)
		return err;
	object->id.number = MLX5_GET(alloc_pd_out, out, pd);
	object->ece = MLX5_GET(create_qp_out, out, ece);
	return 0;
}

static int end_create(struct mlxr_dev *dev, struct mlxr_object *object, enum mlxr_kind kind,
		      int err)
{
	if (!err) {
		object->id.kind = kind;
		atomic_inc(&dev->objects[kind]);
		return 0;
	}
	mlxr_card_check(dev);
	/* The command may yet run, and make an object whose number nobody learns. */
	if (err == -ETIMEDOUT)
		mlxr_object_release(dev, object, err);
	return err;
}

int mlxr_object_create(struct mlxr_dev *dev, struct mlxr_object *object, enum mlxr_kind kind,
		       const void *shape)
{
	const struct mlxr_kind_info *info = &mlxr_kinds[kind];
	int length = info->in_bytes, err;
	void *in;

	if (info->list_bytes)
		length += info->list_bytes(object, shape);
	in = kvzalloc(length, GFP_KERNEL);
	if (!in)
		return -ENOMEM;
	MLX5_SET(alloc_pd_in, in, opcode, info->create);
	MLX5_SET(alloc_pd_in, in, uid, object->uid);
	if (info->encode)
		info->encode(in, &dev->caps, object, shape);
	if (object->memory)
		mlxr_memory_list_pages(object->memory, in + info->in_bytes);

	if (info->send_create)
		err = info->send_create(dev, object, in, length);
	else
		err = send_create(dev, object, in, length);
	kvfree(in);
	if (end_create(dev, object, kind, err) && info->verb)
		mlxr_log_create(dev, info->verb, kind, err);
	return err;
}

int mlxr_object_create_raw(struct mlxr_dev *dev, struct mlxr_object *object, enum mlxr_kind kind,
			   void *in, int in_length, void *out, int out_length)
{
	int err;

	if (kind == MLXR_CQ)
		err = mlx5_create_cq(dev->mdev,
				     &container_of(object, struct mlxr_fw_cq, object)->core, in,
				     in_length, out, out_length);
	else
		err = mlx5_cmd_do(dev->mdev, in, in_length, out, out_length);
	return end_create(dev, object, kind, err);
}

int mlxr_object_send_destroy(struct mlxr_dev *dev, struct mlxr_object *object)
{
	const struct mlxr_kind_info *info = &mlxr_kinds[object->id.kind];
	int err;

	if (!mlxr_object_exists(object))
		return 0;
	if (info->send_destroy)
		err = info->send_destroy(dev, object);
	else
		err = mlxr_deferred_send_destroy(dev, object);
	if (!err)
		atomic_dec(&dev->objects[object->id.kind]);
	mlxr_card_check(dev);
	return mlxr_card_is_dead(dev) ? 0 : err;
}

void mlxr_object_release(struct mlxr_dev *dev, struct mlxr_object *object, int err)
{
	if (err && !mlxr_card_is_dead(dev))
		mlxr_deferred_add(dev, object, err);
	else if (object->memory)
		mlxr_memory_free(dev->mdev, object->memory);
	object->id = (struct mlxr_id){};
	object->memory = NULL;
}

int mlxr_object_destroy(struct mlxr_dev *dev, struct mlxr_object *object)
{
	int err = mlxr_object_send_destroy(dev, object);

	mlxr_object_release(dev, object, err);
	return err;
}

int mlxr_object_try_destroy(struct mlxr_dev *dev, struct mlxr_object *object, bool may_fail)
{
	int err;

	if (may_fail)
		mlxr_deferred_retry_own(dev, object->uid);
	err = mlxr_object_send_destroy(dev, object);
	/* After a time-out the number may come to name another's object, so there is no retry. */
	if (may_fail && err && err != -ETIMEDOUT)
		return err;
	mlxr_object_release(dev, object, err);
	return 0;
}
