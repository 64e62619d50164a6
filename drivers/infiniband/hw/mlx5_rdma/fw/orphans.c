// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Unbound devices whose deferred objects wait for the function's reset. mlx5_core announces none,
 * and a reload unbinds the driver first. So this watches the function go down and come up again.
 */
#include "fw/deferred.h"

/* A reload keeps the function down for a second or more. */
#define WATCH_PERIOD (HZ / 20)

static LIST_HEAD(orphans);
static DEFINE_MUTEX(orphans_mutex);
static void watch_orphans(struct work_struct *work);
static DECLARE_DELAYED_WORK(orphans_work, watch_orphans);

static void forget_orphan(struct mlxr_dev *dev, bool is_reset)
{
	if (is_reset) {
		mlxr_deferred_free(dev);
		dev_info(dev->mdev->device, "mlx5_rdma: a reset has freed what was set aside\n");
	} else {
		dev_err(dev->mdev->device,
			"mlx5_rdma: firmware still has objects, so their memory is never freed\n");
	}
	list_del(&dev->deferred.in_orphans);
	put_device(&dev->ibdev.dev);
}

static void watch_orphans(struct work_struct *work)
{
	struct mlxr_dev *dev, *next;

	mutex_lock(&orphans_mutex);
	list_for_each_entry_safe(dev, next, &orphans, deferred.in_orphans) {
		if (!test_bit(MLX5_INTERFACE_STATE_UP, &dev->mdev->intf_state))
			dev->deferred.was_down = true;
		else if (dev->deferred.was_down)
			forget_orphan(dev, true);
	}
	if (!list_empty(&orphans))
		queue_delayed_work(system_long_wq, &orphans_work, WATCH_PERIOD);
	mutex_unlock(&orphans_mutex);
}

void mlxr_orphan_adopt(struct mlxr_dev *dev)
{
	if (list_empty(&dev->deferred.of_device.objects))
		return;
	get_device(&dev->ibdev.dev);
	mutex_lock(&orphans_mutex);
	list_add(&dev->deferred.in_orphans, &orphans);
	/* By either flag mlx5_core is leaving the function, and its allocators go with it. */
	if (test_bit(MLX5_BREAK_FW_WAIT, &dev->mdev->intf_state) ||
	    dev->mdev->priv.flags & MLX5_PRIV_FLAGS_DISABLE_ALL_ADEV)
		forget_orphan(dev, false);
	else
		queue_delayed_work(system_long_wq, &orphans_work, 0);
	mutex_unlock(&orphans_mutex);
}

/* Those of one function, or without a @function all. */
static void forget_orphans(const struct device *function)
{
	struct mlxr_dev *dev, *next;

	mutex_lock(&orphans_mutex);
	list_for_each_entry_safe(dev, next, &orphans, deferred.in_orphans)
		if (!function || dev->mdev->device == function)
			forget_orphan(dev, false);
	mutex_unlock(&orphans_mutex);
}

static int notice_pci_unbind(struct notifier_block *notifier, unsigned long action, void *function)
{
	if (action == BUS_NOTIFY_UNBIND_DRIVER)
		forget_orphans(function);
	return NOTIFY_DONE;
}

static struct notifier_block pci_notifier = { .notifier_call = notice_pci_unbind };

int mlxr_orphans_init(void)
{
	return bus_register_notifier(&pci_bus_type, &pci_notifier);
}

void mlxr_orphans_exit(void)
{
	forget_orphans(NULL);
	cancel_delayed_work_sync(&orphans_work);
	bus_unregister_notifier(&pci_bus_type, &pci_notifier);
}
