/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which firmware commands a process may write itself. Everything here is pure. */
#ifndef MLXR_DEVX_TABLE_H
#define MLXR_DEVX_TABLE_H

#include "wq/refusal.h"

/* The header of a command, and of a reply. */
#define MLXR_DEVX_LEAST_BYTES 16
#define MLXR_DEVX_DESTROY_BYTES 64

enum mlxr_devx_method {
	MLXR_DEVX_CREATE,
	MLXR_DEVX_MODIFY,
	MLXR_DEVX_QUERY,
	/* It concerns no object. */
	MLXR_DEVX_OTHER,
	MLXR_DEVX_METHODS
};

/**
 * struct mlxr_devx_name - what tells one object from all others
 * @create: the opcode that makes its kind
 * @scope: a general object's type, a scheduling element's hierarchy, or the flow table
 * @number: within those
 */
struct mlxr_devx_name {
	u16 create;
	u32 scope;
	u32 number;
};

/* It lies within one 32-bit word. Without `bits` there is none, and it reads as zero. */
struct mlxr_devx_field {
	u16 first_bit;
	u8 bits;
};

/**
 * struct mlxr_devx_row - one command
 * @opcode: its own
 * @method: the ioctl that may send it
 * @create: the opcode that makes its object
 * @number: where the input has the object's number, or a create's reply unless @is_entry
 * @scope: where the input has its scope
 * @fixed: a field of the input that must hold @fixed_value
 * @fixed_value: see above
 * @forced: the bits that make firmware take each address as an offset into a umem
 * @is_entry: the process chooses the number, so it may come to have two handles of one object
 * @object_type: how events name the kind
 * @destroy: the opcode that undoes a create
 * @destroy_bytes: the length of that command
 * @destroy_number: where it has the number
 * @repeated: the bytes that it repeats from the create, as bits
 */
struct mlxr_devx_row {
	u16 opcode;
	u8 method;
	u16 create;
	struct mlxr_devx_field number, scope, fixed;
	u8 fixed_value;
	struct mlxr_devx_field forced[2];
	bool is_entry;
	u16 object_type;
	u16 destroy;
	u8 destroy_bytes;
	struct mlxr_devx_field destroy_number;
	u32 repeated;
};

struct mlxr_devx_command {
	void *in, *out;
	u32 in_length, out_length;
	const struct mlxr_devx_row *row;
};

/* Sets the row, and writes the uid and the forced bits. A refusal changes nothing. */
int mlxr_devx_admit(struct mlxr_devx_command *command, enum mlxr_devx_method method, u16 uid,
		    struct mlxr_refusal *why);
/* Of an admitted command's object. A create has its reply by now. */
struct mlxr_devx_name mlxr_devx_name_of(const struct mlxr_devx_command *command);
/* @in is zeroed, and has MLXR_DEVX_DESTROY_BYTES. */
void mlxr_devx_encode_destroy(const struct mlxr_devx_command *create, void *in);
/* Whether an admitted CREATE_MKEY makes a key that lists other keys. */
bool mlxr_devx_key_is_indirect(const void *in);

#endif
