/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Differences in the network stack. */
#ifndef MLXR_COMPAT_NET_H
#define MLXR_COMPAT_NET_H

#include <linux/module.h>
#include <linux/netdevice.h>
#include <net/macsec.h>

#include "generated/has_macsec_offload_test.h"

/* Where the kernel cannot tell, any MACsec netdev over a port that could offload it counts. */
static inline bool mlxr_macsec_is_offloaded(struct net_device *macsec,
					    const struct net_device *port)
{
#if MLXR_PROBE_HAS_MACSEC_OFFLOAD_TEST
	/* A plain call would load the MACsec module on every host. */
	bool (*test)(struct net_device *netdev) = symbol_get(macsec_netdev_is_offloaded);

	if (test) {
		bool is_offloaded = test(macsec);

		symbol_put(macsec_netdev_is_offloaded);
		return is_offloaded;
	}
#endif
	return port && port->features & NETIF_F_HW_MACSEC;
}

#endif
