// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/driver.h>
#include <mlxr/ifc.h>

#include "devx/table.h"

#define OP(name)		MLX5_CMD_OP_##name
#define FIELD(type, ...) \
	{ __mlx5_bit_off(type, __VA_ARGS__), __mlx5_bit_sz(type, __VA_ARGS__) }
/* Most commands and replies have the number where a PD's do. */
#define USUAL			FIELD(dealloc_pd_in, pd)
#define GENERAL_TYPE		FIELD(general_obj_in_cmd_hdr, obj_type)
#define GENERAL_NUMBER		FIELD(general_obj_in_cmd_hdr, obj_id)
#define TABLE			FIELD(destroy_flow_table_in, table_id)
#define GROUP			FIELD(destroy_flow_group_in, group_id)
#define ENTRY			FIELD(delete_fte_in, flow_index)
#define HIERARCHY		FIELD(destroy_scheduling_element_in, scheduling_hierarchy)
#define ELEMENT			FIELD(destroy_scheduling_element_in, scheduling_element_id)
#define L2_INDEX		FIELD(delete_l2_table_entry_in, table_index)
#define VXLAN_PORT		FIELD(delete_vxlan_udp_dport_in, vxlan_udp_port)
#define WHOLE_WORD		FIELD(dealloc_flow_counter_in, flow_counter_id)
#define WQ_BITS(type, ...) \
	{ FIELD(type, __VA_ARGS__.wq_umem_valid), FIELD(type, __VA_ARGS__.dbr_umem_valid) }

#define SENDS(how, name, kind)	.opcode = OP(name), .method = MLXR_DEVX_##how, .create = kind
#define MAKES(name, undo, type) \
	SENDS(CREATE, name, MLX5_CMD_OP_##name), .destroy = OP(undo), \
	.destroy_bytes = MLX5_ST_SZ_BYTES(type##_in)
#define NUMBER_AT(...)		.number = __VA_ARGS__, .destroy_number = __VA_ARGS__
#define PLAIN(kind, type) \
	MAKES(CREATE_##kind, DESTROY_##kind, destroy_##type), NUMBER_AT(USUAL), \
	.object_type = MLX5_OBJ_TYPE_##kind
#define ALLOCATES(kind, type)	MAKES(ALLOC_##kind, DEALLOC_##kind, dealloc_##type)
#define MODIFIES(name, kind)	SENDS(MODIFY, name, OP(kind))
#define QUERIES(name, kind)	SENDS(QUERY, QUERY_##name, OP(kind))
#define ALONE(name)		SENDS(OTHER, name, 0)

/* CREATE_SRQ has no row, since no bit of it would keep physical memory closed. */
static const struct mlxr_devx_row rows[] = {
	{ ALLOCATES(PD, pd), NUMBER_AT(USUAL) },
	{ ALLOCATES(XRCD, xrcd), NUMBER_AT(USUAL) },
	{ ALLOCATES(TRANSPORT_DOMAIN, transport_domain), NUMBER_AT(USUAL) },
	{ ALLOCATES(Q_COUNTER, q_counter), NUMBER_AT(FIELD(dealloc_q_counter_in, counter_set_id)) },
	{ QUERIES(Q_COUNTER, ALLOC_Q_COUNTER), FIELD(query_q_counter_in, counter_set_id) },

	{ PLAIN(MKEY, mkey), .forced = { FIELD(create_mkey_in, mkey_umem_valid) } },
	{ QUERIES(MKEY, CREATE_MKEY), USUAL },
	{ MAKES(CREATE_PSV, DESTROY_PSV, destroy_psv), .object_type = MLX5_OBJ_TYPE_PSV,
	  .number = FIELD(create_psv_out, psv0_index), .destroy_number = USUAL,
	  .fixed = FIELD(create_psv_in, num_psv), .fixed_value = 1 },

	{ PLAIN(CQ, cq), .forced = { FIELD(create_cq_in, cq_umem_valid),
				     FIELD(create_cq_in, cq_context.dbr_umem_valid) } },
	{ MODIFIES(MODIFY_CQ, CREATE_CQ), USUAL, .forced = { FIELD(modify_cq_in, cq_umem_valid) } },
	{ QUERIES(CQ, CREATE_CQ), USUAL },

	{ PLAIN(QP, qp), .forced = { FIELD(create_qp_in, wq_umem_valid),
				     FIELD(create_qp_in, qpc.dbr_umem_valid) } },
	{ MODIFIES(RST2INIT_QP, CREATE_QP), USUAL },
	{ MODIFIES(INIT2INIT_QP, CREATE_QP), USUAL },
	{ MODIFIES(INIT2RTR_QP, CREATE_QP), USUAL },
	{ MODIFIES(RTR2RTS_QP, CREATE_QP), USUAL },
	{ MODIFIES(RTS2RTS_QP, CREATE_QP), USUAL },
	{ MODIFIES(SQERR2RTS_QP, CREATE_QP), USUAL },
	{ MODIFIES(2ERR_QP, CREATE_QP), USUAL },
	{ MODIFIES(2RST_QP, CREATE_QP), USUAL },
	{ QUERIES(QP, CREATE_QP), USUAL },
	{ PLAIN(DCT, dct) },
	{ MODIFIES(ARM_DCT_FOR_KEY_VIOLATION, CREATE_DCT), USUAL },
	{ QUERIES(DCT, CREATE_DCT), USUAL },

	{ PLAIN(RMP, rmp), .forced = WQ_BITS(create_rmp_in, ctx.wq) },
	{ MODIFIES(MODIFY_RMP, CREATE_RMP), USUAL },
	{ QUERIES(RMP, CREATE_RMP), USUAL },
	{ PLAIN(XRC_SRQ, xrc_srq),
	  .forced = { FIELD(create_xrc_srq_in, xrc_srq_umem_valid),
		      FIELD(create_xrc_srq_in, xrc_srq_context_entry.dbr_umem_valid) } },
	{ MODIFIES(ARM_XRC_SRQ, CREATE_XRC_SRQ), USUAL },
	{ QUERIES(XRC_SRQ, CREATE_XRC_SRQ), USUAL },
	{ PLAIN(XRQ, xrq), .forced = WQ_BITS(create_xrq_in, xrq_context.wq) },
	{ MODIFIES(MODIFY_XRQ, CREATE_XRQ), USUAL },
	{ MODIFIES(ARM_XRQ, CREATE_XRQ), USUAL },
	{ MODIFIES(SET_XRQ_DC_PARAMS_ENTRY, CREATE_XRQ), USUAL },
	{ MODIFIES(RELEASE_XRQ_ERROR, CREATE_XRQ), USUAL },
	{ QUERIES(XRQ, CREATE_XRQ), USUAL },
	{ QUERIES(XRQ_DC_PARAMS_ENTRY, CREATE_XRQ), USUAL },
	{ QUERIES(XRQ_ERROR_PARAMS, CREATE_XRQ), USUAL },

	{ PLAIN(SQ, sq), .forced = WQ_BITS(create_sq_in, ctx.wq) },
	{ MODIFIES(MODIFY_SQ, CREATE_SQ), USUAL },
	{ QUERIES(SQ, CREATE_SQ), USUAL },
	{ PLAIN(RQ, rq), .forced = WQ_BITS(create_rq_in, ctx.wq) },
	{ MODIFIES(MODIFY_RQ, CREATE_RQ), USUAL },
	{ MODIFIES(ARM_RQ, CREATE_RQ), USUAL },
	{ QUERIES(RQ, CREATE_RQ), USUAL },
	{ PLAIN(RQT, rqt) },
	{ MODIFIES(MODIFY_RQT, CREATE_RQT), USUAL },
	{ QUERIES(RQT, CREATE_RQT), USUAL },
	{ PLAIN(TIR, tir) },
	{ MODIFIES(MODIFY_TIR, CREATE_TIR), USUAL },
	{ QUERIES(TIR, CREATE_TIR), USUAL },
	{ PLAIN(TIS, tis) },
	{ MODIFIES(MODIFY_TIS, CREATE_TIS), USUAL },
	{ QUERIES(TIS, CREATE_TIS), USUAL },

	/* The destroys repeat the vport, the table's type, the switch, and the table. */
	{ MAKES(CREATE_FLOW_TABLE, DESTROY_FLOW_TABLE, destroy_flow_table),
	  .number = USUAL, .destroy_number = TABLE, .repeated = GENMASK(19, 8) },
	{ MODIFIES(MODIFY_FLOW_TABLE, CREATE_FLOW_TABLE), TABLE },
	{ QUERIES(FLOW_TABLE, CREATE_FLOW_TABLE), TABLE },
	{ MAKES(CREATE_FLOW_GROUP, DESTROY_FLOW_GROUP, destroy_flow_group), .scope = TABLE,
	  .number = USUAL, .destroy_number = GROUP, .repeated = GENMASK(23, 18) | GENMASK(16, 8) },
	{ QUERIES(FLOW_GROUP, CREATE_FLOW_GROUP), GROUP, TABLE },
	{ MAKES(SET_FLOW_TABLE_ENTRY, DELETE_FLOW_TABLE_ENTRY, delete_fte), NUMBER_AT(ENTRY),
	  .scope = TABLE, .fixed = FIELD(set_fte_in, op_mod), .is_entry = true,
	  .repeated = GENMASK(23, 8) },
	{ MODIFIES(SET_FLOW_TABLE_ENTRY, SET_FLOW_TABLE_ENTRY), ENTRY, TABLE,
	  .fixed = FIELD(set_fte_in, op_mod), .fixed_value = 1 },
	{ QUERIES(FLOW_TABLE_ENTRY, SET_FLOW_TABLE_ENTRY), ENTRY, TABLE },
	{ ALLOCATES(FLOW_COUNTER, flow_counter), NUMBER_AT(WHOLE_WORD),
	  .object_type = MLX5_OBJ_TYPE_FLOW_COUNTER },
	{ QUERIES(FLOW_COUNTER, ALLOC_FLOW_COUNTER),
	  FIELD(query_flow_counter_in, flow_counter_id) },
	{ ALLOCATES(PACKET_REFORMAT_CONTEXT, packet_reformat_context), NUMBER_AT(WHOLE_WORD) },
	{ QUERIES(PACKET_REFORMAT_CONTEXT, ALLOC_PACKET_REFORMAT_CONTEXT), WHOLE_WORD },
	{ ALLOCATES(MODIFY_HEADER_CONTEXT, modify_header_context), NUMBER_AT(WHOLE_WORD) },
	{ QUERIES(MODIFY_HEADER_CONTEXT, ALLOC_MODIFY_HEADER_CONTEXT), WHOLE_WORD },

	{ SENDS(CREATE, CREATE_GENERAL_OBJECT, OP(CREATE_GENERAL_OBJECT)),
	  .destroy = OP(DESTROY_GENERAL_OBJECT), .destroy_bytes = MLXR_DEVX_LEAST_BYTES,
	  NUMBER_AT(GENERAL_NUMBER), .scope = GENERAL_TYPE, .repeated = GENMASK(7, 6) },
	{ MODIFIES(MODIFY_GENERAL_OBJECT, CREATE_GENERAL_OBJECT), GENERAL_NUMBER, GENERAL_TYPE },
	{ QUERIES(GENERAL_OBJECT, CREATE_GENERAL_OBJECT), GENERAL_NUMBER, GENERAL_TYPE },
	{ MAKES(CREATE_SCHEDULING_ELEMENT, DESTROY_SCHEDULING_ELEMENT, destroy_scheduling_element),
	  .number = FIELD(create_scheduling_element_out, scheduling_element_id),
	  .destroy_number = ELEMENT, .scope = HIERARCHY, .repeated = BIT(8) },
	{ MODIFIES(MODIFY_SCHEDULING_ELEMENT, CREATE_SCHEDULING_ELEMENT), ELEMENT, HIERARCHY },
	{ QUERIES(SCHEDULING_ELEMENT, CREATE_SCHEDULING_ELEMENT), ELEMENT, HIERARCHY },

	{ MAKES(ATTACH_TO_MCG, DETACH_FROM_MCG, detach_from_mcg), NUMBER_AT(USUAL),
	  .is_entry = true, .repeated = GENMASK(31, 16) },
	{ MAKES(SET_L2_TABLE_ENTRY, DELETE_L2_TABLE_ENTRY, delete_l2_table_entry),
	  NUMBER_AT(L2_INDEX), .is_entry = true },
	{ MODIFIES(SET_L2_TABLE_ENTRY, SET_L2_TABLE_ENTRY), L2_INDEX },
	{ QUERIES(L2_TABLE_ENTRY, SET_L2_TABLE_ENTRY), L2_INDEX },
	{ MAKES(ADD_VXLAN_UDP_DPORT, DELETE_VXLAN_UDP_DPORT, delete_vxlan_udp_dport),
	  NUMBER_AT(VXLAN_PORT), .is_entry = true },
	{ MODIFIES(ADD_VXLAN_UDP_DPORT, ADD_VXLAN_UDP_DPORT), VXLAN_PORT },

	{ ALONE(NOP) },
	{ ALONE(QUERY_HCA_CAP) },
	{ ALONE(QUERY_ADAPTER) },
	{ ALONE(QUERY_ISSI) },
	{ ALONE(QUERY_LAG) },
	{ ALONE(QUERY_VPORT_STATE) },
	{ ALONE(QUERY_VPORT_COUNTER) },
	{ ALONE(QUERY_NIC_VPORT_CONTEXT) },
	{ ALONE(QUERY_HCA_VPORT_CONTEXT) },
	{ ALONE(QUERY_ESW_VPORT_CONTEXT) },
	{ ALONE(QUERY_ESW_FUNCTIONS) },
	{ ALONE(QUERY_ROCE_ADDRESS) },
	{ ALONE(QUERY_VNIC_ENV) },
	{ ALONE(GET_DROPPED_PACKET_LOG) },
	{ ALONE(QUERY_CONG_STATUS) },
	{ ALONE(QUERY_CONG_PARAMS) },
	{ ALONE(QUERY_CONG_STATISTICS) },
};

/* Firmware itself tracks what the opcodes of this range make. */
static const struct mlxr_devx_row untracked = { ALONE(GENERAL_START) };

static u32 read_field(const void *message, struct mlxr_devx_field field)
{
	const __be32 *word = (const __be32 *)message + field.first_bit / 32;

	if (!field.bits)
		return 0;
	return be32_to_cpup(word) << field.first_bit % 32 >> (32 - field.bits);
}

/* Sets the bits of @value, and clears none. */
static void add_to_field(void *message, struct mlxr_devx_field field, u32 value)
{
	__be32 *word = (__be32 *)message + field.first_bit / 32;

	if (field.bits)
		*word |= cpu_to_be32(value << (32 - field.first_bit % 32 - field.bits));
}

static u32 end_of(struct mlxr_devx_field field)
{
	return round_up(field.first_bit + field.bits, 32) / 8;
}

static bool number_is_in_reply(const struct mlxr_devx_row *row)
{
	return row->method == MLXR_DEVX_CREATE && !row->is_entry;
}

/* As far as the driver reads or writes. The rest of the length is for firmware to judge. */
static u32 least_input(const struct mlxr_devx_row *row)
{
	u32 least = max3(end_of(row->scope), end_of(row->forced[0]), end_of(row->forced[1]));

	if (row->opcode == OP(CREATE_MKEY))
		return MLX5_BYTE_OFF(create_mkey_in, memory_key_mkey_entry) + MLX5_ST_SZ_BYTES(mkc);
	if (!number_is_in_reply(row))
		least = max(least, end_of(row->number));
	return max3(least, (u32)fls(row->repeated), (u32)MLXR_DEVX_LEAST_BYTES);
}

static u32 least_output(const struct mlxr_devx_row *row)
{
	return max_t(u32, number_is_in_reply(row) ? end_of(row->number) : 0, MLXR_DEVX_LEAST_BYTES);
}

static const struct mlxr_devx_row *find_row(u16 opcode, enum mlxr_devx_method method)
{
	const struct mlxr_devx_row *row;

	if (method == MLXR_DEVX_OTHER && opcode >= OP(GENERAL_START) && opcode < OP(GENERAL_END))
		return &untracked;
	for (row = rows; row < rows + ARRAY_SIZE(rows); row++)
		if (row->opcode == opcode && row->method == method)
			return row;
	return NULL;
}

static int check_length(struct mlxr_refusal *why, const char *what, u32 length, u32 least)
{
	return length < least ? mlxr_refuse(why, -EINVAL, what, length, "is below", least) : 0;
}

bool mlxr_devx_key_is_indirect(const void *in)
{
	const void *mkc = MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry);
	u8 mode = MLX5_GET(mkc, mkc, access_mode_4_2) << 2 | MLX5_GET(mkc, mkc, access_mode_1_0);

	return mode == MLX5_MKC_ACCESS_MODE_KLMS || mode == MLX5_MKC_ACCESS_MODE_KSM;
}

static void confine(const struct mlxr_devx_row *row, void *in, u16 uid)
{
	MLX5_SET(general_obj_in_cmd_hdr, in, uid, uid);
	if (row->opcode == OP(CREATE_MKEY)) {
		/* Processing hints steer writes into the cache of a CPU of the process's choice. */
		MLX5_SET(mlxr_mkc, MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry),
			 pcie_tph, 0);
		if (mlxr_devx_key_is_indirect(in))
			return;
	}
	add_to_field(in, row->forced[0], 1);
	add_to_field(in, row->forced[1], 1);
}

int mlxr_devx_admit(struct mlxr_devx_command *command, enum mlxr_devx_method method, u16 uid,
		    struct mlxr_refusal *why)
{
	const struct mlxr_devx_row *row;
	void *in = command->in;
	u16 opcode, tunnel;

	if (check_length(why, "the input's length", command->in_length, MLXR_DEVX_LEAST_BYTES))
		return -EINVAL;
	opcode = MLX5_GET(general_obj_in_cmd_hdr, in, opcode);
	tunnel = MLX5_GET(general_obj_in_cmd_hdr, in, vhca_tunnel_id);
	if (tunnel)
		return mlxr_refuse_value(why, -EINVAL, "a command cannot go to function", tunnel);
	row = find_row(opcode, method);
	if (!row)
		return mlxr_refuse_value(why, -EINVAL, "this method cannot send opcode" AS_HEX,
					 opcode);
	if (check_length(why, "the input's length", command->in_length, least_input(row)) ||
	    check_length(why, "the output's length", command->out_length, least_output(row)))
		return -EINVAL;
	if (read_field(in, row->fixed) != row->fixed_value)
		return mlxr_refuse(why, -EINVAL, "op_mod or num_psv", read_field(in, row->fixed),
				   "is not", row->fixed_value);
	confine(row, in, uid);
	command->row = row;
	return 0;
}

struct mlxr_devx_name mlxr_devx_name_of(const struct mlxr_devx_command *command)
{
	const struct mlxr_devx_row *row = command->row;

	return (struct mlxr_devx_name){
		.create = row->create,
		.scope = read_field(command->in, row->scope),
		.number = read_field(number_is_in_reply(row) ? command->out : command->in,
				     row->number),
	};
}

void mlxr_devx_encode_destroy(const struct mlxr_devx_command *create, void *in)
{
	const struct mlxr_devx_row *row = create->row;
	u16 uid = MLX5_GET(general_obj_in_cmd_hdr, create->in, uid);
	unsigned long repeated = row->repeated;
	int i;

	for_each_set_bit(i, &repeated, BITS_PER_TYPE(row->repeated))
		((u8 *)in)[i] = ((const u8 *)create->in)[i];
	MLX5_SET(general_obj_in_cmd_hdr, in, opcode, row->destroy);
	MLX5_SET(general_obj_in_cmd_hdr, in, uid, uid);
	add_to_field(in, row->destroy_number, mlxr_devx_name_of(create).number);
}
