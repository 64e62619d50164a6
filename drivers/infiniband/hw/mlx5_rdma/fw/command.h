/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The firmware commands for which mlx5_core exports no function. */
#ifndef MLXR_FW_COMMAND_H
#define MLXR_FW_COMMAND_H

#include "fw/device.h"

/* Runs a create command whose reply is the new object's number. */
int mlxr_cmd_create(struct mlxr_dev *dev, u16 opcode, void *in, int length, u32 *number);
/* The same for an object that is only a number. */
int mlxr_cmd_alloc(struct mlxr_dev *dev, u16 opcode, u32 *number);
/* Runs a command that holds nothing but an object's number. */
int mlxr_cmd_on(struct mlxr_dev *dev, u16 opcode, u32 number, void *out, int out_length);

static inline int mlxr_cmd_simple(struct mlxr_dev *dev, u16 opcode, u32 number)
{
	u32 status[MLX5_ST_SZ_DW(nop_out)] = {};

	return mlxr_cmd_on(dev, opcode, number, status, sizeof(status));
}

/*
 * Takes the result of a destroy command. When it returns false the card may still reach the
 * object's memory, which the caller must then leave allocated.
 */
bool mlxr_destroyed(struct mlxr_dev *dev, const char *kind, u32 number, int err);
/* These run the command too. */
bool mlxr_cmd_destroy(struct mlxr_dev *dev, u16 opcode, const char *kind, u32 number);
bool mlxr_cmd_destroy_key(struct mlxr_dev *dev, u32 key);

/* Fills in the part that RMPs, RQs and SQs share. */
void mlxr_encode_work_queue(void *queue, u8 type, const struct mlxr_queue_memory *memory,
			    const struct mlxr_wq_size *size, u32 pdn);
int mlxr_cmd_query_guids(struct mlxr_dev *dev, __be64 *node, __be64 *system_image);

#endif
