// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The driver's side of a channel. files/ has the reader's. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "devx/devx.h"

/* The driver loads without that module too, as it does by insmod. */
void mlxr_channels_find(void)
{
	const struct file_operations *fops = symbol_get(mlxr_channel_fops_1);

	mlxr_event_channel_type.fops = fops;
	mlxr_query_channel_type.fops = fops;
	mlxr_devx_is_available = fops;
	if (!fops)
		pr_notice("DEVX is off, since %s was not loaded first\n", MLXR_FILES_MODULE);
}

void mlxr_channels_release(void)
{
	if (mlxr_devx_is_available)
		symbol_put(mlxr_channel_fops_1);
}

void mlxr_channel_init(struct mlxr_channel *channel, int short_read_error)
{
	spin_lock_init(&channel->lock);
	INIT_LIST_HEAD(&channel->messages);
	init_waitqueue_head(&channel->readers);
	channel->short_read_error = short_read_error;
}

bool mlxr_channel_reserve(struct mlxr_channel *channel, u32 bytes)
{
	if (channel->bytes + bytes > MLXR_CHANNEL_BYTES)
		return false;
	channel->bytes += bytes;
	return true;
}

void mlxr_channel_append(struct mlxr_channel *channel, struct mlxr_message *message)
{
	list_add_tail(&message->link, &channel->messages);
	wake_up_interruptible(&channel->readers);
}

void mlxr_channel_close(struct mlxr_channel *channel)
{
	struct mlxr_message *message, *next;
	LIST_HEAD(unread);

	spin_lock_irq(&channel->lock);
	channel->is_closed = true;
	list_splice_init(&channel->messages, &unread);
	spin_unlock_irq(&channel->lock);
	wake_up_interruptible_all(&channel->readers);
	list_for_each_entry_safe(message, next, &unread, link)
		kvfree(message);
}
