/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* DEVX: a process writes firmware commands itself, and firmware confines it by its uid. */
#ifndef MLXR_DEVX_DEVX_H
#define MLXR_DEVX_DEVX_H

#include <linux/mlx5/driver.h>
#include <linux/rhashtable-types.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "devx/table.h"
#include "files/files.h"
#include "fw/cq.h"
#include "fw/resource.h"
#include "mem/mkey.h"
#include "user/ucontext.h"

struct mlxr_devx {
	struct mlx5_nb notifier;
	struct mlxr_dev *dev;
	/* Interrupts read it under RCU. */
	struct rhltable subscriptions;
};

/* What subscriptions are to: an object, or the device as one channel sees it. */
struct mlxr_subject {
	struct list_head subscriptions;
	u32 count;
};

/**
 * struct mlxr_devx_object - what a process has made with a create command of its own
 * @name: as commands give it
 * @count: the numbers that it answers to, which is more than one for a bulk of flow counters
 * @object_type: as events give it
 * @dev: its device
 * @fw: its handle and its destroy command. Only a CQ uses `core`.
 * @subject: its subscriptions
 * @queues: the table in which page faults find a queue, or NULL
 * @resource: its entry there
 * @key: where page faults find an indirect key. Its handle has a number, but destroys nothing.
 * @key_pdn: the PD of such a key
 * @key_parts: the room in its list, or zero for any other object
 * @tag: the low byte of its key
 */
struct mlxr_devx_object {
	struct mlxr_devx_name name;
	u32 count;
	u16 object_type;
	struct mlxr_dev *dev;
	struct mlxr_fw_cq fw;
	struct mlxr_subject subject;
	struct xarray *queues;
	struct mlxr_resource resource;
	struct mlxr_indirect_key key;
	u32 key_pdn, key_parts;
	u8 tag;
};

#define MLXR_DEVX_OBJECT_TREE(id) \
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(id, UAPI_DEF_IS_OBJ_SUPPORTED(mlxr_has_devx))
#define MLXR_COMMAND_IN(id) \
	UVERBS_ATTR_PTR_IN(id, UVERBS_ATTR_MIN_SIZE(MLXR_DEVX_LEAST_BYTES), UA_MANDATORY, \
			   UA_ALLOC_AND_COPY)
#define MLXR_COMMAND_OUT(id) \
	UVERBS_ATTR_PTR_OUT(id, UVERBS_ATTR_MIN_SIZE(MLXR_DEVX_LEAST_BYTES), UA_MANDATORY)

static inline struct mlxr_ucontext *mlxr_caller(struct uverbs_attr_bundle *attrs)
{
	return mlxr_ucontext_of(&attrs->driver_udata);
}

/* commands.c */
bool mlxr_has_devx(struct ib_device *ibdev);
/* Bad commands are a process's own affair, so the reason goes to dynamic debug and not the log. */
int mlxr_devx_explain(struct uverbs_attr_bundle *attrs, const struct mlxr_refusal *why, int err);
/* Admits the command in attribute @in_id. Any @handle must be of the object that it names. */
int mlxr_devx_read_command(struct uverbs_attr_bundle *attrs, enum mlxr_devx_method method,
			   u16 in_id, struct ib_uobject *handle, struct mlxr_devx_command *command);
/* The same, with room for the reply that attribute @out_id asks for. */
int mlxr_devx_prepare(struct uverbs_attr_bundle *attrs, enum mlxr_devx_method method, u16 in_id,
		      u16 out_id, struct ib_uobject *handle, struct mlxr_devx_command *command);
/* Passes on the command's result @err. Firmware's refusal has a reply too. */
int mlxr_devx_reply(struct uverbs_attr_bundle *attrs, u16 out_id,
		    const struct mlxr_devx_command *command, int err);

/* channel.c */
#define MLXR_CHANNEL_BYTES SZ_1M

void mlxr_channels_find(void);
void mlxr_channels_release(void);
void mlxr_channel_init(struct mlxr_channel *channel, int short_read_error);
/* The caller of both holds the channel's lock. */
bool mlxr_channel_reserve(struct mlxr_channel *channel, u32 bytes);
void mlxr_channel_append(struct mlxr_channel *channel, struct mlxr_message *message);
/* Nothing is appended any more, and no lent message is queued. */
void mlxr_channel_close(struct mlxr_channel *channel);

/* events.c */
int mlxr_devx_start(struct mlxr_dev *dev);
void mlxr_devx_stop(struct mlxr_dev *dev);
void mlxr_devx_take_completion(struct mlx5_core_cq *cq, struct mlx5_eqe *event);
void mlxr_subject_mute(struct mlxr_ucontext *ucontext, struct mlxr_subject *subject, bool is_muted);
void mlxr_subject_clear(struct mlxr_ucontext *ucontext, struct mlxr_subject *subject);

extern struct uverbs_obj_fd_type mlxr_event_channel_type, mlxr_query_channel_type;
extern const struct uapi_definition mlxr_devx_object_ioctls[], mlxr_devx_command_ioctls[];
extern const struct uapi_definition mlxr_devx_umem_ioctls[], mlxr_devx_rate_ioctls[];
extern const struct uapi_definition mlxr_devx_event_ioctls[], mlxr_devx_query_ioctls[];
extern const struct uapi_definition mlxr_matcher_ioctls[];

#endif
