// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/delay.h>

#include "fw/command.h"
#include "fw/fatal.h"

#define MEMORY_WAIT_MS	20
#define MEMORY_WAITS	50

static const struct {
	u16 opcode;
	const char *verb, *kind;
} creators[] = {
	{ MLX5_CMD_OP_ALLOC_PD, "alloc_pd", "PD" },
	{ MLX5_CMD_OP_ALLOC_XRCD, "alloc_xrcd", "XRC domain" },
	{ MLX5_CMD_OP_ALLOC_UAR, "alloc_uar", "UAR" },
	{ MLX5_CMD_OP_ALLOC_Q_COUNTER, "counter_bind_qp", "counter set" },
	{ MLX5_CMD_OP_ALLOC_TRANSPORT_DOMAIN, "create_qp", "transport domain" },
	{ MLX5_CMD_OP_CREATE_QP, "create_qp", "QP" },
	{ MLX5_CMD_OP_CREATE_SQ, "create_qp", "Ethernet send queue" },
	{ MLX5_CMD_OP_CREATE_RQ, "create_qp or create_wq", "Ethernet receive queue" },
	{ MLX5_CMD_OP_CREATE_TIS, "create_qp", "send interface" },
	{ MLX5_CMD_OP_CREATE_TIR, "create_qp", "receive interface" },
	{ MLX5_CMD_OP_CREATE_RQT, "create_rwq_ind_table", "table of queues" },
	{ MLX5_CMD_OP_CREATE_RMP, "create_srq", "SRQ" },
	{ MLX5_CMD_OP_CREATE_XRC_SRQ, "create_srq", "XRC SRQ" },
};

/* Commands on every kind of object keep the number where a PD's do. */
int mlxr_cmd_create(struct mlxr_dev *dev, u16 opcode, void *in, int length, u32 *number)
{
	u32 reply[MLX5_ST_SZ_DW(alloc_pd_out)] = {};
	int err, i;

	MLX5_SET(alloc_pd_in, in, opcode, opcode);
	err = mlx5_cmd_exec(dev->mdev, in, length, reply, sizeof(reply));
	*number = MLX5_GET(alloc_pd_out, reply, pd);
	for (i = 0; err && i < ARRAY_SIZE(creators); i++)
		if (creators[i].opcode == opcode)
			mlxr_firmware(dev, creators[i].verb, creators[i].kind, 0, err);
	return err;
}

int mlxr_cmd_alloc(struct mlxr_dev *dev, u16 opcode, u32 *number)
{
	u32 command[MLX5_ST_SZ_DW(alloc_pd_in)] = {};

	return mlxr_cmd_create(dev, opcode, command, sizeof(command), number);
}

static void name_object(u32 *command, u16 opcode, u32 number)
{
	MLX5_SET(dealloc_pd_in, command, pd, number);
	MLX5_SET(dealloc_pd_in, command, opcode, opcode);
}

int mlxr_cmd_on(struct mlxr_dev *dev, u16 opcode, u32 number, void *out, int out_length)
{
	u32 command[MLX5_ST_SZ_DW(dealloc_pd_in)] = {};

	name_object(command, opcode, number);
	return mlx5_cmd_exec(dev->mdev, command, sizeof(command), out, out_length);
}

int mlxr_cmd_insist(struct mlxr_dev *dev, void *in, int length)
{
	int waits;

	for (waits = 0;; waits++) {
		u32 reply[MLX5_ST_SZ_DW(nop_out)] = {};
		int err = mlx5_cmd_exec(dev->mdev, in, length, reply, sizeof(reply));

		/* Firmware's own lack of memory has the same errno, but comes with a status. */
		if (err != -ENOMEM || MLX5_GET(nop_out, reply, status) || waits == MEMORY_WAITS)
			return err;
		msleep(MEMORY_WAIT_MS);
	}
}

int mlxr_cmd_quiesce(struct mlxr_dev *dev, u16 opcode, u32 number)
{
	u32 command[MLX5_ST_SZ_DW(dealloc_pd_in)] = {};
	int err;

	if (mlxr_card_is_dead(dev))
		return 0;
	name_object(command, opcode, number);
	err = mlxr_cmd_insist(dev, command, sizeof(command));
	return mlxr_card_is_dead(dev) ? 0 : err;
}

void mlxr_encode_work_queue(void *queue, u8 type, const struct mlxr_queue_memory *memory,
			    const struct mlxr_wq_size *size, u32 pdn)
{
	MLX5_SET(wq, queue, log_wq_sz, ilog2(size->entries));
	MLX5_SET(wq, queue, log_wq_stride, size->log_stride);
	MLX5_SET(wq, queue, log_wq_pg_sz, mlxr_memory_log_page_size(memory));
	MLX5_SET64(wq, queue, dbr_addr, memory->record.dma);
	MLX5_SET(wq, queue, pd, pdn);
	MLX5_SET(wq, queue, wq_type, type);
}

int mlxr_cmd_read_port_register(struct mlxr_dev *dev, u16 id, void *data, int length)
{
	/* Every port register names its port in this place. */
	MLX5_SET(ptys_reg, data, local_port, MLXR_PORT);
	return mlx5_core_access_reg(dev->mdev, data, length, data, length, id, 0, 0);
}
