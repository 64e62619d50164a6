// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/vport.h>

#include "ethernet/interface.h"
#include "fw/command.h"

#define HASH(name)	MLX5_RX_HASH_##name
#define HASH_IPV4	(HASH(SRC_IPV4) | HASH(DST_IPV4))
#define HASH_IPV6	(HASH(SRC_IPV6) | HASH(DST_IPV6))
#define HASH_TCP	(HASH(SRC_PORT_TCP) | HASH(DST_PORT_TCP))
#define HASH_UDP	(HASH(SRC_PORT_UDP) | HASH(DST_PORT_UDP))

/*
 * Looping frames back costs bandwidth, so the port does it only when somebody can hear them. Each
 * domain is a party, and so is each TIR that hears its own domain.
 */
static int add_party(struct mlxr_dev *dev)
{
	int err = dev->ethernet.parties == 1 ? mlx5_nic_vport_update_local_lb(dev->mdev, true) : 0;

	dev->ethernet.parties += !err;
	return err;
}

static void remove_party(struct mlxr_dev *dev)
{
	if (--dev->ethernet.parties == 1)
		mlx5_nic_vport_update_local_lb(dev->mdev, false);
}

static int get_domain(struct mlxr_dev *dev, struct mlxr_context *context)
{
	int err;

	if (!context->transport_domain_users) {
		err = add_party(dev);
		if (err)
			return err;
		err = mlxr_cmd_alloc(dev, MLX5_CMD_OP_ALLOC_TRANSPORT_DOMAIN,
				     &context->transport_domain);
		if (err) {
			remove_party(dev);
			return err;
		}
	}
	context->transport_domain_users++;
	return 0;
}

static void put_domain(struct mlxr_dev *dev, struct mlxr_context *context)
{
	if (--context->transport_domain_users)
		return;
	mlxr_cmd_destroy(dev, MLX5_CMD_OP_DEALLOC_TRANSPORT_DOMAIN, "transport domain",
			 context->transport_domain);
	remove_party(dev);
}

static int create_locked(struct mlxr_context *context, struct mlxr_interface *interface,
			 void *command, int length)
{
	struct mlxr_dev *dev = mlxr_context_device(context);
	int err = get_domain(dev, context);

	if (err)
		return err;
	err = interface->hears_itself ? add_party(dev) : 0;
	if (err)
		goto put_domain;

	if (interface->sends)
		MLX5_SET(create_tis_in, command, ctx.transport_domain, context->transport_domain);
	else
		MLX5_SET(create_tir_in, command, ctx.transport_domain, context->transport_domain);
	err = mlxr_cmd_create(dev,
			      interface->sends ? MLX5_CMD_OP_CREATE_TIS : MLX5_CMD_OP_CREATE_TIR,
			      command, length, &interface->number);
	if (!err) {
		interface->context = context;
		return 0;
	}

	if (interface->hears_itself)
		remove_party(dev);
put_domain:
	put_domain(dev, context);
	return err;
}

static int create(struct mlxr_context *context, struct mlxr_interface *interface, void *command,
		  int length)
{
	struct mlxr_dev *dev = mlxr_context_device(context);
	int err;

	mutex_lock(&dev->ethernet.mutex);
	err = create_locked(context, interface, command, length);
	mutex_unlock(&dev->ethernet.mutex);
	return err;
}

int mlxr_tis_create(struct mlxr_context *context, struct mlxr_interface *tis)
{
	u32 command[MLX5_ST_SZ_DW(create_tis_in)] = {};

	tis->sends = true;
	return create(context, tis, command, sizeof(command));
}

static int create_tir(struct mlxr_context *context, struct mlxr_interface *tir, void *command,
		      u32 flags)
{
	/* Despite their names, these bits let the domain's own frames in. */
	u32 hears = (flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC ?
		     MLX5_TIRC_SELF_LB_BLOCK_BLOCK_MULTICAST : 0) |
		    (flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC ?
		     MLX5_TIRC_SELF_LB_BLOCK_BLOCK_UNICAST : 0);

	MLX5_SET(create_tir_in, command, ctx.self_lb_block, hears);
	tir->hears_itself = hears;
	return create(context, tir, command, MLX5_ST_SZ_BYTES(create_tir_in));
}

int mlxr_tir_create(struct mlxr_context *context, struct mlxr_interface *tir, u32 rqn, u32 flags)
{
	u32 command[MLX5_ST_SZ_DW(create_tir_in)] = {};

	MLX5_SET(create_tir_in, command, ctx.inline_rqn, rqn);
	return create_tir(context, tir, command, flags);
}

static int check_hash(const struct ib_rwq_ind_table *table,
		      const struct mlx5_ib_create_qp_rss *request, struct mlxr_refusal *why)
{
	const u32 key_bytes = MLX5_FLD_SZ_BYTES(tirc, rx_hash_toeplitz_key);
	u64 fields = request->rx_hash_fields_mask;

	if (mlxr_user_check_features(why, fields, MLXR_HASH_FIELDS) ||
	    mlxr_user_check_features(why, true,
				     request->rx_hash_function == MLX5_RX_HASH_FUNC_TOEPLITZ))
		return -EOPNOTSUPP;
	if (request->rx_key_len != key_bytes)
		return mlxr_refuse(why, -EINVAL, "rx_key_len", request->rx_key_len, "is not",
				   key_bytes);
	if ((fields & HASH_IPV4 && fields & HASH_IPV6) || (fields & HASH_TCP && fields & HASH_UDP))
		return mlxr_refuse_value(why, -EINVAL, "protocols clash in hash fields", fields);
	if (!fields && table->log_ind_tbl_size)
		return mlxr_refuse_value(why, -EINVAL, "there is no hash field for table size",
					 BIT(table->log_ind_tbl_size));
	return 0;
}

static void encode_hash_fields(void *selector, u64 fields)
{
	static const u8 by_selector_bit[] = {
		[ilog2(MLX5_HASH_FIELD_SEL_SRC_IP)] = HASH(SRC_IPV4) | HASH(SRC_IPV6),
		[ilog2(MLX5_HASH_FIELD_SEL_DST_IP)] = HASH(DST_IPV4) | HASH(DST_IPV6),
		[ilog2(MLX5_HASH_FIELD_SEL_L4_SPORT)] = HASH(SRC_PORT_TCP) | HASH(SRC_PORT_UDP),
		[ilog2(MLX5_HASH_FIELD_SEL_L4_DPORT)] = HASH(DST_PORT_TCP) | HASH(DST_PORT_UDP),
	};
	u32 selected = 0;
	int bit;

	for (bit = 0; bit < ARRAY_SIZE(by_selector_bit); bit++)
		selected |= fields & by_selector_bit[bit] ? BIT(bit) : 0;
	MLX5_SET(rx_hash_field_select, selector, selected_fields, selected);
	MLX5_SET(rx_hash_field_select, selector, l3_prot_type,
		 fields & HASH_IPV6 ? MLX5_L3_PROT_TYPE_IPV6 : MLX5_L3_PROT_TYPE_IPV4);
	MLX5_SET(rx_hash_field_select, selector, l4_prot_type,
		 fields & HASH_UDP ? MLX5_L4_PROT_TYPE_UDP : MLX5_L4_PROT_TYPE_TCP);
}

int mlxr_tir_create_hashing(struct mlxr_context *context, struct mlxr_interface *tir,
			    const struct ib_rwq_ind_table *table,
			    const struct mlx5_ib_create_qp_rss *request, struct mlxr_refusal *why)
{
	u32 command[MLX5_ST_SZ_DW(create_tir_in)] = {};
	void *tirc = MLX5_ADDR_OF(create_tir_in, command, ctx);
	int err = check_hash(table, request, why);

	if (err)
		return err;
	encode_hash_fields(MLX5_ADDR_OF(tirc, tirc, rx_hash_field_selector_outer),
			   request->rx_hash_fields_mask);
	memcpy(MLX5_ADDR_OF(tirc, tirc, rx_hash_toeplitz_key), request->rx_hash_key,
	       request->rx_key_len);
	MLX5_SET(tirc, tirc, rx_hash_fn, MLX5_RX_HASH_FN_TOEPLITZ);
	MLX5_SET(tirc, tirc, indirect_table, table->ind_tbl_num);
	MLX5_SET(tirc, tirc, disp_type, MLX5_TIRC_DISP_TYPE_INDIRECT);
	return create_tir(context, tir, command, request->flags);
}

void mlxr_interface_destroy(struct mlxr_interface *interface)
{
	struct mlxr_dev *dev;

	if (!interface->context)
		return;
	dev = mlxr_context_device(interface->context);
	mutex_lock(&dev->ethernet.mutex);
	if (interface->sends)
		mlxr_cmd_destroy(dev, MLX5_CMD_OP_DESTROY_TIS, "TIS", interface->number);
	else
		mlxr_cmd_destroy(dev, MLX5_CMD_OP_DESTROY_TIR, "TIR", interface->number);
	if (interface->hears_itself)
		remove_party(dev);
	put_domain(dev, interface->context);
	interface->context = NULL;
	mutex_unlock(&dev->ethernet.mutex);
}
