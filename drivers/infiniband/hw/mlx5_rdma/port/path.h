/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An address, in the card's two forms: a datagram's vector, and a connected QP's path. */
#ifndef MLXR_PORT_PATH_H
#define MLXR_PORT_PATH_H

#include <mlxr/wqe.h>

#include "fw/caps.h"

/* The RDMA core has resolved the source GID, and on RoCE the destination MAC. */
int mlxr_path_check(const struct mlxr_caps *caps, const struct rdma_ah_attr *address,
		    struct mlxr_refusal *why);
/* The same for either end of DC, which has no destination. */
int mlxr_path_check_source(const struct mlxr_caps *caps, const struct rdma_ah_attr *address,
			   struct mlxr_refusal *why);
void mlxr_path_to_av(const struct mlxr_caps *caps, const struct rdma_ah_attr *address,
		     struct mlx5_av *av);
void mlxr_path_from_av(const struct mlxr_caps *caps, const struct mlx5_av *av,
		       struct rdma_ah_attr *address);
void mlxr_path_to_ads(const struct mlxr_caps *caps, const struct rdma_ah_attr *address, u32 qpn,
		      u32 remote_qpn, void *ads);
void mlxr_path_from_ads(const struct mlxr_caps *caps, const void *ads,
			struct rdma_ah_attr *address);

#endif
