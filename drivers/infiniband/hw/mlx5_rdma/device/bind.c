// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which functions the module takes. Those that it declines go to mlx5_ib. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/auxiliary_bus.h>
#include <linux/module.h>

#include "device/claims.h"
#include "device/ibdev.h"
#include "devx/devx.h"
#include "fw/deferred.h"
#include "mem/fastreg.h"
#include "odp/odp.h"
#include "port/port.h"

static char *devices[64];
static int device_count;
module_param_array(devices, charp, &device_count, 0644);
MODULE_PARM_DESC(devices,
		 "PCI addresses to take, such as 0000:3b:00.0,0000:3b:00.1 (default: all)");

struct address {
	unsigned int domain, bus, slot, function;
};

/* Takes an address with or without its domain, as lspci prints them. */
static bool parse_pci_address(const char *text, struct address *at)
{
	char extra;

	if (sscanf(text, "%x:%x:%x.%x%c", &at->domain, &at->bus, &at->slot, &at->function,
		   &extra) != 4) {
		at->domain = 0;
		if (sscanf(text, "%x:%x.%x%c", &at->bus, &at->slot, &at->function, &extra) != 3)
			return false;
	}
	return at->bus <= 0xff && at->slot <= PCI_SLOT(0xff) && at->function <= PCI_FUNC(0xff);
}

static bool function_is_wanted(struct pci_dev *pdev)
{
	struct address at;
	bool wanted;
	int i;

	kernel_param_lock(THIS_MODULE);
	wanted = !device_count;
	for (i = 0; i < device_count && !wanted; i++)
		wanted = devices[i] && parse_pci_address(devices[i], &at) &&
			 at.domain == pci_domain_nr(pdev->bus) && at.bus == pdev->bus->number &&
			 PCI_DEVFN(at.slot, at.function) == pdev->devfn;
	kernel_param_unlock(THIS_MODULE);
	return wanted;
}

/* Any function of a bond names it. */
static bool card_is_wanted(struct mlx5_core_dev *mdev)
{
	struct pci_dev *functions[MLX5_MAX_PORTS];
	int count = mlxr_functions_get(mdev, functions);
	bool wanted = false;

	while (count--) {
		wanted |= function_is_wanted(functions[count]);
		pci_dev_put(functions[count]);
	}
	return wanted;
}

static bool would_take(struct mlx5_core_dev *mdev)
{
	return card_is_wanted(mdev) && !mlxr_unsupported(mdev);
}

static int mlxr_probe(struct auxiliary_device *adev, const struct auxiliary_device_id *id)
{
	struct mlx5_core_dev *mdev = container_of(adev, struct mlx5_adev, adev)->mdev;
	struct mlxr_dev *dev;
	const char *reason;

	if (!card_is_wanted(mdev))
		reason = "it is not in the devices parameter";
	else if (id->driver_data)
		reason = (const char *)id->driver_data;
	else
		reason = mlxr_unsupported(mdev);
	if (reason) {
		pr_notice("leaving %s to mlx5_ib: %s\n", dev_name(mdev->device), reason);
		return -ENODEV;
	}

	dev = mlxr_device_add(mdev);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	auxiliary_set_drvdata(adev, dev);
	mlxr_claim(mdev);
	pr_info("took %s as %s\n", dev_name(mdev->device), dev_name(&dev->ibdev.dev));
	return 0;
}

static void mlxr_remove(struct auxiliary_device *adev)
{
	mlxr_device_remove(auxiliary_get_drvdata(adev));
}

/* There is no MODULE_DEVICE_TABLE, so that installing the module changes nothing by itself. */
static const struct auxiliary_device_id ids[] = {
	{ .name = MLXR_AUXILIARY_NAME },
	/* These are listed only so that the log can say why they are declined. */
	{ MLXR_AUXILIARY_NAME "-rep", (kernel_ulong_t)"it is in switchdev mode" },
	{ MLX5_ADEV_NAME ".multiport", (kernel_ulong_t)"it is a port of another function" },
	{}
};

static struct auxiliary_driver driver = {
	.name = "rdma",
	.probe = mlxr_probe,
	.remove = mlxr_remove,
	.id_table = ids,
};

/* A device that has a driver is offered to no other, so probe() cannot say this. */
static int __init explain_owner(struct device *device, void *found)
{
	if (!str_has_prefix(dev_name(device), MLXR_AUXILIARY_NAME "."))
		return 0;
	*(bool *)found = true;

	device_lock(device);
	if (device->driver && device->driver != &driver.driver)
		pr_notice("%s stays with %s, which came first; to move it, write %s to that driver's unbind file and to %s's bind file\n",
			  dev_name(device->parent), device->driver->name, dev_name(device),
			  driver.driver.name);
	device_unlock(device);
	return 0;
}

static int __init mlxr_init(void)
{
	bool found = false;
	struct address at;
	int err, i;

	for (i = 0; i < device_count; i++) {
		if (!parse_pci_address(devices[i], &at)) {
			pr_err("devices: '%s' is not a PCI address such as 0000:3b:00.0\n",
			       devices[i]);
			return -EINVAL;
		}
	}
	mlxr_mr_slab = KMEM_CACHE(mlxr_mr, 0);
	if (!mlxr_mr_slab)
		return -ENOMEM;
	err = mlxr_netdevs_listen();
	if (err)
		goto destroy_slab;
	err = mlxr_orphans_init();
	if (err)
		goto leave_netdevs;
	err = MLXR_ODP_IS_BUILT ? mlxr_spaces_init() : 0;
	if (err)
		goto exit_orphans;
	mlxr_channels_find();
	err = auxiliary_driver_register(&driver);
	if (err)
		goto exit_spaces;
	err = mlxr_claims_init(&driver, would_take);
	if (err)
		goto unregister;

	bus_for_each_dev(driver.driver.bus, NULL, &found, explain_owner);
	if (!IS_ENABLED(CONFIG_MLX5_INFINIBAND))
		pr_notice("no device to take: the kernel lacks CONFIG_MLX5_INFINIBAND\n");
	else if (!found)
		pr_notice("no device to take yet: mlx5_core has no card with RDMA enabled\n");
	return 0;

unregister:
	auxiliary_driver_unregister(&driver);
	mlxr_claims_free();
exit_spaces:
	mlxr_channels_release();
	if (MLXR_ODP_IS_BUILT)
		mlxr_spaces_exit();
exit_orphans:
	mlxr_orphans_exit();
leave_netdevs:
	mlxr_netdevs_leave();
destroy_slab:
	kmem_cache_destroy(mlxr_mr_slab);
	return err;
}
module_init(mlxr_init);

static void __exit mlxr_exit(void)
{
	mlxr_claims_stop();
	auxiliary_driver_unregister(&driver);
	mlxr_claims_free();
	mlxr_channels_release();
	if (MLXR_ODP_IS_BUILT)
		mlxr_spaces_exit();
	mlxr_orphans_exit();
	mlxr_netdevs_leave();
	kmem_cache_destroy(mlxr_mr_slab);
}
module_exit(mlxr_exit);

MODULE_SOFTDEP("pre: " MLXR_FILES_MODULE);
MODULE_DESCRIPTION("RDMA driver for ConnectX cards, in place of mlx5_ib");
MODULE_LICENSE("Dual BSD/GPL");
