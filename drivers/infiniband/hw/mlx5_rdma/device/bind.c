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

static char *devices[256];
static int device_count;
module_param_array(devices, charp, &device_count, 0644);
MODULE_PARM_DESC(devices,
		 "Up to 256 PCI addresses to take, such as 3b:00.0,3b:00.1; or none; or all (default)");

struct address {
	unsigned int domain, bus, slot, function;
};

/* Takes an address with or without its domain, as lspci prints them. */
static bool parse_pci_address(const char *text, struct address *at)
{
	char extra;

	if (sscanf(text, "%x:%x:%x.%x %c", &at->domain, &at->bus, &at->slot, &at->function,
		   &extra) != 4) {
		at->domain = 0;
		if (sscanf(text, "%x:%x.%x %c", &at->bus, &at->slot, &at->function, &extra) != 3)
			return false;
	}
	return at->bus <= 0xff && at->slot <= PCI_SLOT(0xff) && at->function <= PCI_FUNC(0xff);
}

static bool entry_names(const char *entry, struct pci_dev *pdev)
{
	struct address at;

	if (!parse_pci_address(entry, &at))
		return sysfs_streq(entry, "all");
	return at.domain == pci_domain_nr(pdev->bus) && at.bus == pdev->bus->number &&
	       PCI_DEVFN(at.slot, at.function) == pdev->devfn;
}

/* `mlx5-rdma` loads the module so, and names the cards once it is ready to move them. */
static bool wants_none(void)
{
	bool none;

	kernel_param_lock(THIS_MODULE);
	none = device_count == 1 && devices[0] && sysfs_streq(devices[0], "none");
	kernel_param_unlock(THIS_MODULE);
	return none;
}

static bool function_is_wanted(struct pci_dev *pdev)
{
	bool wanted;
	int i;

	kernel_param_lock(THIS_MODULE);
	wanted = !device_count;
	for (i = 0; i < device_count && !wanted; i++)
		wanted = devices[i] && entry_names(devices[i], pdev);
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

static struct mlx5_core_dev *function_of(struct device *device)
{
	return container_of(device, struct mlx5_adev, adev.dev)->mdev;
}

/**
 * struct precursors - the functions that mlx5_ib alone would name before one of ours
 * @own: that one's auxiliary device
 * @count: how many they are
 * @any_is_unnamed: one of them has no RDMA device yet
 */
struct precursors {
	struct auxiliary_device *own;
	int count;
	bool any_is_unnamed;
};

static int count_precursor(struct device *device, void *data)
{
	struct precursors *found = data;

	/* Bonds are numbered apart. */
	if (str_has_prefix(dev_name(device), MLXR_AUXILIARY_NAME) &&
	    to_auxiliary_dev(device)->id < found->own->id &&
	    mlx5_lag_is_active(function_of(device)) ==
	    mlx5_lag_is_active(function_of(&found->own->dev))) {
		found->count++;
		/* Both drivers set this after they have registered. */
		found->any_is_unnamed |= !dev_get_drvdata(device);
	}
	return 0;
}

/* At boot this driver runs first, and must leave mlx5_ib the numbers of the cards before. */
static int device_number(struct auxiliary_device *adev)
{
	struct precursors found = { .own = adev };

	bus_for_each_dev(adev->dev.bus, NULL, &found, count_precursor);
	return found.any_is_unnamed ? found.count : MLXR_LOWEST_FREE;
}

static int mlxr_probe(struct auxiliary_device *adev, const struct auxiliary_device_id *id)
{
	struct mlx5_core_dev *mdev = function_of(&adev->dev);
	struct mlxr_dev *dev;
	const char *reason;

	if (wants_none())
		return -ENODEV;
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

	dev = mlxr_device_add(mdev, device_number(adev));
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

/* The text of the file `declined`, and the reason on its last line. */
struct listing {
	char *page;
	int length;
	const char *reason;
};

static int list_if_declined(struct device *device, void *data)
{
	struct listing *listing = data;
	const char *reason;

	if (!str_has_prefix(dev_name(device), MLXR_AUXILIARY_NAME "."))
		return 0;
	/* The function cannot go while its device is locked and has a driver. */
	device_lock(device);
	reason = device->driver ? mlxr_unsupported(function_of(device)) : NULL;
	if (reason && reason != listing->reason) {
		listing->length += sysfs_emit_at(listing->page, listing->length, "%s%s:",
						 listing->reason ? "\n" : "", reason);
		listing->reason = reason;
	}
	if (reason)
		listing->length += sysfs_emit_at(listing->page, listing->length, " %s",
						 dev_name(device->parent));
	device_unlock(device);
	return 0;
}

/*
 * Which of mlx5_ib's functions would be declined, so that nobody unbinds one to find out.
 * Neighbours with one reason share a line, and so hundreds of virtual functions fit the page.
 */
static ssize_t declined_show(struct device_driver *ours, char *page)
{
	struct listing listing = { .page = page };

	bus_for_each_dev(ours->bus, NULL, &listing, list_if_declined);
	return listing.length + sysfs_emit_at(page, listing.length, "\n");
}
static DRIVER_ATTR_RO(declined);

static struct attribute *driver_attrs[] = { &driver_attr_declined.attr, NULL };
ATTRIBUTE_GROUPS(driver);

static struct auxiliary_driver driver = {
	.driver.groups = driver_groups,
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
	if (device->driver && device->driver != &driver.driver &&
	    card_is_wanted(function_of(device)))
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
		if (!parse_pci_address(devices[i], &at) && !sysfs_streq(devices[i], "all") &&
		    !sysfs_streq(devices[i], "none")) {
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
MODULE_VERSION(MLXR_VERSION);
MODULE_LICENSE("Dual BSD/GPL");
