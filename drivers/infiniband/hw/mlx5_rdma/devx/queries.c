// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queries that do not wait: each reply arrives on a channel. */
#include "devx/devx.h"

#define UVERBS_MODULE_NAME mlxr
#include <rdma/uverbs_named_ioctl.h>

#define ATTR(name) MLX5_IB_ATTR_DEVX_OBJ_QUERY_##name

struct query_channel {
	struct mlxr_channel channel;
	struct mlx5_async_ctx commands;
};

/* The reader frees it by its message. */
struct query {
	struct mlxr_message message;
	struct mlx5_async_work work;
	u32 reply[];
};

/* A command that never reached firmware must not read as a success. */
static void take_reply(int err, struct mlx5_async_work *work)
{
	struct mlxr_channel *channel = &container_of(work->ctx, struct query_channel,
						     commands)->channel;
	struct query *query = container_of(work, struct query, work);
	unsigned long flags;

	if (err && !MLX5_GET(nop_out, query->reply, status))
		MLX5_SET(nop_out, query->reply, status, MLX5_CMD_STAT_INT_ERR);
	spin_lock_irqsave(&channel->lock, flags);
	mlxr_channel_append(channel, &query->message);
	spin_unlock_irqrestore(&channel->lock, flags);
}

static int send_query(struct query_channel *queries, const struct mlxr_devx_command *command,
		      u64 tag)
{
	struct query *query = kvzalloc(sizeof(*query) + command->out_length, GFP_KERNEL_ACCOUNT);
	int err;

	if (!query)
		return -ENOMEM;
	query->message.tag = tag;
	query->message.data = query->reply;
	query->message.length = command->out_length;
	err = mlx5_cmd_exec_cb(&queries->commands, command->in, command->in_length, query->reply,
			       command->out_length, take_reply, &query->work);
	if (err)
		kvfree(query);
	return err;
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_OBJ_ASYNC_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct query_channel *queries = container_of(uverbs_attr_get_uobject(attrs, ATTR(ASYNC_FD)),
						     struct query_channel, channel.handle);
	struct mlxr_channel *channel = &queries->channel;
	struct mlxr_devx_command command;
	bool has_room;
	u16 length;
	u64 tag;
	int err;

	if (uverbs_get_const(&length, attrs, ATTR(ASYNC_OUT_LEN)) ||
	    uverbs_copy_from(&tag, attrs, ATTR(ASYNC_WR_ID)))
		return -EINVAL;
	command.out_length = length;
	err = mlxr_devx_read_command(attrs, MLXR_DEVX_QUERY, ATTR(CMD_IN),
				     uverbs_attr_get_uobject(attrs, ATTR(HANDLE)), &command);
	if (err)
		return err;

	spin_lock_irq(&channel->lock);
	has_room = mlxr_channel_reserve(channel, length);
	spin_unlock_irq(&channel->lock);
	if (!has_room)
		return -EAGAIN;
	err = send_query(queries, &command, tag);
	if (err) {
		spin_lock_irq(&channel->lock);
		channel->bytes -= length;
		spin_unlock_irq(&channel->lock);
	}
	return err;
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_ASYNC_CMD_FD_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle =
		uverbs_attr_get_uobject(attrs, MLX5_IB_ATTR_DEVX_ASYNC_CMD_FD_ALLOC_HANDLE);
	struct query_channel *queries = container_of(handle, struct query_channel, channel.handle);

	if (!mlxr_uid(mlxr_caller(attrs)))
		return -EOPNOTSUPP;
	mlxr_channel_init(&queries->channel, -ENOSPC);
	mlx5_cmd_init_async_ctx(to_mlxr_dev(handle->context->device)->mdev, &queries->commands);
	return 0;
}

static void close_query_channel(struct ib_uobject *handle, enum rdma_remove_reason reason)
{
	struct query_channel *queries = container_of(handle, struct query_channel, channel.handle);

	mlx5_cmd_cleanup_async_ctx(&queries->commands);
	mlxr_channel_close(&queries->channel);
}

struct uverbs_obj_fd_type mlxr_query_channel_type = {
	.type = { &uverbs_fd_class, sizeof(struct query_channel) },
	.destroy_object = close_query_channel,
	.name = "[devx_async_cmd]",
	.flags = O_RDONLY,
};

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_ASYNC_CMD_FD_ALLOC,
			    UVERBS_ATTR_FD(MLX5_IB_ATTR_DEVX_ASYNC_CMD_FD_ALLOC_HANDLE,
					   MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD, UVERBS_ACCESS_NEW,
					   UA_MANDATORY));
DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD, mlxr_query_channel_type.type,
			    &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_ASYNC_CMD_FD_ALLOC));

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_OBJ_ASYNC_QUERY, MLXR_COMMAND_IN(ATTR(CMD_IN)),
			    MLXR_INPUT(ATTR(ASYNC_WR_ID), u64),
			    UVERBS_ATTR_CONST_IN(ATTR(ASYNC_OUT_LEN), u16, UA_MANDATORY),
			    UVERBS_ATTR_IDR(ATTR(HANDLE), UVERBS_IDR_ANY_OBJECT, UVERBS_ACCESS_READ,
					    UA_MANDATORY),
			    UVERBS_ATTR_FD(ATTR(ASYNC_FD), MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD,
					   UVERBS_ACCESS_READ, UA_MANDATORY));
ADD_UVERBS_METHODS(query_methods, MLX5_IB_OBJECT_DEVX_OBJ,
		   &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OBJ_ASYNC_QUERY));

const struct uapi_definition mlxr_devx_query_ioctls[] = {
	MLXR_DEVX_OBJECT_TREE(MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD),
	UAPI_DEF_CHAIN_OBJ_TREE(MLX5_IB_OBJECT_DEVX_OBJ, &query_methods),
	{}
};
