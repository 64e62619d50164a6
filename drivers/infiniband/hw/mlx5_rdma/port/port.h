/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The RoCE port: its netdev, its state and its GID table. */
#ifndef MLXR_PORT_PORT_H
#define MLXR_PORT_PORT_H

#include "fw/device.h"

int mlxr_port_start(struct mlxr_dev *dev);
void mlxr_port_stop(struct mlxr_dev *dev);
/* Reports a change of state that came while the device was being registered. */
int mlxr_port_catch_up(struct mlxr_dev *dev);

int mlxr_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr);
int mlxr_get_port_immutable(struct ib_device *ibdev, u32 port, struct ib_port_immutable *fixed);
enum rdma_link_layer mlxr_get_link_layer(struct ib_device *ibdev, u32 port);
int mlxr_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey);

int mlxr_add_gid(const struct ib_gid_attr *attr, void **context);
int mlxr_del_gid(const struct ib_gid_attr *attr, void **context);

#endif
