// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The port's changes. Those of a RoCE port come from its netdev, and the others from firmware. */
#include <rdma/ib_cache.h>

#include "device/ibdev.h"
#include "port/port.h"
#include "qp/qp.h"

static const struct {
	u8 firmware;
	u8 verbs;
} changes[] = {
	{ MLX5_PORT_CHANGE_SUBTYPE_DOWN, IB_EVENT_PORT_ERR },
	{ MLX5_PORT_CHANGE_SUBTYPE_INITIALIZED, IB_EVENT_PORT_ERR },
	{ MLX5_PORT_CHANGE_SUBTYPE_ACTIVE, IB_EVENT_PORT_ACTIVE },
	{ MLX5_PORT_CHANGE_SUBTYPE_LID, IB_EVENT_LID_CHANGE },
	{ MLX5_PORT_CHANGE_SUBTYPE_GUID, IB_EVENT_GID_CHANGE },
	{ MLX5_PORT_CHANGE_SUBTYPE_CLIENT_REREG, IB_EVENT_CLIENT_REREGISTER },
};

static int take_port_change(struct notifier_block *notifier, unsigned long type, void *data)
{
	struct mlxr_dev *dev = container_of(notifier, struct mlxr_port, notifier)->dev;
	const struct mlx5_eqe *eqe = data;
	int i;

	if (type != MLX5_EVENT_TYPE_PORT_CHANGE)
		return NOTIFY_DONE;
	if (eqe->sub_type == MLX5_PORT_CHANGE_SUBTYPE_PKEY)
		queue_work(system_long_wq, &dev->gsi->pkey_work);
	for (i = 0; i < ARRAY_SIZE(changes); i++)
		if (changes[i].firmware == eqe->sub_type)
			mlxr_report(dev, changes[i].verbs);
	return NOTIFY_OK;
}

int mlxr_events_start(struct mlxr_dev *dev)
{
	mlxr_gsi_init(dev);
	if (!mlxr_is_infiniband(&dev->caps))
		return mlxr_roce_start(dev);
	dev->port->notifier.notifier_call = take_port_change;
	return mlx5_notifier_register(dev->mdev, &dev->port->notifier);
}

void mlxr_events_stop(struct mlxr_dev *dev)
{
	if (!mlxr_is_infiniband(&dev->caps)) {
		mlxr_roce_stop(dev);
		return;
	}
	mlx5_notifier_unregister(dev->mdev, &dev->port->notifier);
	cancel_work_sync(&dev->gsi->pkey_work);
}

int mlxr_events_catch_up(struct mlxr_dev *dev)
{
	enum ib_port_state known;
	struct ib_port_attr now;

	if (!mlxr_is_infiniband(&dev->caps))
		mlxr_roce_catch_up(dev);
	else if (!ib_get_cached_port_state(&dev->ibdev, MLXR_PORT, &known) &&
		 !ib_query_port(&dev->ibdev, MLXR_PORT, &now) && now.state != known)
		mlxr_report(dev, now.state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE :
							       IB_EVENT_PORT_ERR);
	return 0;
}
