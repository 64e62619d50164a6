/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The card's layouts. Commands come from the kernel's mlx5_ifc.h, which declares one byte for
 * each bit. Queue entries come from libmlx5's header, which the driver does not use.
 */
#ifndef MODEL_BASE_LAYOUT_H
#define MODEL_BASE_LAYOUT_H

#include <infiniband/mlx5dv.h>

#include "base/base.h"

#define DECLARE_FLEX_ARRAY(type, name) __DECLARE_FLEX_ARRAY(type, name)
#define BIT_ULL BIT
#include <mlx5_ifc.h>

/* The one input whose name does not end as the others' do. */
#define mlx5_ifc_general_object_in_bits mlx5_ifc_general_obj_in_cmd_hdr_bits

/* A run of bits, counted from the most significant bit of the first byte. */
struct field {
	u32 at;
	u32 bits;
};

#define IFC(type) struct mlx5_ifc_##type##_bits
#define BYTES(type) (sizeof(IFC(type)) / 8)
#define OFFSET(type, name) (offsetof(IFC(type), name) / 8)
#define FIELD(type, ...) { offsetof(IFC(type), __VA_ARGS__), sizeof(((IFC(type) *)0)->__VA_ARGS__) }
#define AT(type, base, name) ((base) + OFFSET(type, name))
#define GET(type, base, name) field_get(base, (struct field)FIELD(type, name))
#define SET(type, base, name, value) field_set(base, (struct field)FIELD(type, name), value)

/* Of create commands: fields that processes use, and that the kernel's header calls reserved. */
#define RING_UMEM_OFFSET { 0x280, 0x40 }
#define RING_UMEM { 0x2c0, 0x20 }
#define CQ_RECORD_UMEM { offsetof(IFC(create_cq_in), cq_context) + 0x20, 0x20 }
#define XRC_RECORD_UMEM { offsetof(IFC(create_xrc_srq_in), xrc_srq_context_entry) + 0x60, 0x20 }
#define QP_RECORD_UMEM { offsetof(IFC(create_qp_in), qpc) + 0x720, 0x20 }
#define KEY_UMEM { 0x320, 0x20 }
#define KEY_UMEM_OFFSET { 0x340, 0x40 }
/* UCX 1.18 puts the word one later than the kernel does. */
#define DCT_ECE_OF_UCX { offsetof(IFC(create_dct_in), dct_context_entry) + 0x200, 0x20 }
#define UNNAMED(base, name) field_get(base, (struct field)name)

u64 field_get(const u8 *base, struct field field);
void field_set(u8 *base, struct field field, u64 value);
void field_copy(u8 *to, const u8 *from, struct field field);
bool field_is_zero(const u8 *base, struct field field);

#endif
