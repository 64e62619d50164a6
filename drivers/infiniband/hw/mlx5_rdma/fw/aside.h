/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Objects that firmware would not destroy, and the memory that the card may still reach. */
#ifndef MLXR_FW_ASIDE_H
#define MLXR_FW_ASIDE_H

#include "fw/fatal.h"

void mlxr_aside_start(struct mlxr_dev *dev);
/* Frees the memory if the card is dead, or if no object is left. */
void mlxr_aside_settle(struct mlxr_dev *dev);
/* Asks firmware once more. */
void mlxr_aside_stop(struct mlxr_dev *dev);

/*
 * Takes the result of a destroy command. When it returns false the object is set aside, and the
 * caller hands its memory to mlxr_keep().
 */
bool mlxr_destroyed(struct mlxr_dev *dev, u16 opcode, const char *kind, u32 number, int err);
/* These run the command too. */
bool mlxr_cmd_destroy(struct mlxr_dev *dev, u16 opcode, const char *kind, u32 number);
bool mlxr_cmd_destroy_key(struct mlxr_dev *dev, u32 key);

/* Whether a destroy command has certainly left the object as it was. */
static inline bool mlxr_is_refusal(struct mlxr_dev *dev, int err)
{
	return err && err != -ETIMEDOUT && !mlxr_card_is_dead(dev);
}

/* Destroys a queue, and gives up its memory. With @may_fail a refusal is returned instead. */
int mlxr_cmd_destroy_queue(struct mlxr_dev *dev, u16 opcode, const char *kind, u32 number,
			   struct mlxr_queue_memory *memory, bool may_fail);
/* Takes the error of a command that names memory. One that timed out may yet run. */
bool mlxr_never_ran(struct mlxr_dev *dev, int err);

/* Calls @release, with a copy of @data, once the card cannot reach what that describes. */
void mlxr_keep(struct mlxr_dev *dev, void (*release)(struct mlxr_dev *dev, void *data),
	       const void *data, size_t bytes);
/* Frees a queue's memory, now if @is_unused. */
void mlxr_memory_give_up(struct mlxr_dev *dev, struct mlxr_queue_memory *memory, bool is_unused);

#endif
