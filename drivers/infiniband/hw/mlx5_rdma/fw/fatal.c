// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/aside.h"
#include "fw/fatal.h"
#include "fw/object.h"

static bool core_has_given_up(const struct mlxr_dev *dev)
{
	return READ_ONCE(dev->mdev->state) == MLX5_DEVICE_STATE_INTERNAL_ERROR ||
	       pci_channel_offline(dev->mdev->pdev);
}

/* A subfunction shares its parent's, which is not ours to turn off. */
static bool owns_bus_mastering(const struct mlxr_dev *dev)
{
	return dev->mdev->device == &dev->mdev->pdev->dev;
}

static void stop(struct mlxr_dev *dev)
{
	mutex_lock(&dev->fatal.mutex);
	if (!dev->fatal.is_stopped && owns_bus_mastering(dev)) {
		pci_clear_master(dev->mdev->pdev);
		/* The answer to a read comes after the writes that the card has already sent. */
		if (pci_device_is_present(dev->mdev->pdev))
			pci_wait_for_pending_transaction(dev->mdev->pdev);
	}
	/* Pairs with mlxr_card_is_dead(). */
	smp_store_release(&dev->fatal.is_stopped, true);
	mutex_unlock(&dev->fatal.mutex);
	mlxr_fatal_suspect(dev);
}

bool mlxr_card_is_dead(struct mlxr_dev *dev)
{
	/* Pairs with stop(). */
	if (smp_load_acquire(&dev->fatal.is_stopped))
		return true;
	if (likely(!core_has_given_up(dev)))
		return false;
	stop(dev);
	return true;
}

void mlxr_card_stop(struct mlxr_dev *dev, const char *kind, u32 number)
{
	if (mlxr_card_is_dead(dev))
		return;
	dev_crit(dev->mdev->device,
		 "mlx5_rdma: %s %#x will not let go of its memory, so all DMA is stopped until the card is reset\n",
		 kind, number);
	stop(dev);
}

static void announce(struct mlxr_dev *dev)
{
	/* At a shutdown mlx5_core closes a healthy card by force, and calls that an error. */
	if (system_state <= SYSTEM_RUNNING)
		dev_err(dev->mdev->device,
			"mlx5_rdma: the card is dead, so all its work is flushed\n");
	mlxr_objects_die(dev);
	mlxr_aside_settle(dev);
	mlxr_report(dev, IB_EVENT_DEVICE_FATAL);
}

static void look(struct work_struct *work)
{
	struct mlxr_dev *dev = container_of(work, struct mlxr_dev, fatal.work.work);

	if (!mlxr_card_is_dead(dev) && !pci_device_is_present(dev->mdev->pdev))
		stop(dev);
	if (!mlxr_card_is_dead(dev)) {
		if (READ_ONCE(dev->fatal.is_watched))
			queue_delayed_work(system_long_wq, &dev->fatal.work, HZ);
	} else if (!dev->fatal.is_announced) {
		dev->fatal.is_announced = true;
		announce(dev);
	}
}

void mlxr_fatal_suspect(struct mlxr_dev *dev)
{
	mod_delayed_work(system_long_wq, &dev->fatal.work, 0);
}

void mlxr_fatal_watch(struct mlxr_dev *dev)
{
	WRITE_ONCE(dev->fatal.is_watched, true);
	mlxr_fatal_suspect(dev);
	flush_delayed_work(&dev->fatal.work);
}

void mlxr_fatal_start(struct mlxr_dev *dev)
{
	mutex_init(&dev->fatal.mutex);
	INIT_DELAYED_WORK(&dev->fatal.work, look);
}

/* mlx5_core needs DMA to start the card again, and only it knows that firmware has been reset. */
void mlxr_fatal_stop(struct mlxr_dev *dev)
{
	cancel_delayed_work_sync(&dev->fatal.work);
	if (dev->fatal.is_stopped && core_has_given_up(dev) && owns_bus_mastering(dev))
		pci_set_master(dev->mdev->pdev);
}
