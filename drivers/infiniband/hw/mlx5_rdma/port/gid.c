// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/if_vlan.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "compat/net.h"
#include "port/port.h"

/* The card encrypts RoCE only by steering rules, and this driver makes none. */
static int refuse_macsec(const struct ib_gid_attr *attr)
{
	struct mlxr_dev *dev = to_mlxr_dev(attr->device);
	struct net_device *netdev;
	int err = 0;

	rcu_read_lock();
	netdev = rcu_dereference(attr->ndev);
	if (netdev && is_vlan_dev(netdev))
		netdev = vlan_dev_real_dev(netdev);
	if (netdev && netif_is_macsec(netdev) &&
	    mlxr_macsec_is_offloaded(netdev, rcu_dereference(dev->port->netdev))) {
		ibdev_warn_ratelimited(&dev->ibdev,
				       "%s gets no GID %pI6c: its offloaded MACsec would not encrypt RoCE; mlx5_ib can\n",
				       netdev->name, attr->gid.raw);
		err = -EOPNOTSUPP;
	}
	rcu_read_unlock();
	return err;
}

int mlxr_add_gid(const struct ib_gid_attr *attr, void **context)
{
	bool udp = attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
	bool ipv6 = udp && !ipv6_addr_v4mapped((const struct in6_addr *)attr->gid.raw);
	u8 mac[ETH_ALEN] __aligned(2);
	int err = refuse_macsec(attr);
	u16 vlan;

	if (!err)
		err = rdma_read_gid_l2_fields(attr, &vlan, mac);
	if (err)
		return err;
	return mlx5_core_roce_gid_set(to_mlxr_dev(attr->device)->mdev, attr->index,
				      udp ? MLX5_ROCE_VERSION_2 : MLX5_ROCE_VERSION_1,
				      ipv6 ? MLX5_ROCE_L3_TYPE_IPV6 : MLX5_ROCE_L3_TYPE_IPV4,
				      attr->gid.raw, mac, vlan < VLAN_N_VID, vlan, MLXR_PORT);
}

int mlxr_del_gid(const struct ib_gid_attr *attr, void **context)
{
	bool udp = attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;

	return mlx5_core_roce_gid_set(to_mlxr_dev(attr->device)->mdev, attr->index,
				      udp ? MLX5_ROCE_VERSION_2 : MLX5_ROCE_VERSION_1,
				      udp ? MLX5_ROCE_L3_TYPE_IPV6 : MLX5_ROCE_L3_TYPE_IPV4, NULL,
				      NULL, false, 0, MLXR_PORT);
}
