// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* While it is loaded, this kernel behaves like one that the rig does not have. */
#include <linux/mlx5/driver.h>
#include <linux/module.h>
#include <net/macsec.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_counter.h>

static char *late_listing;
module_param(late_listing, charp, 0444);
MODULE_PARM_DESC(late_listing, "An RDMA device whose objects are listed just after their destroy");

static char *macsec;
module_param(macsec, charp, 0444);
MODULE_PARM_DESC(macsec, "A netdev that claims to offload MACsec");

static char *subfunction;
module_param(subfunction, charp, 0444);
MODULE_PARM_DESC(subfunction, "The PCI address of a card that claims to be a subfunction");

static unsigned int listed, failures;
module_param(listed, uint, 0444);
module_param(failures, uint, 0444);

static typeof_member(struct ib_device, ops) own;

static void count(int err)
{
	listed++;
	failures += !!err;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	struct sk_buff *message = alloc_skb(SZ_4K, GFP_KERNEL | __GFP_NOFAIL);
	int err = own.destroy_qp(qp, udata);
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	count(ib_query_qp(qp, &attr, 0, &init) ?: own.fill_res_qp_entry(message, qp));
	kfree_skb(message);
	return err;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	struct sk_buff *message = alloc_skb(SZ_4K, GFP_KERNEL | __GFP_NOFAIL);
	int err = own.destroy_cq(cq, udata);

	count(own.fill_res_cq_entry(message, cq));
	kfree_skb(message);
	return err;
}

static int dealloc_counter(struct rdma_counter *counter)
{
	int err = own.counter_dealloc(counter);

	count(own.counter_update_stats(counter));
	return err;
}

static int add_device(struct ib_device *device)
{
	if (!late_listing || strcmp(dev_name(&device->dev), late_listing))
		return -EOPNOTSUPP;
	own = device->ops;
	device->ops.destroy_qp = destroy_qp;
	device->ops.destroy_cq = destroy_cq;
	device->ops.counter_dealloc = dealloc_counter;
	return 0;
}

static void remove_device(struct ib_device *device, void *data)
{
	device->ops = own;
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

static int agree(struct macsec_context *context)
{
	return 0;
}

static const struct macsec_ops __maybe_unused macsec_operations = {
	.mdo_dev_open = agree,
	.mdo_dev_stop = agree,
	.mdo_add_secy = agree,
	.mdo_upd_secy = agree,
	.mdo_del_secy = agree,
};

static void claim_macsec(bool offloads)
{
	struct net_device *netdev = macsec ? dev_get_by_name(&init_net, macsec) : NULL;

	if (!netdev)
		return;
#if IS_ENABLED(CONFIG_MACSEC)
	netdev->macsec_ops = offloads ? &macsec_operations : NULL;
#endif
	netdev->features &= ~NETIF_F_HW_MACSEC;
	netdev->features |= offloads ? NETIF_F_HW_MACSEC : 0;
	dev_put(netdev);
}

static void claim_function_type(enum mlx5_coredev_type type)
{
	struct device *function;

	function = subfunction ? bus_find_device_by_name(&pci_bus_type, NULL, subfunction) : NULL;
	if (!function)
		return;
	((struct mlx5_core_dev *)dev_get_drvdata(function))->coredev_type = type;
	put_device(function);
}

static int __init mimic_init(void)
{
	int err = ib_register_client(&client);

	claim_macsec(!err);
	if (!err)
		claim_function_type(MLX5_COREDEV_SF);
	return err;
}
module_init(mimic_init);

static void __exit mimic_exit(void)
{
	claim_macsec(false);
	claim_function_type(MLX5_COREDEV_PF);
	ib_unregister_client(&client);
}
module_exit(mimic_exit);

MODULE_DESCRIPTION("Other kernels' behaviour, for tests");
MODULE_LICENSE("Dual BSD/GPL");
