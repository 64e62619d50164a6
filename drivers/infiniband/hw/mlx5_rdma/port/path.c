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
static u32 label_of(const struct ib_global_route *route)
{
	return route->flow_label & MLXR_AV_FLOW_LABEL;
}

int mlxr_path_check(const struct rdma_ah_attr *address, struct mlxr_refusal *why)
{
	if (address->type != RDMA_AH_ATTR_TYPE_ROCE || !(address->ah_flags & IB_AH_GRH) ||
	    !address->grh.sgid_attr)
		return mlxr_refuse_value(why, -EINVAL, "RoCE needs a GRH, unlike address type",
					 address->type);
	if (is_zero_ether_addr(address->roce.dmac))
		return mlxr_refuse_value(why, -EINVAL, "there is no destination MAC for GID index",
					 address->grh.sgid_index);
	if (address->static_rate != IB_RATE_PORT_CURRENT &&
	    ib_rate_to_mbps(address->static_rate) < 0)
		return mlxr_refuse_value(why, -EINVAL, "there is no static rate",
					 address->static_rate);
	return 0;
}

void mlxr_path_to_av(const struct mlxr_caps *caps, const struct rdma_ah_attr *address,
		     struct mlx5_av *av)
{
	const struct ib_global_route *route = &address->grh;

	*av = (struct mlx5_av){
		.stat_rate_sl = FIELD_PREP(MLXR_AV_RATE, static_rate_code(caps, address)) |
				FIELD_PREP(MLXR_AV_PRIORITY, address->sl & PRIORITY_MASK),
		.tclass = route->traffic_class,
		.hop_limit = route->hop_limit,
		.grh_gid_fl = cpu_to_be32(MLXR_AV_HAS_GRH | label_of(route) |
					  FIELD_PREP(MLXR_AV_GID_INDEX, route->sgid_index)),
	};
	memcpy(av->rmac, address->roce.dmac, ETH_ALEN);
	memcpy(av->rgid, route->dgid.raw, sizeof(av->rgid));
	if (!is_udp(address))
		return;
	av->tclass |= MLXR_AV_ECN_CAPABLE;
	av->udp_sport = cpu_to_be16(label_of(route) ?
				    rdma_flow_label_to_udp_sport(label_of(route)) :
				    caps->min_udp_port);
}

static void describe(struct rdma_ah_attr *address, const u8 *gid, const u8 *mac, u8 rate_code)
{
	*address = (struct rdma_ah_attr){
		.type = RDMA_AH_ATTR_TYPE_ROCE,
		.ah_flags = IB_AH_GRH,
		.port_num = MLXR_PORT,
		.static_rate = static_rates[rate_code],
	};
	memcpy(address->grh.dgid.raw, gid, sizeof(address->grh.dgid));
	memcpy(address->roce.dmac, mac, ETH_ALEN);
}

void mlxr_path_from_av(const struct mlx5_av *av, struct rdma_ah_attr *address)
{
	describe(address, av->rgid, av->rmac, FIELD_GET(MLXR_AV_RATE, av->stat_rate_sl));
	address->sl = FIELD_GET(MLXR_AV_PRIORITY, av->stat_rate_sl);
	address->grh.sgid_index = FIELD_GET(MLXR_AV_GID_INDEX, be32_to_cpu(av->grh_gid_fl));
	address->grh.flow_label = FIELD_GET(MLXR_AV_FLOW_LABEL, be32_to_cpu(av->grh_gid_fl));
	address->grh.traffic_class = av->tclass;
	address->grh.hop_limit = av->hop_limit;
}

void mlxr_path_to_ads(const struct mlxr_caps *caps, const struct rdma_ah_attr *address, u32 qpn,
		      u32 remote_qpn, void *ads)
{
	const struct ib_global_route *route = &address->grh;

	memcpy(MLX5_ADDR_OF(ads, ads, rgid_rip), route->dgid.raw, sizeof(route->dgid));
	memcpy(MLX5_ADDR_OF(ads, ads, rmac_47_32), address->roce.dmac, ETH_ALEN);
	MLX5_SET(ads, ads, stat_rate, static_rate_code(caps, address));
	MLX5_SET(ads, ads, eth_prio, address->sl & PRIORITY_MASK);
	MLX5_SET(ads, ads, src_addr_index, route->sgid_index);
	MLX5_SET(ads, ads, flow_label, label_of(route));
	MLX5_SET(ads, ads, tclass, route->traffic_class);
	MLX5_SET(ads, ads, hop_limit, route->hop_limit);
	if (!is_udp(address))
		return;
	MLX5_SET(ads, ads, dscp, route->traffic_class >> 2);
	/* The port spreads connections over the network's paths. */
	MLX5_SET(ads, ads, udp_sport, rdma_get_udp_sport(label_of(route), qpn, remote_qpn));
}

void mlxr_path_from_ads(const void *ads, struct rdma_ah_attr *address)
{
	describe(address, MLX5_ADDR_OF(ads, ads, rgid_rip), MLX5_ADDR_OF(ads, ads, rmac_47_32),
		 MLX5_GET(ads, ads, stat_rate));
	address->sl = MLX5_GET(ads, ads, eth_prio);
	address->grh.sgid_index = MLX5_GET(ads, ads, src_addr_index);
	address->grh.flow_label = MLX5_GET(ads, ads, flow_label);
	address->grh.traffic_class = MLX5_GET(ads, ads, tclass);
	address->grh.hop_limit = MLX5_GET(ads, ads, hop_limit);
}
