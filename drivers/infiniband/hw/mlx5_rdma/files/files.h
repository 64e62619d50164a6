/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A channel: a file from which a process reads DEVX events or replies. An open file holds the
 * module that serves it, so that is a module of its own, and the driver can still be unloaded.
 */
#ifndef MLXR_FILES_FILES_H
#define MLXR_FILES_FILES_H

#include <rdma/ib_verbs.h>

#define MLXR_FILES_MODULE "mlx5_rdma_files"

/**
 * struct mlxr_message - what one read returns
 * @link: in its channel. It is empty while the message is not queued.
 * @is_lent: it belongs to a subscription, and is only its @tag. The reader frees any other.
 * @length: of @data
 * @tag: the cookie of an event, or the wr_id of a query
 * @data: the event, or the reply
 */
struct mlxr_message {
	struct list_head link;
	bool is_lent;
	u32 length;
	u64 tag;
	void *data;
};

/**
 * struct mlxr_channel - lives as long as its file, which may outlive the device
 * @handle: comes first, since the core allocates the whole
 * @lock: all below. Interrupts take it.
 * @messages: oldest first
 * @bytes: the data of the messages that are queued or promised
 * @readers: wait for a message
 * @short_read_error: for a buffer that is too small
 * @has_overflowed: an event was lost, and no read has said so yet
 * @is_closed: the device or the ucontext is gone
 */
struct mlxr_channel {
	struct ib_uobject handle;
	spinlock_t lock; /* see above */
	struct list_head messages;
	u32 bytes;
	wait_queue_head_t readers;
	int short_read_error;
	bool has_overflowed;
	bool is_closed;
};

/* An older module may stay loaded under a newer driver, so a change above needs a new name. */
extern const struct file_operations mlxr_channel_fops_1;

#endif
