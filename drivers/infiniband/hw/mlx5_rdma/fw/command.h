/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Commands on an object that exists, and queries for which mlx5_core exports no function. */
#ifndef MLXR_FW_COMMAND_H
#define MLXR_FW_COMMAND_H

#include "fw/device.h"

/* Writes a command's opcode, and the uid and the number of its object. */
void mlxr_cmd_address(void *in, u16 opcode, const struct mlxr_object *object);
/* Asks as the kernel, whoever owns the @object. Without one it concerns the function. */
int mlxr_cmd_query(struct mlxr_dev *dev, u16 opcode, const struct mlxr_object *object, void *out,
		   int out_length);
/* Runs a command without a reply, and waits out the host's lack of memory to send it with. */
int mlxr_cmd_insist(struct mlxr_dev *dev, void *in, int length);
/* Insists on stopping or destroying an object. On a dead card that is as good as done. */
int mlxr_cmd_quiesce(struct mlxr_dev *dev, u16 opcode, const struct mlxr_object *object);
/* The same with a command that says more. */
int mlxr_cmd_settle(struct mlxr_dev *dev, void *in, int length);
/* @data holds the fields that select what is read, and then the answer. */
int mlxr_cmd_read_port_register(struct mlx5_core_dev *mdev, u16 id, void *data, int length);

#endif
