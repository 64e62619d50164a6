/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Firmware commands as a DEVX program writes them. A field is its first bit and its width. */
#ifndef USER_COMMAND_H
#define USER_COMMAND_H

#include <infiniband/mlx5dv.h>

#include "link.h"

#define OPCODE		0
#define UID		0x10
#define TUNNEL		0x20
#define NUMBER		0x48
#define CQ_UMEM		0x2c0

enum opcode {
	QUERY_HCA_CAP = 0x100,
	CREATE_MKEY = 0x200,
	CREATE_CQ = 0x400,
	QUERY_CQ = 0x402,
	CREATE_QP = 0x500,
	QP_TO_RESET = 0x50a,
	QUERY_QP = 0x50b,
	CREATE_SRQ = 0x700,
	ALLOC_PD = 0x800,
	ALLOC_TRANSPORT_DOMAIN = 0x816,
	CREATE_RMP = 0x90c,
	ALLOC_FLOW_COUNTER = 0x939,
	QUERY_FLOW_COUNTER = 0x93b,
};

struct command {
	u8 in[512], out[512];
	size_t in_length, out_length;
};

/* A context with DEVX, and what its queues are made from. No command below sets a umem bit. */
struct devx {
	struct end end;
	u32 pdn, cqn, eqn;
	struct mlx5dv_devx_uar *uar;
	u8 *pages;
	struct mlx5dv_devx_umem *umem;
};

#define UMEM_BYTES (4 * PAGE)

void set_field(u8 *message, u32 first_bit, u32 bits, u64 value);
u64 get_field(const u8 *message, u32 first_bit, u32 bits);

/* Skips the case on a card without user contexts. */
struct devx devx_new(void);
struct command command_new(enum opcode opcode, size_t length);
struct command command_on(enum opcode opcode, u32 number);
struct command cq_command(const struct devx *devx);
struct command qp_command(const struct devx *devx, u32 cqn);
struct command rmp_command(const struct devx *devx);
/* Of the whole umem, from address zero on. */
struct command key_command(const struct devx *devx);
struct mlx5dv_devx_obj *create(const struct devx *devx, struct command *command);
int query(struct mlx5dv_devx_obj *object, struct command *command);

#endif
