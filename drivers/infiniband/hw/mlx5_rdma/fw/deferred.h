/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Deferred destroys: the objects that firmware has kept, with their memory and what they use. */
#ifndef MLXR_FW_DEFERRED_H
#define MLXR_FW_DEFERRED_H

#include "fw/device.h"

void mlxr_deferred_init(struct mlxr_dev *dev);
/* Takes over the memory. @err is that of the command. */
void mlxr_deferred_add(struct mlxr_dev *dev, const struct mlxr_object *object, int err);
/* Sends an object's destroy command, or gives -EBUSY while a deferred object uses it. */
int mlxr_deferred_send_destroy(struct mlxr_dev *dev, struct mlxr_object *object);
/* Asks firmware once more, at the unbind. */
void mlxr_deferred_retry(struct mlxr_dev *dev);
/* For a card that has died or been reset. */
void mlxr_deferred_free(struct mlxr_dev *dev);

/*
 * With DEVX a process can have firmware refuse any destroy. So its objects wait, unlogged, in a
 * list of its context. The close destroys that context, and gives the device only what is left.
 */
int mlxr_deferred_open(struct mlxr_dev *dev, struct mlxr_object *uctx, struct mlxr_refused *own);
void mlxr_deferred_retry_own(struct mlxr_dev *dev, u16 uid);
void mlxr_deferred_close(struct mlxr_dev *dev, struct mlxr_object *uctx, struct mlxr_refused *own);

/* For the module's life. */
int mlxr_orphans_init(void);
void mlxr_orphans_exit(void);
/* Keeps an unbound device that still has deferred objects, until its function is reset. */
void mlxr_orphan_adopt(struct mlxr_dev *dev);

#endif
