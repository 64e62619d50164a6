// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>
#include <linux/poll.h>
#include <rdma/uverbs_types.h>

#include "files/files.h"

static bool is_readable(const struct mlxr_channel *channel)
{
	return channel->is_closed || channel->has_overflowed || !list_empty(&channel->messages);
}

/* A lent message may be freed once the lock is dropped, so the caller gets a copy of it. */
static struct mlxr_message *take_message(struct mlxr_channel *channel, size_t room,
					 struct mlxr_message *copy)
{
	struct mlxr_message *message;

	if (channel->is_closed)
		return ERR_PTR(-EIO);
	if (channel->has_overflowed) {
		channel->has_overflowed = false;
		return ERR_PTR(-EOVERFLOW);
	}
	message = list_first_entry_or_null(&channel->messages, struct mlxr_message, link);
	if (!message)
		return ERR_PTR(-EAGAIN);
	if (room < sizeof(message->tag) + message->length)
		return ERR_PTR(channel->short_read_error);
	list_del_init(&message->link);
	channel->bytes -= message->length;
	*copy = *message;
	return message->is_lent ? copy : message;
}

static ssize_t read_channel(struct file *file, char __user *buffer, size_t room, loff_t *position)
{
	struct mlxr_channel *channel = file->private_data;
	struct mlxr_message *message, copy;
	ssize_t length;

	for (;;) {
		spin_lock_irq(&channel->lock);
		message = take_message(channel, room, &copy);
		spin_unlock_irq(&channel->lock);
		if (message != ERR_PTR(-EAGAIN) || file->f_flags & O_NONBLOCK)
			break;
		if (wait_event_interruptible(channel->readers, is_readable(channel)))
			return -ERESTARTSYS;
	}
	if (IS_ERR(message))
		return PTR_ERR(message);

	length = sizeof(message->tag) + message->length;
	if (put_user(message->tag, (u64 __user *)buffer) ||
	    copy_to_user(buffer + sizeof(message->tag), message->data, message->length))
		length = -EFAULT;
	if (!message->is_lent)
		kvfree(message);
	return length;
}

static __poll_t poll_channel(struct file *file, poll_table *table)
{
	struct mlxr_channel *channel = file->private_data;
	__poll_t state = 0;

	poll_wait(file, &channel->readers, table);
	spin_lock_irq(&channel->lock);
	if (is_readable(channel))
		state = EPOLLIN | EPOLLRDNORM;
	if (channel->is_closed)
		state |= EPOLLRDHUP;
	spin_unlock_irq(&channel->lock);
	return state;
}

const struct file_operations mlxr_channel_fops_1 = {
	.owner = THIS_MODULE,
	.read = read_channel,
	.poll = poll_channel,
	.release = uverbs_uobject_fd_release,
};
EXPORT_SYMBOL_GPL(mlxr_channel_fops_1);

MODULE_DESCRIPTION("The files from which processes read mlx5_rdma's DEVX events");
MODULE_LICENSE("Dual BSD/GPL");
