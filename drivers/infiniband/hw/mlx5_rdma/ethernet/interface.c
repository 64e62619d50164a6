// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/vport.h>

#include "ethernet/flow.h"
#include "ethernet/interface.h"
#include "ethernet/rwq.h"
#include "fw/kinds.h"

#define HASH(name)	MLX5_RX_HASH_##name
#define HASH_IPV4	(HASH(SRC_IPV4) | HASH(DST_IPV4))
#define HASH_IPV6	(HASH(SRC_IPV6) | HASH(DST_IPV6))
#define HASH_TCP	(HASH(SRC_PORT_TCP) | HASH(DST_PORT_TCP))
#define HASH_UDP	(HASH(SRC_PORT_UDP) | HASH(DST_PORT_UDP))

/*
 * Looping frames back costs bandwidth, so the port does it only when somebody can hear them. Each
 * ucontext that sends or takes frames is a party, and so is each TIR that hears its own domain.
 */
static int add_loopback_party(struct mlxr_dev *dev)
{
	int err = 0;

	if (dev->ethernet->loopback_parties == 1)
		err = mlx5_nic_vport_update_local_lb(dev->mdev, true);
	dev->ethernet->loopback_parties += !err;
	return err;
}

static void remove_loopback_party(struct mlxr_dev *dev)
{
	if (--dev->ethernet->loopback_parties == 1)
		mlx5_nic_vport_update_local_lb(dev->mdev, false);
}

static int add_frame_user(struct mlxr_dev *dev, struct mlxr_ucontext *ucontext)
{
	int err = ucontext->frame_users ? 0 : add_loopback_party(dev);

	ucontext->frame_users += !err;
	return err;
}

static void remove_frame_user(struct mlxr_dev *dev, struct mlxr_ucontext *ucontext)
{
	if (!--ucontext->frame_users)
		remove_loopback_party(dev);
}

int mlxr_loopback_join(struct mlxr_ucontext *ucontext)
{
	struct mlxr_dev *dev = mlxr_ucontext_device(ucontext);
	int err;

	mutex_lock(&dev->ethernet->mutex);
	err = add_frame_user(dev, ucontext);
	mutex_unlock(&dev->ethernet->mutex);
	return err;
}

void mlxr_loopback_leave(struct mlxr_ucontext *ucontext)
{
	struct mlxr_dev *dev = mlxr_ucontext_device(ucontext);

	mutex_lock(&dev->ethernet->mutex);
	remove_frame_user(dev, ucontext);
	mutex_unlock(&dev->ethernet->mutex);
}

static int get_transport_domain(struct mlxr_dev *dev, struct mlxr_ucontext *ucontext)
{
	int err;

	if (!ucontext->transport_domain_users) {
		err = add_frame_user(dev, ucontext);
		if (err)
			return err;
		ucontext->transport_domain.uid = mlxr_uid(ucontext);
		err = mlxr_object_create(dev, &ucontext->transport_domain, MLXR_TRANSPORT_DOMAIN,
					 NULL);
		if (err) {
			remove_frame_user(dev, ucontext);
			return err;
		}
	}
	ucontext->transport_domain_users++;
	return 0;
}

static void put_transport_domain(struct mlxr_dev *dev, struct mlxr_ucontext *ucontext)
{
	if (--ucontext->transport_domain_users)
		return;
	mlxr_object_destroy(dev, &ucontext->transport_domain);
	remove_frame_user(dev, ucontext);
}

static int create_interface(struct mlxr_ucontext *ucontext, struct mlxr_interface *interface,
			    enum mlxr_kind kind, const void *shape)
{
	struct mlxr_dev *dev = mlxr_ucontext_device(ucontext);
	int err;

	mutex_lock(&dev->ethernet->mutex);
	err = get_transport_domain(dev, ucontext);
	if (!err && interface->hears_itself) {
		err = add_loopback_party(dev);
		if (err)
			put_transport_domain(dev, ucontext);
	}
	mutex_unlock(&dev->ethernet->mutex);
	if (err)
		return err;
	interface->ucontext = ucontext;
	interface->object.uid = mlxr_uid(ucontext);
	interface->object.uses.domain = ucontext->transport_domain.id;
	return mlxr_object_create(dev, &interface->object, kind, shape);
}

int mlxr_tis_create(struct mlxr_ucontext *ucontext, struct mlxr_interface *tis, u8 tx_port)
{
	return create_interface(ucontext, tis, MLXR_TIS, &(struct mlxr_tis_shape){ tx_port });
}

static int create_tir(struct mlxr_ucontext *ucontext, struct mlxr_interface *tir,
		      struct mlxr_tir_shape *shape, u32 flags)
{
	/* Despite their names, these bits let the domain's own frames in. */
	if (flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC)
		shape->self_lb_block |= MLX5_TIRC_SELF_LB_BLOCK_BLOCK_MULTICAST;
	if (flags & MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC)
		shape->self_lb_block |= MLX5_TIRC_SELF_LB_BLOCK_BLOCK_UNICAST;
	tir->hears_itself = shape->self_lb_block;
	return create_interface(ucontext, tir, MLXR_TIR, shape);
}

int mlxr_tir_create(struct mlxr_ucontext *ucontext, struct mlxr_interface *tir,
		    const struct mlxr_object *rq, u32 flags)
{
	tir->object.uses.queue = rq->id;
	return create_tir(ucontext, tir, &(struct mlxr_tir_shape){}, flags);
}

static int check_rss_hash(const struct ib_rwq_ind_table *table,
			  const struct mlx5_ib_create_qp_rss *request, struct mlxr_refusal *why)
{
	const u32 key_bytes = MLX5_FLD_SZ_BYTES(tirc, rx_hash_toeplitz_key);
	u64 fields = request->rx_hash_fields_mask;

	if (fields & ~MLXR_HASH_FIELDS || request->rx_hash_function != MLX5_RX_HASH_FUNC_TOEPLITZ)
		return -EOPNOTSUPP;
	if (request->rx_key_len != key_bytes)
		return mlxr_refuse(why, -EINVAL, "rx_key_len", request->rx_key_len, "is not",
				   key_bytes);
	if ((fields & HASH_IPV4 && fields & HASH_IPV6) || (fields & HASH_TCP && fields & HASH_UDP))
		return mlxr_refuse_value(why, -EINVAL, "protocols clash in hash fields" AS_HEX,
					 fields);
	if (!fields && table->log_ind_tbl_size)
		return mlxr_refuse_value(why, -EINVAL, "there is no hash field for table size",
					 BIT(table->log_ind_tbl_size));
	return 0;
}

static u32 selected_hash_fields(u64 fields)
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
	return selected;
}

int mlxr_tir_create_hashing(struct mlxr_ucontext *ucontext, struct mlxr_interface *tir,
			    const struct ib_rwq_ind_table *table,
			    const struct mlx5_ib_create_qp_rss *request, struct mlxr_refusal *why)
{
	u64 fields = request->rx_hash_fields_mask;
	struct mlxr_tir_shape shape = {
		.hash_key = request->rx_hash_key,
		.selected_fields = selected_hash_fields(fields),
		.l3_prot_type = fields & HASH_IPV6 ? MLX5_L3_PROT_TYPE_IPV6 :
						     MLX5_L3_PROT_TYPE_IPV4,
		.l4_prot_type = fields & HASH_UDP ? MLX5_L4_PROT_TYPE_UDP : MLX5_L4_PROT_TYPE_TCP,
	};
	int err = check_rss_hash(table, request, why);

	if (err)
		return err;
	tir->object.uses.queue = container_of(table, struct mlxr_rwq_table, ibtable)->object.id;
	return create_tir(ucontext, tir, &shape, request->flags);
}

void mlxr_interface_destroy(struct mlxr_interface *interface)
{
	struct mlxr_dev *dev;

	if (!interface->ucontext)
		return;
	dev = mlxr_ucontext_device(interface->ucontext);
	mlxr_object_destroy(dev, &interface->object);
	mutex_lock(&dev->ethernet->mutex);
	if (interface->hears_itself)
		remove_loopback_party(dev);
	put_transport_domain(dev, interface->ucontext);
	interface->ucontext = NULL;
	mutex_unlock(&dev->ethernet->mutex);
}
