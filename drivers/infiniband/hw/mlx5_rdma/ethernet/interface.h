/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where frames leave (a TIS) and arrive (a TIR), within their ucontext's transport domain. */
#ifndef MLXR_ETHERNET_INTERFACE_H
#define MLXR_ETHERNET_INTERFACE_H

#include "user/ucontext.h"

#define MLXR_SELF_LOOPBACK_FLAGS \
	(MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC | MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC)
#define MLXR_HASH_FIELDS \
	(MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_DST_IPV4 | MLX5_RX_HASH_SRC_IPV6 | \
	 MLX5_RX_HASH_DST_IPV6 | MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_DST_PORT_TCP | \
	 MLX5_RX_HASH_SRC_PORT_UDP | MLX5_RX_HASH_DST_PORT_UDP)

struct mlxr_interface {
	struct mlxr_object object;
	/* NULL until it has a place in the transport domain. */
	struct mlxr_ucontext *ucontext;
	bool hears_itself;
};

/* For a transport domain or a TIR that a process has made itself. */
int mlxr_loopback_join(struct mlxr_ucontext *ucontext);
void mlxr_loopback_leave(struct mlxr_ucontext *ucontext);

int mlxr_tis_create(struct mlxr_ucontext *ucontext, struct mlxr_interface *tis, u8 tx_port);
/* @flags are MLX5_QP_FLAG_*. */
int mlxr_tir_create(struct mlxr_ucontext *ucontext, struct mlxr_interface *tir,
		    const struct mlxr_object *rq, u32 flags);
int mlxr_tir_create_hashing(struct mlxr_ucontext *ucontext, struct mlxr_interface *tir,
			    const struct ib_rwq_ind_table *table,
			    const struct mlx5_ib_create_qp_rss *request, struct mlxr_refusal *why);
/* Also undoes a creation that has failed. */
void mlxr_interface_destroy(struct mlxr_interface *interface);

#endif
