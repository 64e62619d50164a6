// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/iopoll.h>
#include <mlxr/ifc.h>

#include "fw/deferred.h"
#include "fw/fatal.h"
#include "fw/kinds.h"
#include "fw/resource.h"

/* mlx5_core looks at the card every two or three seconds. */
#define NOTICE_US (10 * USEC_PER_SEC)

static void stop_dma(struct mlxr_dev *dev)
{
	mutex_lock(&dev->fatal.mutex);
	if (!dev->fatal.is_stopped) {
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

void mlxr_card_check(struct mlxr_dev *dev)
{
	if (unlikely(mlxr_core_has_given_up(dev)) && !mlxr_card_is_dead(dev))
		stop_dma(dev);
}

void mlxr_card_reset(struct mlxr_dev *dev, struct mlxr_id culprit)
{
	bool has_noticed;

	mlxr_card_check(dev);
	if (mlxr_card_is_dead(dev))
		return;
	dev_crit(dev->mdev->device,
		 "mlx5_rdma: %s %#x will not let go of its memory, so the function is reset\n",
		 mlxr_kinds[culprit.kind].name, culprit.number);
	dev->fatal.needs_reset = true;
	stop_dma(dev);
	/* Until the core has noticed, each command that it sends would sit out its time-out. */
	readx_poll_timeout(mlxr_core_has_given_up, dev, has_noticed, has_noticed,
			   20 * USEC_PER_MSEC, NOTICE_US);
}

/* mlx5_core takes a function that was reset under it for dead, and recovers it. */
static void reset_function(struct pci_dev *pdev)
{
	int err;

	pci_save_state(pdev);
	err = pcie_reset_flr(pdev, PCI_RESET_DO_RESET);
	pci_restore_state(pdev);
	if (err) {
		pci_crit(pdev, "mlx5_rdma: the reset failed (%pe), so all DMA stays off\n",
			 ERR_PTR(err));
		return;
	}
	pci_set_master(pdev);
	/* The recovery restores this. */
	pci_save_state(pdev);
}

static void announce_death(struct mlxr_dev *dev)
{
	/* At a shutdown mlx5_core closes a healthy card by force, and calls that an error. */
	if (system_state <= SYSTEM_RUNNING)
		dev_err(dev->mdev->device,
			"mlx5_rdma: the card is dead, so all its work is flushed\n");
	mlxr_resources_die(dev);
	mlxr_report(dev, IB_EVENT_DEVICE_FATAL);
	if (dev->fatal.needs_reset)
		reset_function(dev->mdev->pdev);
	mlxr_deferred_free(dev);
}

static void examine_card(struct work_struct *work)
{
	struct mlxr_dev *dev = container_of(work, struct mlxr_dev, fatal.work.work);

	mlxr_card_check(dev);
	if (!mlxr_card_is_dead(dev) && !pci_device_is_present(dev->mdev->pdev))
		stop_dma(dev);
	if (!mlxr_card_is_dead(dev)) {
		if (READ_ONCE(dev->fatal.is_watched))
			queue_delayed_work(system_long_wq, &dev->fatal.work, HZ);
	} else if (!dev->fatal.is_announced) {
		dev->fatal.is_announced = true;
		announce_death(dev);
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
	INIT_DELAYED_WORK(&dev->fatal.work, examine_card);
}

/* Firmware reports the interface as disabled once it has dropped the function's queues. */
static bool function_is_reset(struct mlx5_core_dev *mdev)
{
	u32 word = ioread32be(&mdev->iseg->cmdq_addr_l_sz);

	return FIELD_GET(MLXR_NIC_INTERFACE, word) == MLX5_INITIAL_SEG_NIC_INTERFACE_DISABLED;
}

/* `devlink dev reload` needs DMA to start the card again, but the queues' memory is freed. */
void mlxr_fatal_stop(struct mlxr_dev *dev)
{
	cancel_delayed_work_sync(&dev->fatal.work);
	if (!mlxr_card_is_dead(dev))
		return;
	if (function_is_reset(dev->mdev))
		pci_set_master(dev->mdev->pdev);
	else if (system_state <= SYSTEM_RUNNING)
		dev_warn(dev->mdev->device,
			 "mlx5_rdma: the card is not reset, so DMA stays off until mlx5_core recovers it\n");
}
