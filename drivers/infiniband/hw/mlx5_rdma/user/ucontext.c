// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/vport.h>
#include <linux/module.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "compat/mlx5.h"
#include "fw/deferred.h"
#include "user/ucontext.h"

bool mlxr_devx_is_available;

static bool devx = true;
module_param(devx, bool, 0644);
MODULE_PARM_DESC(devx, "Let the processes that open a device from now on use DEVX (default: yes)");

static bool blueflame;
module_param(blueflame, bool, 0644);
MODULE_PARM_DESC(blueflame, "Offer BlueFlame also where writes may not combine (default: no)");

bool mlxr_offers_blueflame(const struct mlxr_dev *dev)
{
	if (READ_ONCE(blueflame))
		return MLX5_CAP_GEN(dev->mdev, bf);
	return mlxr_combines_writes(dev->mdev);
}

/* With `tot_bfregs` zero, the library allocates each UAR page by ioctl. */
static void describe_ucontext(const struct mlxr_ucontext *ucontext, size_t room,
			      struct mlx5_ib_alloc_ucontext_resp *reply)
{
	const struct mlxr_dev *dev = mlxr_ucontext_device(ucontext);
	const struct mlxr_wq_caps *queues = &dev->caps.wq;
	struct mlx5_core_dev *mdev = dev->mdev;

	memset(reply, 0, sizeof(*reply));
	reply->response_length = min(room, sizeof(*reply));
	reply->num_ports = dev->ibdev.phys_port_cnt;
	reply->cqe_version = ucontext->user_indexes;
	reply->cache_line_size = cache_line_size();
	reply->cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_CREATE_AH |
			       MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE;

	reply->qp_tab_size = dev->ibdev.attrs.max_qp;
	reply->max_send_wqebb = queues->max_entries;
	reply->max_sq_desc_sz = queues->max_send_wqe_bytes;
	reply->max_recv_wr = queues->max_entries;
	reply->max_rq_desc_sz = queues->max_receive_wqe_bytes;
	reply->max_srq_recv_wr = queues->max_srq_entries;

	reply->num_uars_per_page = dev->caps.uars_per_page;
	reply->log_uar_size = ilog2(PAGE_SIZE / dev->caps.uars_per_page);
	if (mlxr_offers_blueflame(dev))
		reply->bf_reg_size = BIT(MLX5_CAP_GEN(mdev, log_bf_reg_size));
	if (dev->caps.raw_packets) {
		mlx5_query_min_inline(mdev, &reply->eth_min_inline);
		reply->eth_min_inline += MLX5_USER_INLINE_MODE_NONE;
	}

	reply->clock_info_versions = mdev->clock_info ? BIT(MLX5_IB_CLOCK_INFO_V1) : 0;
	if (MLXR_MAPS_CLOCK) {
		reply->hca_core_clock_offset = offset_in_page(MLXR_CLOCK_AT);
		reply->comp_mask = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET;
	}
	reply->dump_fill_mkey = dev->caps.dump_fill_key;
	if (dev->caps.dump_fill_key)
		reply->comp_mask |= MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY;
	if (dev->caps.ece)
		reply->comp_mask |= MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_ECE;
	if (mlxr_uid(ucontext))
		reply->comp_mask |= MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_MKEY_UPDATE_TAG;
}

static int read_ucontext_request(struct ib_udata *udata,
				 struct mlx5_ib_alloc_ucontext_req_v2 *request,
				 struct mlxr_refusal *why)
{
	int err = mlxr_user_read(udata, request, sizeof(*request), 0, why);

	if (err)
		return err;
	if (request->flags & ~MLX5_IB_ALLOC_UCTX_DEVX || request->comp_mask)
		return -EOPNOTSUPP;
	err = mlxr_user_check_reserved(why, request->reserved0 | request->reserved1 |
					    request->reserved2);
	if (!err && !(request->lib_caps & MLX5_LIB_CAP_DYN_UAR))
		return mlxr_refuse_value(why, -EOPNOTSUPP,
					 "libmlx5 is older than rdma-core 29, with lib_caps" AS_HEX,
					 request->lib_caps);
	return err;
}

/* Every open first asks for this, and after a failure goes on without. */
static int create_uctx(struct mlxr_dev *dev, struct mlxr_ucontext *ucontext)
{
	u32 offered = MLX5_CAP_GEN(dev->mdev, uctx_cap), rights = 0;
	int err;

	if (!READ_ONCE(devx) || !mlxr_devx_is_available || !dev->caps.user_contexts)
		return -EOPNOTSUPP;
	if (offered & MLX5_UCTX_CAP_RAW_TX && mlxr_may_send_frames(&dev->ibdev))
		rights |= MLX5_UCTX_CAP_RAW_TX;
	if (offered & MLX5_UCTX_CAP_INTERNAL_DEV_RES && capable(CAP_SYS_RAWIO))
		rights |= MLX5_UCTX_CAP_INTERNAL_DEV_RES;
	mutex_init(&ucontext->devx_mutex);
	err = mlxr_object_create(dev, &ucontext->uctx, MLXR_UCTX, &rights);
	if (!err)
		err = mlxr_deferred_open(dev, &ucontext->uctx, &ucontext->refused);
	if (err)
		mlxr_object_destroy(dev, &ucontext->uctx);
	return err;
}

int mlxr_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct mlxr_ucontext *ucontext = to_mlxr_ucontext(ibucontext);
	struct mlxr_dev *dev = mlxr_ucontext_device(ucontext);
	struct mlx5_ib_alloc_ucontext_req_v2 request;
	struct mlx5_ib_alloc_ucontext_resp reply;
	struct mlxr_refusal why = {};
	int err;

	err = read_ucontext_request(udata, &request, &why);
	if (err)
		return mlxr_log_refusal(dev, "open", 0, &why, err);
	ucontext->user_indexes = dev->caps.user_indexes && request.max_cqe_version;
	/* Processes that have one QP each then spread too. */
	atomic_set(&ucontext->turns, atomic_inc_return(&dev->turns));
	ucontext->records = mlxr_record_pages_alloc(&dev->ibdev);
	if (!ucontext->records)
		return -ENOMEM;
	if (request.flags & MLX5_IB_ALLOC_UCTX_DEVX)
		err = create_uctx(dev, ucontext);
	if (!err) {
		describe_ucontext(ucontext, udata->outlen, &reply);
		err = mlxr_user_write(udata, &reply, sizeof(reply),
				      offsetofend(typeof(reply), num_uars_per_page), &why);
	}
	if (err)
		mlxr_dealloc_ucontext(ibucontext);
	return mlxr_log_refusal(dev, "open", 0, &why, err);
}

/* For a process that imports another's ucontext. */
int mlxr_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs)
{
	const u16 id = MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX;
	struct mlx5_ib_alloc_ucontext_resp reply;
	int room = uverbs_attr_get_len(attrs, id);

	if (room < 0)
		return room;
	describe_ucontext(to_mlxr_ucontext(ibucontext), room, &reply);
	return uverbs_copy_to_struct_or_zero(attrs, id, &reply, sizeof(reply));
}

void mlxr_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	struct mlxr_ucontext *ucontext = to_mlxr_ucontext(ibucontext);

	if (mlxr_uid(ucontext))
		mlxr_deferred_close(mlxr_ucontext_device(ucontext), &ucontext->uctx,
				    &ucontext->refused);
	mlxr_record_pages_put(ucontext->records);
}

/* The core does it all. With this operation, removing the device does not wait for processes. */
void mlxr_disassociate_ucontext(struct ib_ucontext *ibucontext)
{
}

int mlxr_user_index(const struct mlxr_ucontext *ucontext, u32 wanted, u32 *index,
		    struct mlxr_refusal *why)
{
	if (!ucontext->user_indexes) {
		*index = mlxr_no_user_index(&mlxr_ucontext_device(ucontext)->caps);
		return 0;
	}
	*index = wanted;
	return mlxr_check_limit(why, "uidx", wanted, MLXR_NO_USER_INDEX - 1);
}
