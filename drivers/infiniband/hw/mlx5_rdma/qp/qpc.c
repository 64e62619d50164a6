// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/device.h"
#include "port/path.h"
#include "qp/qpc.h"

/* An acknowledgment is requested every 256 packets, as other drivers of the card do. */
#define LOG_ACK_REQUEST_PERIOD 8

/* An attribute that is one number, and the field that holds it. */
struct field {
	const char *name;
	int mask;
	/* In bytes, and in bits. */
	struct {
		u16 offset;
		u16 size;
	} in_attr, in_qpc;
	bool is_log;
	bool is_pkey;
	u32 min;
	/* The field's width is the limit unless this is set. */
	bool has_max;
	u32 max;
};

#define IN_ATTR(...) \
	{ offsetof(struct ib_qp_attr, __VA_ARGS__), sizeof_field(struct ib_qp_attr, __VA_ARGS__) }
#define IN_QPC(...) { __mlx5_bit_off(qpc, __VA_ARGS__), __mlx5_bit_sz(qpc, __VA_ARGS__) }
#define FIELD(bit, member, in_qpc, ...) \
	{ #member, IB_QP_##bit, IN_ATTR(member), IN_QPC(in_qpc), __VA_ARGS__ }
#define RANGE(from, to) .min = (from), .has_max = true, .max = (to)

static const struct field fields[] = {
	FIELD(PKEY_INDEX, pkey_index, primary_address_path.pkey_index, .is_pkey = true),
	FIELD(PORT, port_num, primary_address_path.vhca_port_num, RANGE(MLXR_PORT, MLXR_PORT)),
	FIELD(ALT_PATH, alt_pkey_index, secondary_address_path.pkey_index, .is_pkey = true),
	FIELD(ALT_PATH, alt_port_num, secondary_address_path.vhca_port_num,
	      RANGE(MLXR_PORT, MLXR_PORT)),
	FIELD(ALT_PATH, alt_timeout, secondary_address_path.ack_timeout),
	FIELD(PATH_MTU, path_mtu, mtu, RANGE(IB_MTU_256, IB_MTU_4096)),
	FIELD(QKEY, qkey, q_key),
	FIELD(DEST_QPN, dest_qp_num, remote_qpn),
	FIELD(RQ_PSN, rq_psn, next_rcv_psn),
	FIELD(SQ_PSN, sq_psn, next_send_psn),
	FIELD(TIMEOUT, timeout, primary_address_path.ack_timeout),
	FIELD(RETRY_CNT, retry_cnt, retry_count),
	FIELD(RNR_RETRY, rnr_retry, rnr_retry),
	FIELD(MIN_RNR_TIMER, min_rnr_timer, min_rnr_nak),
	FIELD(MAX_QP_RD_ATOMIC, max_rd_atomic, log_sra_max, .is_log = true),
	FIELD(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, log_rra_max, .is_log = true),
	{}
};

static u32 qp_attr_get(const struct field *field, const struct ib_qp_attr *attr)
{
	const void *at = (const void *)attr + field->in_attr.offset;

	if (field->in_attr.size == sizeof(u32))
		return *(const u32 *)at;
	return field->in_attr.size == sizeof(u16) ? *(const u16 *)at : *(const u8 *)at;
}

static void qp_attr_set(const struct field *field, struct ib_qp_attr *attr, u32 value)
{
	void *at = (void *)attr + field->in_attr.offset;

	if (field->in_attr.size == sizeof(u32))
		*(u32 *)at = value;
	else if (field->in_attr.size == sizeof(u16))
		*(u16 *)at = value;
	else
		*(u8 *)at = value;
}

static u32 qpc_field_mask(const struct field *field)
{
	return GENMASK(field->in_qpc.size - 1, 0);
}

static u32 qpc_field_shift(const struct field *field)
{
	return 32 - field->in_qpc.offset % 32 - field->in_qpc.size;
}

static u32 qpc_field_limit(const struct field *field, const struct mlxr_caps *caps,
			   enum ib_qp_type type)
{
	if (field->mask == IB_QP_MAX_QP_RD_ATOMIC)
		return type == MLXR_QPT_DCI ? caps->max_dc_reads_out : caps->max_reads_out;
	if (field->mask == IB_QP_MAX_DEST_RD_ATOMIC)
		return caps->max_reads_in;
	if (field->is_pkey)
		return caps->last_pkey_index;
	return field->has_max ? field->max : qpc_field_mask(field);
}

u8 mlxr_qpc_service_type(enum ib_qp_type type)
{
	static const u8 service_types[] = {
		[IB_QPT_SMI] = MLX5_QP_ST_QP0,
		[IB_QPT_GSI] = MLX5_QP_ST_QP1,
		[IB_QPT_RC] = MLX5_QP_ST_RC,
		[IB_QPT_UC] = MLX5_QP_ST_UC,
		[IB_QPT_UD] = MLX5_QP_ST_UD,
		[IB_QPT_XRC_INI] = MLX5_QP_ST_XRC,
		[IB_QPT_XRC_TGT] = MLX5_QP_ST_XRC,
	};

	return type == MLXR_QPT_DCI ? MLX5_QP_ST_DCI : service_types[type];
}

int mlxr_qpc_check(const struct mlxr_caps *caps, enum ib_qp_type type,
		   const struct ib_qp_attr *attr, int mask, struct mlxr_refusal *why)
{
	const struct field *field;

	for (field = fields; field->name; field++)
		if (mask & field->mask &&
		    mlxr_check_range(why, field->name, qp_attr_get(field, attr), field->min,
				     qpc_field_limit(field, caps, type)))
			return -EINVAL;
	if (mask & IB_QP_AV && type == MLXR_QPT_DCI)
		return mlxr_path_check_source(caps, &attr->ah_attr, why);
	if (mask & IB_QP_AV && mlxr_path_check(caps, &attr->ah_attr, why))
		return -EINVAL;
	return mask & IB_QP_ALT_PATH ? mlxr_path_check(caps, &attr->alt_ah_attr, why) : 0;
}

static void encode_qp_rights(const struct mlxr_caps *caps, const struct mlxr_qp_state *qp,
			     void *qpc)
{
	/* The card has room for at least one READ, so a depth of zero has to close the right. */
	int access = qp->reads_in ? qp->access : qp->access & IB_ACCESS_REMOTE_WRITE;

	MLX5_SET(qpc, qpc, rwe, !!(access & IB_ACCESS_REMOTE_WRITE));
	MLX5_SET(qpc, qpc, rre, !!(access & IB_ACCESS_REMOTE_READ));
	/* The connection manager grants atomics along with reads, whatever the card can do. */
	if (access & IB_ACCESS_REMOTE_ATOMIC && caps->atomic_mode) {
		MLX5_SET(qpc, qpc, rae, 1);
		MLX5_SET(qpc, qpc, atomic_mode, caps->atomic_mode);
	}
}

void mlxr_qpc_encode(const struct mlxr_caps *caps, const struct mlxr_qp_state *qp, u32 qpn,
		     const struct ib_qp_attr *attr, int mask, void *qpc)
{
	void *path = MLX5_ADDR_OF(qpc, qpc, primary_address_path);
	const struct field *field;

	for (field = fields; field->name; field++) {
		u32 value;

		if (!(mask & field->mask))
			continue;
		value = qp_attr_get(field, attr);
		if (field->is_log)
			value = order_base_2(value);
		value <<= qpc_field_shift(field);
		((__be32 *)qpc)[field->in_qpc.offset / 32] |= cpu_to_be32(value);
	}
	MLX5_SET(ads, path, vhca_port_num, MLXR_PORT);
	MLX5_SET(qpc, qpc, log_ack_req_freq, LOG_ACK_REQUEST_PERIOD);

	if (mlxr_is_datagram(qp->type)) {
		/* A datagram is one packet, and a MAD has 256 bytes. */
		enum ib_mtu mtu = qp->type == IB_QPT_UD ? IB_MTU_4096 : IB_MTU_256;

		MLX5_SET(qpc, qpc, mtu, mtu);
		MLX5_SET(qpc, qpc, log_msg_max, ilog2(ib_mtu_enum_to_int(mtu)));
		return;
	}
	encode_qp_rights(caps, qp, qpc);
	if (mask & IB_QP_PATH_MTU)
		MLX5_SET(qpc, qpc, log_msg_max, caps->log_max_message);
	if (mask & IB_QP_AV)
		mlxr_path_to_ads(caps, &attr->ah_attr, qpn, qp->remote_qpn, path);
	/* Each of its WQEs names a port. */
	if (qp->type == MLXR_QPT_DCI)
		MLX5_SET(ads, path, udp_sport, 0);
	if (mask & IB_QP_ALT_PATH)
		mlxr_path_to_ads(caps, &attr->alt_ah_attr, qpn, qp->remote_qpn,
				 MLX5_ADDR_OF(qpc, qpc, secondary_address_path));
	if (mask & IB_QP_PATH_MIG_STATE)
		MLX5_SET(qpc, qpc, pm_state, attr->path_mig_state == IB_MIG_REARM ?
					     MLX5_QP_PM_REARM : MLX5_QP_PM_MIGRATED);
}

void mlxr_qpc_decode(const struct mlxr_caps *caps, enum ib_qp_type type, const void *qpc,
		     struct ib_qp_attr *attr)
{
	static const u8 states[] = {
		[MLX5_QPC_STATE_RST] = IB_QPS_RESET,
		[MLX5_QPC_STATE_INIT] = IB_QPS_INIT,
		[MLX5_QPC_STATE_RTR] = IB_QPS_RTR,
		[MLX5_QPC_STATE_RTS] = IB_QPS_RTS,
		[MLX5_QPC_STATE_SQER] = IB_QPS_SQE,
	};
	static const u8 migration_states[4] = {
		[MLX5_QP_PM_MIGRATED] = IB_MIG_MIGRATED,
		[MLX5_QP_PM_REARM] = IB_MIG_REARM,
		[MLX5_QP_PM_ARMED] = IB_MIG_ARMED,
	};
	u32 state = MLX5_GET(qpc, qpc, state);
	const struct field *field;

	for (field = fields; field->name; field++) {
		u32 word = be32_to_cpu(((const __be32 *)qpc)[field->in_qpc.offset / 32]);
		u32 value = word >> qpc_field_shift(field) & qpc_field_mask(field);

		qp_attr_set(field, attr, field->is_log ? BIT(value) : value);
	}
	/* The driver never drains or suspends a queue, so any other state is an error. */
	attr->qp_state = state < ARRAY_SIZE(states) ? states[state] : IB_QPS_ERR;
	attr->path_mig_state = migration_states[MLX5_GET(qpc, qpc, pm_state)];
	if (attr->alt_port_num)
		mlxr_path_from_ads(caps, MLX5_ADDR_OF(qpc, qpc, secondary_address_path),
				   &attr->alt_ah_attr);
	if (!mlxr_is_datagram(type))
		mlxr_path_from_ads(caps, MLX5_ADDR_OF(qpc, qpc, primary_address_path),
				   &attr->ah_attr);
}
