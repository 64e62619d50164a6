// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>
#include <rdma/lag.h>

#include "compat/mlx5.h"
#include "device/ibdev.h"
#include "devx/devx.h"
#include "ethernet/flow.h"
#include "ethernet/rwq.h"
#include "fw/deferred.h"
#include "fw/fatal.h"
#include "fw/placeholders.h"
#include "fw/vectors.h"
#include "mem/key_cache.h"
#include "mem/mr_cache.h"
#include "mem/umr_queue.h"
#include "odp/odp.h"
#include "port/port.h"
#include "qp/qp.h"
#include "verbs/verbs.h"

/* The device, with the state of each folder. */
struct mlxr_whole_dev {
	struct mlxr_dev dev;
	struct mlxr_placeholders placeholders;
	struct mlxr_datapath datapath;
	struct mlxr_mem mem;
	struct mlxr_odp odp;
	struct mlxr_port port;
	struct mlxr_ethernet ethernet;
	struct mlxr_gsi gsi;
	struct mlxr_devx devx;
	int wanted_number;
};

static const struct ib_device_ops operations = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX5,
	.uverbs_abi_ver = MLX5_IB_UVERBS_ABI_VERSION,
	.device_group = &mlxr_sysfs_group,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, mlxr_ucontext, ibucontext),
	.alloc_ucontext = mlxr_alloc_ucontext,
	.query_ucontext = mlxr_query_ucontext,
	.dealloc_ucontext = mlxr_dealloc_ucontext,
	.disassociate_ucontext = mlxr_disassociate_ucontext,
	.mmap = mlxr_mmap,
	.mmap_free = mlxr_mmap_free,

	.query_device = mlxr_query_device,
	.get_dev_fw_str = mlxr_get_firmware_version,

	INIT_RDMA_OBJ_SIZE(ib_pd, mlxr_pd, ibpd),
	.alloc_pd = mlxr_alloc_pd,
	.dealloc_pd = mlxr_dealloc_pd,

	INIT_RDMA_OBJ_SIZE(ib_xrcd, mlxr_xrcd, ibxrcd),
	.alloc_xrcd = mlxr_alloc_xrcd,
	.dealloc_xrcd = mlxr_dealloc_xrcd,

	INIT_RDMA_OBJ_SIZE(ib_ah, mlx5_ib_ah, ibah),
	.create_ah = mlxr_create_ah,
	.create_user_ah = mlxr_create_ah,
	.query_ah = mlxr_query_ah,
	.destroy_ah = mlxr_destroy_ah,

	.get_dma_mr = mlxr_get_dma_mr,
	.alloc_mr = mlxr_alloc_mr,
	.map_mr_sg = mlxr_map_mr_sg,
	.reg_user_mr = mlxr_reg_user_mr,
	.reg_user_mr_dmabuf = mlxr_reg_dmabuf_mr,
	.rereg_user_mr = mlxr_rereg_user_mr,
	.dereg_mr = mlxr_dereg_mr,
	.alloc_mr_integrity = mlxr_alloc_mr_integrity,
	.map_mr_sg_pi = mlxr_map_mr_sg_pi,
	.check_mr_status = mlxr_check_mr_status,

	INIT_RDMA_OBJ_SIZE(ib_mw, mlxr_mw, ibmw),
	.alloc_mw = mlxr_alloc_mw,
	.dealloc_mw = mlxr_dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_cq, mlxr_cq, ibcq),
	.create_cq = mlxr_create_cq,
	.modify_cq = mlxr_modify_cq,
	.MLXR_OP_RESIZE_CQ = mlxr_resize_cq,
	.poll_cq = mlxr_poll_cq,
	.req_notify_cq = mlxr_arm_cq,
	.destroy_cq = mlxr_destroy_cq,

	INIT_RDMA_OBJ_SIZE(ib_srq, mlxr_srq, ibsrq),
	.create_srq = mlxr_create_srq,
	.modify_srq = mlxr_modify_srq,
	.query_srq = mlxr_query_srq,
	.post_srq_recv = mlxr_post_srq_recv,
	.destroy_srq = mlxr_destroy_srq,

	INIT_RDMA_OBJ_SIZE(ib_qp, mlxr_qp, queues.ibqp),
	.create_qp = mlxr_create_qp,
	.modify_qp = mlxr_modify_qp,
	.query_qp = mlxr_query_qp,
	.post_send = mlxr_post_send,
	.post_recv = mlxr_post_recv,
	.attach_mcast = mlxr_attach_mcast,
	.detach_mcast = mlxr_detach_mcast,
	.destroy_qp = mlxr_destroy_qp,

	INIT_RDMA_OBJ_SIZE(ib_rwq_ind_table, mlxr_rwq_table, ibtable),
	.create_rwq_ind_table = mlxr_create_rwq_table,
	.destroy_rwq_ind_table = mlxr_destroy_rwq_table,
	.create_wq = mlxr_create_wq,
	.modify_wq = mlxr_modify_wq,
	.destroy_wq = mlxr_destroy_wq,
	.create_flow = mlxr_create_flow,
	.destroy_flow = mlxr_destroy_flow,
};

static const struct uapi_definition ioctls[] = {
	UAPI_DEF_CHAIN(mlxr_ucontext_ioctls),
	UAPI_DEF_CHAIN(mlxr_memic_ioctls),
	UAPI_DEF_CHAIN(mlxr_devx_object_ioctls),
	UAPI_DEF_CHAIN(mlxr_devx_command_ioctls),
	UAPI_DEF_CHAIN(mlxr_devx_umem_ioctls),
	UAPI_DEF_CHAIN(mlxr_devx_rate_ioctls),
	UAPI_DEF_CHAIN(mlxr_devx_event_ioctls),
	UAPI_DEF_CHAIN(mlxr_devx_query_ioctls),
	UAPI_DEF_CHAIN(mlxr_matcher_ioctls),
	{}
};

static int read_caps(struct mlxr_dev *dev)
{
	return mlxr_caps_read(dev->mdev, &dev->caps);
}

static int set_device_operations(struct mlxr_dev *dev)
{
	/* The first table to name an operation provides it. */
	if (mlxr_has_odp(dev))
		ib_set_device_ops(&dev->ibdev, &mlxr_odp_operations);
	if (mlxr_is_infiniband(&dev->caps) || dev->caps.qp1_aliases)
		ib_set_device_ops(&dev->ibdev, &mlxr_gsi_operations);
	ib_set_device_ops(&dev->ibdev, &operations);
	ib_set_device_ops(&dev->ibdev, &mlxr_memic_operations);
	ib_set_device_ops(&dev->ibdev, &mlxr_detail_operations);
	ib_set_device_ops(&dev->ibdev, &mlxr_qp_counter_operations);
	mlxr_port_set_operations(dev);
	return 0;
}

static int start_odp(struct mlxr_dev *dev)
{
	if (mlxr_has_odp(dev))
		mlxr_faults_start(dev);
	return 0;
}

static void stop_odp(struct mlxr_dev *dev)
{
	if (mlxr_has_odp(dev))
		mlxr_faults_stop(dev);
}

static int register_device(struct mlxr_dev *dev)
{
	const char *pattern = dev->caps.bond.is_bond ? "mlx5_bond_%d" : "mlx5_%d";
	int number = container_of(dev, struct mlxr_whole_dev, dev)->wanted_number;
	char name[IB_DEVICE_NAME_MAX];
	int err;

	/* The core then adapts moderation to the load. */
	dev->ibdev.use_cq_dim = dev->caps.cq_moderation;
	/* A path then names its own port, and not the one that stands in while that is down. */
	dev->ibdev.lag_flags = RDMA_LAG_FLAGS_HASH_ALL_SLAVES;
	if (number != MLXR_LOWEST_FREE) {
		snprintf(name, sizeof(name), pattern, number);
		err = ib_register_device(&dev->ibdev, name, &dev->mdev->pdev->dev);
		/* The core refuses a name that is taken before it does anything else. */
		if (err != -ENFILE)
			return err;
	}
	return ib_register_device(&dev->ibdev, pattern, &dev->mdev->pdev->dev);
}

static void unregister_device(struct mlxr_dev *dev)
{
	ib_unregister_device(&dev->ibdev);
}

/* A start that fails undoes its own work. Consumers use the device from its registration on. */
static const struct {
	const char *name;
	int (*start)(struct mlxr_dev *dev);
	void (*stop)(struct mlxr_dev *dev);
} stages[] = {
	{ "reading the capabilities", read_caps },
	{ "identifying the port", mlxr_port_identify },
	{ "choosing the operations", set_device_operations },
	{ "listening for events", mlxr_resources_start, mlxr_resources_stop },
	{ "preparing for refused destroys", NULL, mlxr_deferred_retry },
	{ "allocating UARs", mlxr_kernel_uars_start, mlxr_kernel_uars_stop },
	{ "creating placeholders", mlxr_placeholders_start, mlxr_placeholders_stop },
	{ "preparing the UMR queue", mlxr_umr_start, mlxr_umr_stop },
	{ "preparing the key cache", mlxr_key_cache_start, mlxr_key_cache_stop },
	{ "preparing the MR cache", mlxr_mr_cache_start, mlxr_mr_cache_stop },
	{ "preparing for page faults", start_odp, stop_odp },
	{ "allocating counters", mlxr_counters_start, mlxr_counters_stop },
	{ "listening for DEVX events", mlxr_devx_start, mlxr_devx_stop },
	{ "following the port", mlxr_events_start, mlxr_events_stop },
	{ "joining the bond's ports", mlxr_bond_start, mlxr_bond_stop },
	{ "offering congestion settings", mlxr_congestion_start, mlxr_congestion_stop },
	{ "registering the device", register_device, unregister_device },
	{ "reporting the port's state", mlxr_events_catch_up },
};

static void stop_stages(struct mlxr_dev *dev, int started)
{
	while (started--)
		if (stages[started].stop)
			stages[started].stop(dev);
	ida_destroy(&dev->mem->memic_pages);
	mlxr_orphan_adopt(dev);
	ib_dealloc_device(&dev->ibdev);
}

static struct mlxr_dev *alloc_whole_dev(struct mlx5_core_dev *mdev, int number)
{
	struct mlxr_whole_dev *whole = mlxr_alloc_device(mlxr_whole_dev, dev.ibdev, mdev);
	struct mlxr_dev *dev;

	if (!whole)
		return NULL;
	whole->wanted_number = number;
	dev = &whole->dev;
	dev->mdev = mdev;
	dev->ibdev.dev.parent = mdev->device;
	dev->ibdev.node_type = RDMA_NODE_IB_CA;
	dev->ibdev.phys_port_cnt = 1;
	dev->ibdev.num_comp_vectors = mlx5_comp_vectors_max(mdev);
	dev->ibdev.driver_def = ioctls;

	dev->placeholders = &whole->placeholders;
	dev->datapath = &whole->datapath;
	dev->mem = &whole->mem;
	dev->odp = &whole->odp;
	dev->port = &whole->port;
	dev->ethernet = &whole->ethernet;
	dev->gsi = &whole->gsi;
	dev->devx = &whole->devx;
	ida_init(&dev->mem->memic_pages);
	xa_init_flags(&dev->datapath->signatures, XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&dev->mem->odp_keys, XA_FLAGS_LOCK_IRQ);
	mutex_init(&dev->ethernet->mutex);
	mlxr_deferred_init(dev);
	return dev;
}

struct mlxr_dev *mlxr_device_add(struct mlx5_core_dev *mdev, int number)
{
	struct mlxr_dev *dev = alloc_whole_dev(mdev, number);
	int stage, err;

	if (!dev)
		return ERR_PTR(-ENOMEM);
	for (stage = 0; stage < ARRAY_SIZE(stages); stage++) {
		err = stages[stage].start ? stages[stage].start(dev) : 0;
		if (err) {
			dev_err(mdev->device, "mlx5_rdma: %s failed (%pe)\n", stages[stage].name,
				ERR_PTR(err));
			stop_stages(dev, stage);
			return ERR_PTR(err);
		}
	}
	return dev;
}

void mlxr_device_remove(struct mlxr_dev *dev)
{
	mlxr_mr_cache_close(dev);
	mlxr_fatal_watch(dev);
	mlxr_flush_await(dev);
	stop_stages(dev, ARRAY_SIZE(stages));
}
