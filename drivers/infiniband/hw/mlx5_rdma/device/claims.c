// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A reset, a reload and a bond's forming or ending each make a new auxiliary device, which goes to
 * the driver that registered first. The bus has no override. So where that is mlx5_ib, and the
 * function was ours, this takes the device back.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/wait_bit.h>

#include "device/claims.h"
#include "port/port.h"

/**
 * struct claim - a function that is ours
 * @in_claims: its place in the list
 * @address: the function's. A claim outlives the device, so it holds no pointer to it.
 * @holder: the address of the function whose device we took: this one, or its bond's first
 * @is_leaving: mlx5_core is deleting that device, so its unbind is nobody's choice
 * @fresh: a new device that has not been offered to us yet, or NULL
 * @is_taken: another driver has that device
 */
struct claim {
	struct list_head in_claims;
	u64 address, holder;
	bool is_leaving;
	struct device *fresh;
	bool is_taken;
};

static LIST_HEAD(claims);
static DEFINE_MUTEX(claims_mutex);
/* A late last put of a device would corrupt mlx5_core, so its deletion waits for its move. */
static struct device *moving;
static bool is_stopping;
static struct device_driver *ours;
static bool (*is_acceptable)(struct mlx5_core_dev *mdev);

static u64 address_of(struct pci_dev *function)
{
	return (u64)pci_domain_nr(function->bus) << 16 | pci_dev_id(function);
}

static struct claim *find_claim(u64 address)
{
	struct claim *claim;

	list_for_each_entry(claim, &claims, in_claims)
		if (claim->address == address)
			return claim;
	return NULL;
}

static void add_claim(u64 address, u64 holder)
{
	struct claim *claim = find_claim(address);

	if (!claim) {
		claim = kzalloc(sizeof(*claim), GFP_KERNEL | __GFP_NOFAIL);
		claim->address = address;
		list_add(&claim->in_claims, &claims);
	}
	claim->holder = holder;
	claim->is_leaving = false;
}

void mlxr_claim(struct mlx5_core_dev *mdev)
{
	struct pci_dev *functions[MLX5_MAX_PORTS];
	int count = mlxr_functions_get(mdev, functions);

	mutex_lock(&claims_mutex);
	while (count--) {
		add_claim(address_of(functions[count]), address_of(mdev->pdev));
		pci_dev_put(functions[count]);
	}
	mutex_unlock(&claims_mutex);
}

static void drop_claims(u64 address)
{
	struct claim *claim, *next;

	list_for_each_entry_safe(claim, next, &claims, in_claims) {
		if (claim->address == address || claim->holder == address) {
			list_del(&claim->in_claims);
			kfree(claim);
		}
	}
}

static void take_back(struct device *device)
{
	struct mlx5_adev *adev = container_of(device, struct mlx5_adev, adev.dev);

	if (!is_acceptable(adev->mdev))
		return;
	pr_notice("taking %s back from mlx5_ib, which came first; its users lose the device once more\n",
		  dev_name(device->parent));
	device_release_driver(device);
	if (device_driver_attach(ours, device) && device_attach(device) < 0)
		pr_warn("%s is left without a driver\n", dev_name(device->parent));
}

static struct device *next_to_move(void)
{
	struct device *device = NULL;
	struct claim *claim;

	mutex_lock(&claims_mutex);
	list_for_each_entry(claim, &claims, in_claims) {
		if (!device && claim->is_taken && !is_stopping) {
			device = claim->fresh;
			claim->is_taken = false;
		}
	}
	WRITE_ONCE(moving, device);
	mutex_unlock(&claims_mutex);
	/* Pairs with the wait in follow_bus_event(). */
	smp_mb();
	wake_up_var(&moving);
	return device;
}

static void move_devices(struct work_struct *work)
{
	struct device *device;

	while ((device = next_to_move()))
		take_back(device);
}

static DECLARE_WORK(move_work, move_devices);

static void follow_claimed_device(struct claim *claim, struct device *device, unsigned long action)
{
	bool is_ours = device->driver == ours;

	if (action == BUS_NOTIFY_BOUND_DRIVER && !is_ours) {
		if (!claim->fresh) {
			drop_claims(claim->address);
			return;
		}
		claim->is_taken = true;
		queue_work(system_long_wq, &move_work);
	} else if (action == BUS_NOTIFY_UNBIND_DRIVER && !claim->is_leaving && device != moving) {
		drop_claims(claim->address);
	} else if (action == BUS_NOTIFY_ADD_DEVICE || action == BUS_NOTIFY_DEL_DEVICE ||
		   (action == BUS_NOTIFY_BIND_DRIVER && is_ours)) {
		claim->fresh = action == BUS_NOTIFY_ADD_DEVICE ? device : NULL;
		claim->is_leaving = action == BUS_NOTIFY_DEL_DEVICE;
		claim->is_taken = false;
	}
}

static int follow_bus_event(struct notifier_block *notifier, unsigned long action, void *data)
{
	struct device *device = data;
	struct claim *claim;

	if (!str_has_prefix(dev_name(device), MLXR_AUXILIARY_NAME ".") ||
	    !dev_is_pci(device->parent))
		return NOTIFY_DONE;
	mutex_lock(&claims_mutex);
	if (action == BUS_NOTIFY_DEL_DEVICE) {
		while (moving == device) {
			mutex_unlock(&claims_mutex);
			wait_var_event(&moving, READ_ONCE(moving) != device);
			mutex_lock(&claims_mutex);
		}
	}
	claim = find_claim(address_of(to_pci_dev(device->parent)));
	if (claim)
		follow_claimed_device(claim, device, action);
	mutex_unlock(&claims_mutex);
	return NOTIFY_DONE;
}

static struct notifier_block bus_notifier = { .notifier_call = follow_bus_event };

int mlxr_claims_init(struct auxiliary_driver *driver, bool (*would_take)(struct mlx5_core_dev *))
{
	ours = &driver->driver;
	is_acceptable = would_take;
	return bus_register_notifier(ours->bus, &bus_notifier);
}

/* A move must end first: it sends notifications, which an unregistering would hold up. */
void mlxr_claims_stop(void)
{
	mutex_lock(&claims_mutex);
	is_stopping = true;
	mutex_unlock(&claims_mutex);
	flush_work(&move_work);
	bus_unregister_notifier(ours->bus, &bus_notifier);
	cancel_work_sync(&move_work);
}

void mlxr_claims_free(void)
{
	while (!list_empty(&claims))
		drop_claims(list_first_entry(&claims, struct claim, in_claims)->address);
}
