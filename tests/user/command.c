// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "command.h"

#define QUEUE_COMMAND_BYTES 272
/* The ring is in the first pages. */
#define RECORD_AT (UMEM_BYTES - PAGE)

void set_field(u8 *message, u32 first_bit, u32 bits, u64 value)
{
	for (u32 bit = first_bit + bits; bit-- > first_bit; value >>= 1)
		message[bit / 8] = (message[bit / 8] & ~(0x80 >> bit % 8)) |
				   (value & 1) << (7 - bit % 8);
}

u64 get_field(const u8 *message, u32 first_bit, u32 bits)
{
	u64 value = 0;

	for (u32 bit = first_bit; bit < first_bit + bits; bit++)
		value = value << 1 | (message[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

struct devx devx_new(void)
{
	struct devx devx = { end_new(false), .pages = pages_new(UMEM_BYTES) };
	struct mlx5dv_pd pd = {};
	struct mlx5dv_cq cq = {};
	struct mlx5dv_obj views = { .pd = { devx.end.pd, &pd }, .cq = { devx.end.cq, &cq } };

	devx.umem = mlx5dv_devx_umem_reg(devx.end.context, devx.pages, UMEM_BYTES,
					 IBV_ACCESS_LOCAL_WRITE);
	if (!devx.umem && (errno == EPROTONOSUPPORT || errno == EOPNOTSUPP))
		skip("the card has no user contexts");
	must_get(devx.umem);
	must(mlx5dv_init_obj(&views, MLX5DV_OBJ_PD | MLX5DV_OBJ_CQ));
	devx.pdn = pd.pdn;
	devx.cqn = cq.cqn;
	devx.uar = must_get(mlx5dv_devx_alloc_uar(devx.end.context, MLX5DV_UAR_ALLOC_TYPE_NC));
	must(mlx5dv_devx_query_eqn(devx.end.context, 0, &devx.eqn));
	return devx;
}

struct command command_new(enum opcode opcode, size_t length)
{
	struct command command = { .in_length = length, .out_length = 16 };

	set_field(command.in, OPCODE, 16, opcode);
	return command;
}

struct command command_on(enum opcode opcode, u32 number)
{
	struct command command = command_new(opcode, 16);

	set_field(command.in, NUMBER, 24, number);
	command.out_length = sizeof(command.out);
	return command;
}

struct command cq_command(const struct devx *devx)
{
	struct command command = command_new(CREATE_CQ, QUEUE_COMMAND_BYTES);
	u8 *cqc = command.in + 0x10;

	set_field(cqc, 0x20, 32, devx->umem->umem_id);
	set_field(cqc, 0x63, 5, 6);
	set_field(cqc, 0x68, 24, devx->uar->page_id);
	set_field(cqc, 0xa0, 32, devx->eqn);
	set_field(cqc, 0x1c0, 64, RECORD_AT);
	set_field(command.in, CQ_UMEM, 32, devx->umem->umem_id);
	return command;
}

/* An RC QP with 16 entries in each queue. */
struct command qp_command(const struct devx *devx, u32 cqn)
{
	struct command command = command_new(CREATE_QP, QUEUE_COMMAND_BYTES);
	u8 *qpc = command.in + 0x18;

	set_field(qpc, 0x13, 2, 3);
	set_field(qpc, 0x28, 24, devx->pdn);
	set_field(qpc, 0x49, 4, 4);
	set_field(qpc, 0x51, 4, 4);
	set_field(qpc, 0x68, 24, devx->uar->page_id);
	set_field(qpc, 0x3e8, 24, cqn);
	set_field(qpc, 0x4e8, 24, cqn);
	set_field(qpc, 0x500, 64, RECORD_AT + 64);
	set_field(qpc, 0x720, 32, devx->umem->umem_id);
	set_field(command.in, 0x800, 64, PAGE);
	set_field(command.in, 0x840, 32, devx->umem->umem_id);
	return command;
}

struct command rmp_command(const struct devx *devx)
{
	struct command command = command_new(CREATE_RMP, QUEUE_COMMAND_BYTES);
	u8 *rmpc = command.in + 0x20, *wq = rmpc + 0x30;

	set_field(rmpc, 8, 4, 1);
	set_field(wq, 0x48, 24, devx->pdn);
	set_field(wq, 0x80, 64, RECORD_AT + 128);
	set_field(wq, 0x10c, 4, 5);
	set_field(wq, 0x11b, 5, 4);
	set_field(wq, 0x140, 32, devx->umem->umem_id);
	set_field(wq, 0x160, 32, devx->umem->umem_id);
	set_field(wq, 0x180, 64, 2 * PAGE);
	return command;
}

struct command key_command(const struct devx *devx)
{
	struct command command = command_new(CREATE_MKEY, QUEUE_COMMAND_BYTES);
	u8 *mkc = command.in + 0x10;

	/* Remote and local writes and reads, through a list of pages. */
	set_field(mkc, 0x12, 4, 0xf);
	set_field(mkc, 0x16, 2, 1);
	set_field(mkc, 0x20, 24, 0xffffff);
	set_field(mkc, 0x68, 24, devx->pdn);
	set_field(mkc, 0xc0, 64, UMEM_BYTES);
	set_field(mkc, 0x1a0, 32, UMEM_BYTES / PAGE / 2);
	set_field(mkc, 0x1da, 6, 12);
	set_field(command.in, 0x320, 32, devx->umem->umem_id);
	return command;
}

struct mlx5dv_devx_obj *create(const struct devx *devx, struct command *command)
{
	return mlx5dv_devx_obj_create(devx->end.context, command->in, command->in_length,
				      command->out, command->out_length);
}

int query(struct mlx5dv_devx_obj *object, struct command *command)
{
	return mlx5dv_devx_obj_query(object, command->in, command->in_length, command->out,
				     command->out_length);
}
