// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/netdevice.h>
#include <net/macsec.h>

#ifdef NEW
bool (*probe)(struct net_device *netdev) = macsec_netdev_is_offloaded;
#else
bool (*probe)(const struct net_device *netdev) = netif_is_macsec;
#endif
