/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The firmware commands for which mlx5_core exports no function. */
#ifndef MLXR_FW_COMMAND_H
#define MLXR_FW_COMMAND_H

#include "fw/aside.h"

/* Runs a create command whose reply is the new object's number. */
int mlxr_cmd_create(struct mlxr_dev *dev, u16 opcode, void *in, int length, u32 *number);
/* The same for an object that is only a number. */
int mlxr_cmd_alloc(struct mlxr_dev *dev, u16 opcode, u32 *number);
/* Runs a command that holds nothing but an object's number. */
int mlxr_cmd_on(struct mlxr_dev *dev, u16 opcode, u32 number, void *out, int out_length);
/* Runs a command without a reply, and waits out the host's lack of memory to send it with. */
int mlxr_cmd_insist(struct mlxr_dev *dev, void *in, int length);
/* Insists on stopping or destroying an object. On a dead card that is as good as done. */
int mlxr_cmd_quiesce(struct mlxr_dev *dev, u16 opcode, u32 number);

/* Fills in the part that RMPs, RQs and SQs share. */
void mlxr_encode_work_queue(void *queue, u8 type, const struct mlxr_queue_memory *memory,
			    const struct mlxr_wq_size *size, u32 pdn);
/* @data holds the fields that select what is read, and then the answer. */
int mlxr_cmd_read_port_register(struct mlxr_dev *dev, u16 id, void *data, int length);

#endif
