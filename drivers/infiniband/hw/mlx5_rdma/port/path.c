// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/etherdevice.h>

#include "fw/device.h"
#include "port/path.h"

#define PRIORITY_MASK 7

/* By the card's code. Code 0 is the port's full rate. */
static const u8 static_rates[] = {
	IB_RATE_PORT_CURRENT, IB_RATE_56_GBPS, IB_RATE_25_GBPS, IB_RATE_100_GBPS,
	IB_RATE_200_GBPS, IB_RATE_50_GBPS, IB_RATE_400_GBPS, IB_RATE_2_5_GBPS,
	IB_RATE_10_GBPS, IB_RATE_30_GBPS, IB_RATE_5_GBPS, IB_RATE_20_GBPS,
	IB_RATE_40_GBPS, IB_RATE_60_GBPS, IB_RATE_80_GBPS, IB_RATE_120_GBPS,
};

/* The fastest rate that the card has and that is not above the wish, or else no limit. */
static u8 static_rate_code(const struct mlxr_caps *caps, const struct rdma_ah_attr *address)
{
	int limit = ib_rate_to_mbps(address->static_rate), best_mbps = 0;
	u8 code, best = 0;

	if (limit > ib_rate_to_mbps(IB_RATE_400_GBPS))
		return 0;
	for (code = 1; code < ARRAY_SIZE(static_rates); code++) {
		int mbps = ib_rate_to_mbps(static_rates[code]);

		if (caps->static_rates & BIT(code) && mbps <= limit && mbps > best_mbps) {
			best = code;
			best_mbps = mbps;
		}
	}
	return best;
}

static bool is_udp(const struct rdma_ah_attr *address)
{
	return address->grh.sgid_attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
}

/* UCX sets the bits above the label too, so they cannot be refused. */
static u32 flow_label_of(const struct ib_global_route *route)
{
	return route->flow_label & MLXR_AV_FLOW_LABEL;
}

static bool has_grh(const struct rdma_ah_attr *address)
{
	return address->ah_flags & IB_AH_GRH;
}

static int check_roce_address(const struct rdma_ah_attr *address, struct mlxr_refusal *why)
{
	if (address->type != RDMA_AH_ATTR_TYPE_ROCE || !has_grh(address) || !address->grh.sgid_attr)
		return mlxr_refuse_value(why, -EINVAL, "RoCE needs a GRH, unlike address type",
					 address->type);
	return 0;
}

int mlxr_path_check_source(const struct mlxr_caps *caps, const struct rdma_ah_attr *address,
			   struct mlxr_refusal *why)
{
	if (address->static_rate != IB_RATE_PORT_CURRENT &&
	    ib_rate_to_mbps(address->static_rate) < 0)
		return mlxr_refuse_value(why, -EINVAL, "there is no static rate",
					 address->static_rate);
	if (!mlxr_is_infiniband(caps))
		return check_roce_address(address, why);
	if (mlxr_check_range(why, "sl", address->sl, 0, MLXR_AV_SERVICE_LEVEL))
		return -EINVAL;
	return mlxr_check_range(why, "src_path_bits", address->ib.src_path_bits, 0, MLXR_PATH_BITS);
}

int mlxr_path_check(const struct mlxr_caps *caps, const struct rdma_ah_attr *address,
		    struct mlxr_refusal *why)
{
	if (mlxr_path_check_source(caps, address, why))
		return -EINVAL;
	if (!mlxr_is_infiniband(caps) && is_zero_ether_addr(address->roce.dmac))
		return mlxr_refuse_value(why, -EINVAL, "there is no destination MAC for GID index",
					 address->grh.sgid_index);
	return 0;
}

void mlxr_path_to_av(const struct mlxr_caps *caps, const struct rdma_ah_attr *address,
		     struct mlx5_av *av)
{
	const struct ib_global_route *route = &address->grh;

	*av = (struct mlx5_av){
		.stat_rate_sl = FIELD_PREP(MLXR_AV_RATE, static_rate_code(caps, address)),
	};
	if (has_grh(address)) {
		av->tclass = route->traffic_class;
		av->hop_limit = route->hop_limit;
		av->grh_gid_fl = cpu_to_be32(MLXR_AV_HAS_GRH | flow_label_of(route) |
					     FIELD_PREP(MLXR_AV_GID_INDEX, route->sgid_index));
		memcpy(av->rgid, route->dgid.raw, sizeof(av->rgid));
	}
	if (mlxr_is_infiniband(caps)) {
		av->stat_rate_sl |= address->sl;
		av->fl_mlid = address->ib.src_path_bits;
		av->rlid = cpu_to_be16(address->ib.dlid);
		return;
	}

	av->stat_rate_sl |= FIELD_PREP(MLXR_AV_PRIORITY, address->sl & PRIORITY_MASK);
	memcpy(av->rmac, address->roce.dmac, ETH_ALEN);
	if (!is_udp(address))
		return;
	av->tclass |= MLXR_AV_ECN_CAPABLE;
	av->udp_sport = cpu_to_be16(flow_label_of(route) ?
				    rdma_flow_label_to_udp_sport(flow_label_of(route)) :
				    caps->min_udp_port);
}

static struct rdma_ah_attr blank_address(const struct mlxr_caps *caps, u8 rate_code)
{
	return (struct rdma_ah_attr){
		.type = mlxr_is_infiniband(caps) ? RDMA_AH_ATTR_TYPE_IB : RDMA_AH_ATTR_TYPE_ROCE,
		.port_num = MLXR_PORT,
		.static_rate = static_rates[rate_code],
	};
}

void mlxr_path_from_av(const struct mlxr_caps *caps, const struct mlx5_av *av,
		       struct rdma_ah_attr *address)
{
	u32 grh = be32_to_cpu(av->grh_gid_fl);

	*address = blank_address(caps, FIELD_GET(MLXR_AV_RATE, av->stat_rate_sl));
	if (grh & MLXR_AV_HAS_GRH) {
		rdma_ah_set_grh(address, NULL, FIELD_GET(MLXR_AV_FLOW_LABEL, grh),
				FIELD_GET(MLXR_AV_GID_INDEX, grh), av->hop_limit, av->tclass);
		memcpy(address->grh.dgid.raw, av->rgid, sizeof(av->rgid));
	}
	if (mlxr_is_infiniband(caps)) {
		address->sl = FIELD_GET(MLXR_AV_SERVICE_LEVEL, av->stat_rate_sl);
		address->ib = (struct ib_ah_attr){ be16_to_cpu(av->rlid), av->fl_mlid };
	} else {
		address->sl = FIELD_GET(MLXR_AV_PRIORITY, av->stat_rate_sl);
		memcpy(address->roce.dmac, av->rmac, ETH_ALEN);
	}
}

void mlxr_path_to_ads(const struct mlxr_caps *caps, const struct rdma_ah_attr *address, u32 qpn,
		      u32 remote_qpn, void *ads)
{
	const struct ib_global_route *route = &address->grh;

	MLX5_SET(ads, ads, stat_rate, static_rate_code(caps, address));
	if (has_grh(address)) {
		memcpy(MLX5_ADDR_OF(ads, ads, rgid_rip), route->dgid.raw, sizeof(route->dgid));
		MLX5_SET(ads, ads, src_addr_index, route->sgid_index);
		MLX5_SET(ads, ads, flow_label, flow_label_of(route));
		MLX5_SET(ads, ads, tclass, route->traffic_class);
		MLX5_SET(ads, ads, hop_limit, route->hop_limit);
	}
	if (mlxr_is_infiniband(caps)) {
		MLX5_SET(ads, ads, grh, has_grh(address));
		MLX5_SET(ads, ads, sl, address->sl);
		MLX5_SET(ads, ads, mlid, address->ib.src_path_bits);
		MLX5_SET(ads, ads, rlid, address->ib.dlid);
		return;
	}

	memcpy(MLX5_ADDR_OF(ads, ads, rmac_47_32), address->roce.dmac, ETH_ALEN);
	MLX5_SET(ads, ads, eth_prio, address->sl & PRIORITY_MASK);
	if (!is_udp(address))
		return;
	MLX5_SET(ads, ads, dscp, route->traffic_class >> 2);
	/* The port spreads connections over the network's paths. */
	MLX5_SET(ads, ads, udp_sport, rdma_get_udp_sport(flow_label_of(route), qpn, remote_qpn));
}

void mlxr_path_from_ads(const struct mlxr_caps *caps, const void *ads, struct rdma_ah_attr *address)
{
	struct ib_global_route *route = &address->grh;

	*address = blank_address(caps, MLX5_GET(ads, ads, stat_rate));
	if (mlxr_is_infiniband(caps)) {
		address->sl = MLX5_GET(ads, ads, sl);
		address->ib.dlid = MLX5_GET(ads, ads, rlid);
		address->ib.src_path_bits = MLX5_GET(ads, ads, mlid);
		if (!MLX5_GET(ads, ads, grh))
			return;
	} else {
		address->sl = MLX5_GET(ads, ads, eth_prio);
		memcpy(address->roce.dmac, MLX5_ADDR_OF(ads, ads, rmac_47_32), ETH_ALEN);
	}
	address->ah_flags = IB_AH_GRH;
	memcpy(route->dgid.raw, MLX5_ADDR_OF(ads, ads, rgid_rip), sizeof(route->dgid));
	route->sgid_index = MLX5_GET(ads, ads, src_addr_index);
	route->flow_label = MLX5_GET(ads, ads, flow_label);
	route->traffic_class = MLX5_GET(ads, ads, tclass);
	route->hop_limit = MLX5_GET(ads, ads, hop_limit);
}
