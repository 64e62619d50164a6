// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Subscriptions, which bring firmware's events to a channel or to an eventfd. */
#include <linux/rhashtable.h>
#include <mlxr/wqe.h>

#include "compat/eventfd.h"
#include "devx/devx.h"

#define UVERBS_MODULE_NAME mlxr
#include <rdma/uverbs_named_ioctl.h>

#define ATTR(name)	MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_##name
#define CHANNEL(name)	MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_##name

#define MAX_TYPES_AT_ONCE	16
/* An interrupt walks those of one subject. */
#define MAX_SUBSCRIPTIONS	256
#define EVENT_TYPES		256

struct event_channel {
	struct mlxr_channel channel;
	bool omits_data;
	/* The ucontext's `devx_mutex` covers both, and every subject. */
	struct list_head subscriptions;
	struct mlxr_subject device;
};

/* An event of the device as a whole has only its type. */
struct topic {
	u16 type, object_type;
	u32 number;
};

struct subscription {
	struct rhlist_head in_table;
	struct topic topic;
	struct list_head in_subject, in_channel;
	struct mlxr_subject *subject;
	struct event_channel *events;
	struct eventfd_ctx *eventfd;
	/* The channel's lock covers both. */
	bool is_muted;
	struct mlxr_message notice;
	struct rcu_head rcu;
};

static const struct rhashtable_params by_topic = {
	.head_offset = offsetof(struct subscription, in_table),
	.key_offset = offsetof(struct subscription, topic),
	.key_len = sizeof(struct topic),
	.automatic_shrinking = true,
};

/* The events that are older than the common header name their objects in ways of their own. */
enum layout { COMMON_HEADER, OF_QUEUE, OF_SRQ, OF_XRQ, OF_DCT, OF_CQ, OF_COMPLETION };

static const u8 layouts[EVENT_TYPES] = {
	[MLX5_EVENT_TYPE_COMP] = OF_COMPLETION,
	[MLX5_EVENT_TYPE_CQ_ERROR] = OF_CQ,
	[MLX5_EVENT_TYPE_COMM_EST] = OF_QUEUE,
	[MLX5_EVENT_TYPE_SQ_DRAINED] = OF_QUEUE,
	[MLX5_EVENT_TYPE_PATH_MIG] = OF_QUEUE,
	[MLX5_EVENT_TYPE_PATH_MIG_FAILED] = OF_QUEUE,
	[MLX5_EVENT_TYPE_WQ_CATAS_ERROR] = OF_QUEUE,
	[MLX5_EVENT_TYPE_WQ_INVAL_REQ_ERROR] = OF_QUEUE,
	[MLX5_EVENT_TYPE_WQ_ACCESS_ERROR] = OF_QUEUE,
	[MLX5_EVENT_TYPE_SRQ_LAST_WQE] = OF_QUEUE,
	[MLX5_EVENT_TYPE_SRQ_RQ_LIMIT] = OF_SRQ,
	[MLX5_EVENT_TYPE_SRQ_CATAS_ERROR] = OF_SRQ,
	[MLX5_EVENT_TYPE_XRQ_ERROR] = OF_XRQ,
	[MLX5_EVENT_TYPE_DCT_DRAINED] = OF_DCT,
	[MLX5_EVENT_TYPE_DCT_KEY_VIOLATION] = OF_DCT,
};

static bool is_listed(const __be64 *types, u8 type)
{
	return be64_to_cpu(types[type / 64]) & BIT_ULL(type % 64);
}

static bool is_of_device(struct mlx5_core_dev *mdev, u8 type)
{
	if (!MLX5_CAP_GEN(mdev, event_cap))
		return type == MLX5_EVENT_TYPE_PORT_CHANGE;
	return is_listed(MLX5_CAP_DEV_EVENT(mdev, user_unaffiliated_events), type);
}

static bool is_of_object(struct mlx5_core_dev *mdev, u8 type)
{
	if (!MLX5_CAP_GEN(mdev, event_cap) || type == MLX5_EVENT_TYPE_COMP)
		return layouts[type] != COMMON_HEADER;
	return is_listed(MLX5_CAP_DEV_EVENT(mdev, user_affiliated_events), type);
}

static u16 type_of_queue(u8 queue_type)
{
	switch (queue_type) {
	case MLX5_EVENT_QUEUE_TYPE_RQ:
		return MLX5_OBJ_TYPE_RQ;
	case MLX5_EVENT_QUEUE_TYPE_SQ:
		return MLX5_OBJ_TYPE_SQ;
	case MLX5_EVENT_QUEUE_TYPE_DCT:
		return MLX5_OBJ_TYPE_DCT;
	default:
		return MLX5_OBJ_TYPE_QP;
	}
}

static struct topic old_topic(u8 type, u16 object_type, __be32 number)
{
	return (struct topic){ type, object_type, be32_to_cpu(number) & MLXR_QPN_MASK };
}

static struct topic topic_of_event(const struct mlx5_eqe *event)
{
	const union ev_data *data = &event->data;
	u16 queue = type_of_queue(data->qp_srq.type);

	switch (layouts[event->type]) {
	case OF_QUEUE:
		return old_topic(event->type, queue, data->qp_srq.qp_srq_n);
	case OF_SRQ:
		return old_topic(event->type, queue == MLX5_OBJ_TYPE_RQ ? queue : MLX5_OBJ_TYPE_XRQ,
				 data->qp_srq.qp_srq_n);
	case OF_XRQ:
		return old_topic(event->type, MLX5_OBJ_TYPE_XRQ, data->xrq_err.type_xrqn);
	case OF_DCT:
		return old_topic(event->type, MLX5_OBJ_TYPE_DCT, data->dct.dctn);
	case OF_CQ:
		return old_topic(event->type, MLX5_OBJ_TYPE_CQ, data->cq_err.cqn);
	case OF_COMPLETION:
		return old_topic(event->type, MLX5_OBJ_TYPE_CQ, data->comp.cqn);
	default:
		return (struct topic){ event->type,
				       MLX5_GET(affiliated_event_header, data, obj_type),
				       MLX5_GET(affiliated_event_header, data, obj_id) };
	}
}

static struct topic topic_of_object(u8 type, const struct mlxr_devx_object *object)
{
	struct topic topic = { type, object->object_type, object->name.number };

	/* The older events do not tell these apart. */
	if (layouts[type] != COMMON_HEADER && topic.object_type == MLX5_OBJ_TYPE_RMP)
		topic.object_type = MLX5_OBJ_TYPE_RQ;
	if (layouts[type] != COMMON_HEADER && topic.object_type == MLX5_OBJ_TYPE_XRC_SRQ)
		topic.object_type = MLX5_OBJ_TYPE_XRQ;
	return topic;
}

static void queue_event(struct mlxr_channel *channel, u64 cookie, const struct mlx5_eqe *event)
{
	struct mlxr_message *message = kmalloc(sizeof(*message) + sizeof(*event),
					       GFP_ATOMIC | __GFP_NOWARN);

	if (!message || !mlxr_channel_reserve(channel, sizeof(*event))) {
		kfree(message);
		channel->has_overflowed = true;
		wake_up_interruptible(&channel->readers);
		return;
	}
	*message = (struct mlxr_message){ .length = sizeof(*event), .tag = cookie };
	message->data = memcpy(message + 1, event, sizeof(*event));
	mlxr_channel_append(channel, message);
}

static void deliver(struct subscription *subscription, const struct mlx5_eqe *event)
{
	struct mlxr_channel *channel = &subscription->events->channel;

	if (subscription->eventfd)
		eventfd_signal(subscription->eventfd);
	else if (!subscription->events->omits_data)
		queue_event(channel, subscription->notice.tag, event);
	else if (list_empty(&subscription->notice.link))
		mlxr_channel_append(channel, &subscription->notice);
}

static void dispatch(struct mlxr_devx *devx, struct topic topic, const struct mlx5_eqe *event)
{
	struct subscription *subscription;
	struct rhlist_head *list, *place;
	unsigned long flags;

	/* The core frees a channel after a grace period too. */
	rcu_read_lock();
	list = rhltable_lookup(&devx->subscriptions, &topic, by_topic);
	rhl_for_each_entry_rcu(subscription, place, list, in_table) {
		spin_lock_irqsave(&subscription->events->channel.lock, flags);
		if (!subscription->is_muted)
			deliver(subscription, event);
		spin_unlock_irqrestore(&subscription->events->channel.lock, flags);
	}
	rcu_read_unlock();
}

void mlxr_devx_take_completion(struct mlx5_core_cq *cq, struct mlx5_eqe *event)
{
	struct mlxr_devx_object *object = container_of(cq, struct mlxr_devx_object, fw.core);

	dispatch(object->dev->devx, topic_of_event(event), event);
}

static int take_devx_event(struct notifier_block *notifier, unsigned long type, void *event)
{
	struct mlxr_devx *devx = container_of(notifier, struct mlxr_devx, notifier.nb);

	if (type >= EVENT_TYPES)
		return NOTIFY_DONE;
	if (is_of_device(devx->dev->mdev, type))
		dispatch(devx, (struct topic){ type }, event);
	else if (is_of_object(devx->dev->mdev, type))
		dispatch(devx, topic_of_event(event), event);
	return NOTIFY_DONE;
}

static void set_muted(struct subscription *subscription, bool is_muted)
{
	spin_lock_irq(&subscription->events->channel.lock);
	subscription->is_muted = is_muted;
	spin_unlock_irq(&subscription->events->channel.lock);
}

static void unsubscribe(struct mlxr_ucontext *ucontext, struct subscription *subscription)
{
	struct mlxr_channel *channel = &subscription->events->channel;

	lockdep_assert_held(&ucontext->devx_mutex);
	spin_lock_irq(&channel->lock);
	subscription->is_muted = true;
	list_del_init(&subscription->notice.link);
	spin_unlock_irq(&channel->lock);

	rhltable_remove(&mlxr_ucontext_device(ucontext)->devx->subscriptions,
			&subscription->in_table, by_topic);
	list_del(&subscription->in_channel);
	list_del(&subscription->in_subject);
	subscription->subject->count--;
	if (subscription->eventfd)
		eventfd_ctx_put(subscription->eventfd);
	kfree_rcu(subscription, rcu);
}

static void keep_first(struct mlxr_ucontext *ucontext, struct mlxr_subject *subject, u32 count)
{
	while (subject->count > count)
		unsubscribe(ucontext, list_last_entry(&subject->subscriptions, struct subscription,
						      in_subject));
}

void mlxr_subject_clear(struct mlxr_ucontext *ucontext, struct mlxr_subject *subject)
{
	mutex_lock(&ucontext->devx_mutex);
	keep_first(ucontext, subject, 0);
	mutex_unlock(&ucontext->devx_mutex);
}

void mlxr_subject_mute(struct mlxr_ucontext *ucontext, struct mlxr_subject *subject, bool is_muted)
{
	struct subscription *subscription;

	mutex_lock(&ucontext->devx_mutex);
	list_for_each_entry(subscription, &subject->subscriptions, in_subject)
		set_muted(subscription, is_muted);
	mutex_unlock(&ucontext->devx_mutex);
}

/* Adds a muted copy of @wanted. */
static int subscribe(struct uverbs_attr_bundle *attrs, const struct subscription *wanted)
{
	struct subscription *subscription = kmemdup(wanted, sizeof(*wanted), GFP_KERNEL_ACCOUNT);
	struct eventfd_ctx *eventfd;
	u32 fd;

	if (!subscription)
		return -ENOMEM;
	INIT_LIST_HEAD(&subscription->notice.link);
	list_add_tail(&subscription->in_channel, &wanted->events->subscriptions);
	list_add_tail(&subscription->in_subject, &wanted->subject->subscriptions);
	wanted->subject->count++;
	if (uverbs_attr_is_valid(attrs, ATTR(FD_NUM))) {
		if (uverbs_copy_from(&fd, attrs, ATTR(FD_NUM)))
			return -EFAULT;
		eventfd = eventfd_ctx_fdget(fd);
		if (IS_ERR(eventfd))
			return PTR_ERR(eventfd);
		subscription->eventfd = eventfd;
	}
	return rhltable_insert(&mlxr_ucontext_device(mlxr_caller(attrs))->devx->subscriptions,
			       &subscription->in_table, by_topic);
}

static int subscribe_to_types(struct uverbs_attr_bundle *attrs, struct subscription *wanted,
			      const struct mlxr_devx_object *object, struct mlxr_refusal *why)
{
	int count = uverbs_attr_ptr_get_array_size(attrs, ATTR(TYPE_NUM_LIST), sizeof(u16));
	const u16 *type = uverbs_attr_get_alloced_ptr(attrs, ATTR(TYPE_NUM_LIST));
	struct mlx5_core_dev *mdev = mlxr_ucontext_device(mlxr_caller(attrs))->mdev;
	int err;

	err = mlxr_check_limit(why, "the count of event types", count, MAX_TYPES_AT_ONCE);
	if (!err && wanted->subject->count + count > MAX_SUBSCRIPTIONS)
		return mlxr_refuse(why, -ENOSPC, "the count of subscriptions",
				   wanted->subject->count + count, "is above", MAX_SUBSCRIPTIONS);
	for (; !err && count--; type++) {
		if (*type >= EVENT_TYPES ||
		    !(object ? is_of_object(mdev, *type) : is_of_device(mdev, *type)))
			return mlxr_refuse_value(why, -EINVAL, "the card offers no event", *type);
		wanted->topic = object ? topic_of_object(*type, object) : (struct topic){ *type };
		err = subscribe(attrs, wanted);
	}
	return err;
}

static struct event_channel *to_event_channel(struct ib_uobject *handle)
{
	return container_of(handle, struct event_channel, channel.handle);
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_SUBSCRIBE_EVENT)(struct uverbs_attr_bundle *attrs)
{
	struct subscription wanted = { .is_muted = true, .notice.is_lent = true };
	struct mlxr_ucontext *ucontext = mlxr_caller(attrs);
	struct mlxr_devx_object *object = NULL;
	struct mlxr_refusal why = {};
	u32 before;
	int err;

	wanted.events = to_event_channel(uverbs_attr_get_uobject(attrs, ATTR(FD_HANDLE)));
	if (uverbs_attr_is_valid(attrs, ATTR(OBJ_HANDLE)))
		object = uverbs_attr_get_obj(attrs, ATTR(OBJ_HANDLE));
	wanted.subject = object ? &object->subject : &wanted.events->device;
	if (uverbs_attr_is_valid(attrs, ATTR(COOKIE)) &&
	    (uverbs_attr_is_valid(attrs, ATTR(FD_NUM)) ||
	     uverbs_copy_from(&wanted.notice.tag, attrs, ATTR(COOKIE))))
		return -EINVAL;

	mutex_lock(&ucontext->devx_mutex);
	before = wanted.subject->count;
	err = subscribe_to_types(attrs, &wanted, object, &why);
	if (err)
		keep_first(ucontext, wanted.subject, before);
	mutex_unlock(&ucontext->devx_mutex);
	mlxr_subject_mute(ucontext, wanted.subject, false);
	return mlxr_devx_explain(attrs, &why, err);
}

static int
UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_ASYNC_EVENT_FD_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct event_channel *events = to_event_channel(uverbs_attr_get_uobject(attrs,
										CHANNEL(HANDLE)));
	u32 flags;

	if (!mlxr_uid(mlxr_caller(attrs)))
		return -EOPNOTSUPP;
	if (uverbs_get_flags32(&flags, attrs, CHANNEL(FLAGS),
			       MLX5_IB_UAPI_DEVX_CR_EV_CH_FLAGS_OMIT_DATA))
		return -EINVAL;
	mlxr_channel_init(&events->channel, -EINVAL);
	events->omits_data = flags;
	INIT_LIST_HEAD(&events->subscriptions);
	INIT_LIST_HEAD(&events->device.subscriptions);
	return 0;
}

static void close_event_channel(struct ib_uobject *handle, enum rdma_remove_reason reason)
{
	struct mlxr_ucontext *ucontext = to_mlxr_ucontext(handle->context);
	struct event_channel *events = to_event_channel(handle);
	struct subscription *subscription, *next;

	mutex_lock(&ucontext->devx_mutex);
	list_for_each_entry_safe(subscription, next, &events->subscriptions, in_channel)
		unsubscribe(ucontext, subscription);
	mutex_unlock(&ucontext->devx_mutex);
	mlxr_channel_close(&events->channel);
}

int mlxr_devx_start(struct mlxr_dev *dev)
{
	struct mlxr_devx *devx = dev->devx;
	int err = rhltable_init(&devx->subscriptions, &by_topic);

	if (err)
		return err;
	devx->dev = dev;
	MLX5_NB_INIT(&devx->notifier, take_devx_event, NOTIFY_ANY);
	err = mlx5_eq_notifier_register(dev->mdev, &devx->notifier);
	if (err)
		rhltable_destroy(&devx->subscriptions);
	return err;
}

void mlxr_devx_stop(struct mlxr_dev *dev)
{
	mlx5_eq_notifier_unregister(dev->mdev, &dev->devx->notifier);
	rhltable_destroy(&dev->devx->subscriptions);
}

struct uverbs_obj_fd_type mlxr_event_channel_type = {
	.type = { &uverbs_fd_class, sizeof(struct event_channel) },
	.destroy_object = close_event_channel,
	.name = "[devx_async_event]",
	.flags = O_RDONLY,
};

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_ASYNC_EVENT_FD_ALLOC,
			    UVERBS_ATTR_FLAGS_IN(CHANNEL(FLAGS),
						 enum mlx5_ib_uapi_devx_create_event_channel_flags,
						 UA_MANDATORY),
			    UVERBS_ATTR_FD(CHANNEL(HANDLE), MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD,
					   UVERBS_ACCESS_NEW, UA_MANDATORY));
DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD, mlxr_event_channel_type.type,
			    &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_ASYNC_EVENT_FD_ALLOC));

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_SUBSCRIBE_EVENT,
			    UVERBS_ATTR_PTR_IN(ATTR(TYPE_NUM_LIST),
					       UVERBS_ATTR_MIN_SIZE(sizeof(u16)), UA_MANDATORY,
					       UA_ALLOC_AND_COPY),
			    UVERBS_ATTR_PTR_IN(ATTR(FD_NUM), UVERBS_ATTR_TYPE(u32), UA_OPTIONAL),
			    UVERBS_ATTR_PTR_IN(ATTR(COOKIE), UVERBS_ATTR_TYPE(u64), UA_OPTIONAL),
			    UVERBS_ATTR_IDR(ATTR(OBJ_HANDLE), MLX5_IB_OBJECT_DEVX_OBJ,
					    UVERBS_ACCESS_READ, UA_OPTIONAL),
			    UVERBS_ATTR_FD(ATTR(FD_HANDLE), MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD,
					   UVERBS_ACCESS_READ, UA_MANDATORY));
ADD_UVERBS_METHODS(event_methods, MLX5_IB_OBJECT_DEVX,
		   &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_SUBSCRIBE_EVENT));

const struct uapi_definition mlxr_devx_event_ioctls[] = {
	MLXR_DEVX_OBJECT_TREE(MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD),
	UAPI_DEF_CHAIN_OBJ_TREE(MLX5_IB_OBJECT_DEVX, &event_methods),
	{}
};
