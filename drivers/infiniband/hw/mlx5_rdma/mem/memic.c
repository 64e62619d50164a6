// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Device memory: pieces of the BAR that a process maps, and registers from address zero. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/uverbs_std_types.h>

#include "mem/mr.h"
#include "user/ucontext.h"

#define UVERBS_MODULE_NAME mlxr
#include <rdma/uverbs_named_ioctl.h>

#define UNIT 64
#define ACCESS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ | \
		IB_ACCESS_REMOTE_ATOMIC | IB_ZERO_BASED)

struct memic {
	struct ib_dm ibdm;
	struct mlxr_mapping mapping;
	struct mlxr_object object;
	struct mlxr_memory memory;
	u32 pages;
};

static struct memic *to_memic(struct ib_dm *ibdm)
{
	return container_of(ibdm, struct memic, ibdm);
}

static void give_pages(struct mlxr_dev *dev, u32 first, u32 count)
{
	while (count--)
		ida_free(&dev->mem->memic_pages, first + count);
}

/* Gives -EAGAIN when one of them is taken, as firmware does. */
static int take_pages(struct mlxr_dev *dev, u32 first, u32 count)
{
	u32 page;

	for (page = first; page < first + count; page++) {
		int err = ida_alloc_range(&dev->mem->memic_pages, page, page, GFP_KERNEL);

		if (err < 0) {
			give_pages(dev, first, page - first);
			return err == -ENOSPC ? -EAGAIN : err;
		}
	}
	return 0;
}

static int place_memic(struct mlxr_dev *dev, struct memic *memic, struct mlxr_memic_shape *shape)
{
	u64 start = MLX5_CAP64_DEV_MEM(dev->mdev, memic_bar_start_addr);
	u32 end = PFN_DOWN(start + MLX5_CAP_DEV_MEM(dev->mdev, memic_bar_size)), page;

	for (page = PFN_UP(start); page + memic->pages <= end; page++) {
		int err = take_pages(dev, page, memic->pages);

		if (err == -EAGAIN)
			continue;
		if (err)
			return err;
		shape->start = PFN_PHYS(page);
		memic->mapping.first_page = page;
		err = mlxr_object_create(dev, &memic->object, MLXR_MEMIC, shape);
		/* A command that has timed out may yet take the pages. */
		if (err && err != -ETIMEDOUT)
			give_pages(dev, page, memic->pages);
		if (err != -EAGAIN)
			return err;
	}
	return -ENOMEM;
}

static void free_memic(struct mlxr_dev *dev, struct mlxr_mapping *mapping)
{
	struct memic *memic = container_of(mapping, struct memic, mapping);

	if (!mlxr_object_destroy(dev, &memic->object))
		give_pages(dev, mapping->first_page, memic->pages);
	kfree(memic);
}

static int plan_memic(struct mlxr_dev *dev, const struct ib_dm_alloc_attr *attr,
		      struct mlxr_memic_shape *shape, struct mlxr_refusal *why)
{
	u32 most = MLX5_CAP_DEV_MEM(dev->mdev, log_max_memic_addr_alignment) + ilog2(UNIT);

	if (!attr->length)
		return mlxr_refuse(why, -EINVAL, "length", 0, "is below", 1);
	if (attr->length > dev->caps.max_device_memory)
		return mlxr_refuse(why, -ENOMEM, "length", attr->length, "is above",
				   dev->caps.max_device_memory);
	shape->bytes = ALIGN(attr->length, UNIT);
	shape->room = PAGE_ALIGN(attr->length);
	shape->log_alignment = max_t(u32, attr->alignment, ilog2(UNIT)) - ilog2(UNIT);
	return mlxr_check_limit(why, "log_align_req", attr->alignment, most);
}

static int reply_place(struct uverbs_attr_bundle *attrs, const struct memic *memic, u16 offset_id,
		       u16 index_id)
{
	u64 offset = offset_in_page(mlxr_memic_address(&memic->object));
	u16 index = memic->mapping.entry.start_pgoff;
	int err = uverbs_copy_to(attrs, offset_id, &offset, sizeof(offset));

	if (!err)
		err = uverbs_copy_to(attrs, index_id, &index, sizeof(index));
	return err;
}

static int dealloc_memic(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs)
{
	rdma_user_mmap_entry_remove(&to_memic(ibdm)->mapping.entry);
	return 0;
}

static struct ib_dm *alloc_memic(struct ib_device *ibdev, struct ib_ucontext *ibucontext,
				 struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	enum mlx5_ib_uapi_dm_type type;
	struct mlxr_memic_shape shape;
	struct mlxr_refusal why = {};
	struct memic *memic;
	int err;

	err = uverbs_get_const_default(&type, attrs, MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE,
				       MLX5_IB_UAPI_DM_TYPE_MEMIC);
	if (!err && (type != MLX5_IB_UAPI_DM_TYPE_MEMIC || !dev->caps.max_device_memory))
		err = -EOPNOTSUPP;
	if (!err)
		err = plan_memic(dev, attr, &shape, &why);
	if (err)
		return ERR_PTR(mlxr_log_refusal(dev, "alloc_dm", 0, &why, err));
	memic = kzalloc(sizeof(*memic), GFP_KERNEL);
	if (!memic)
		return ERR_PTR(-ENOMEM);
	memic->pages = PFN_UP(shape.room);
	memic->mapping.write_combining = true;
	memic->mapping.release = free_memic;
	memic->object.owner = mlxr_uid(to_mlxr_ucontext(ibucontext));
	memic->object.memory = &memic->memory;
	err = place_memic(dev, memic, &shape);
	if (err) {
		kfree(memic);
		return ERR_PTR(err);
	}

	err = mlxr_mapping_offer_memic(ibucontext, &memic->mapping, shape.room);
	if (err) {
		free_memic(dev, &memic->mapping);
		return ERR_PTR(err);
	}
	err = reply_place(attrs, memic, MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET,
			  MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX);
	if (!err)
		return &memic->ibdm;
	dealloc_memic(&memic->ibdm, attrs);
	return ERR_PTR(err);
}

/* The core has checked the range. */
static struct ib_mr *register_memic(struct ib_pd *pd, struct ib_dm *ibdm,
				    struct ib_dm_mr_attr *attr, struct uverbs_attr_bundle *attrs)
{
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_mkey_shape shape = {
		.access_mode = MLX5_MKC_ACCESS_MODE_MEMIC,
		.access = mlxr_usable_access(&dev->caps, attr->access_flags),
		.iova = mlxr_memic_address(&to_memic(ibdm)->object) + attr->offset,
		.length = attr->length,
	};
	struct mlxr_refusal why;
	struct mlxr_mr *mr;
	int err;

	if (attr->access_flags & ~ACCESS) {
		err = mlxr_refuse_value(&why, -EINVAL, "device memory cannot have access" AS_ACCESS,
					attr->access_flags & ~ACCESS);
		return ERR_PTR(mlxr_log_refusal(dev, "reg_dm_mr", 0, &why, err));
	}
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->kind = MLXR_MR_DEVICE;
	mr->mkey.object.uses.queue = to_memic(ibdm)->object.id;
	err = mlxr_mkey_create(dev, "reg_dm_mr", &mr->mkey, pd, &shape);
	if (err) {
		kfree(mr);
		return ERR_PTR(err);
	}
	mr->region.ibmr.lkey = mr->mkey.key;
	mr->region.ibmr.rkey = mr->mkey.key;
	mr->region.ibmr.length = attr->length;
	return &mr->region.ibmr;
}

int mlxr_memic_mr_destroy(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);
	int err = mlxr_object_try_destroy(to_mlxr_dev(ibmr->device), &mr->mkey.object,
					  mlxr_user_awaits(udata));

	if (!err)
		kfree(mr);
	return err;
}

const struct ib_device_ops mlxr_memic_operations = {
	.alloc_dm = alloc_memic,
	.dealloc_dm = dealloc_memic,
	.reg_dm_mr = register_memic,
};

#define QUERY(name) MLX5_IB_ATTR_QUERY_DM_##name

/* For a process that imports another's device memory. */
static int UVERBS_HANDLER(MLX5_IB_METHOD_DM_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_dm *ibdm = uverbs_attr_get_obj(attrs, QUERY(REQ_HANDLE));
	u64 length = ibdm->length;
	int err = uverbs_copy_to(attrs, QUERY(RESP_LENGTH), &length, sizeof(length));

	if (err)
		return err;
	return reply_place(attrs, to_memic(ibdm), QUERY(RESP_START_OFFSET), QUERY(RESP_PAGE_INDEX));
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DM_QUERY,
			    MLXR_OUTPUT(QUERY(RESP_LENGTH), u64),
			    MLXR_OUTPUT(QUERY(RESP_PAGE_INDEX), u16),
			    MLXR_OUTPUT(QUERY(RESP_START_OFFSET), u64),
			    UVERBS_ATTR_IDR(QUERY(REQ_HANDLE), UVERBS_OBJECT_DM, UVERBS_ACCESS_READ,
					    UA_MANDATORY));
ADD_UVERBS_METHODS(memic_methods, UVERBS_OBJECT_DM, &UVERBS_METHOD(MLX5_IB_METHOD_DM_QUERY));

/* Without the index libmlx5 asks for another type, which is refused. */
ADD_UVERBS_ATTRIBUTES_SIMPLE(memic_request, UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC,
			     UVERBS_ATTR_CONST_IN(MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE,
						  enum mlx5_ib_uapi_dm_type, UA_OPTIONAL),
			     UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX,
						 UVERBS_ATTR_TYPE(u16), UA_OPTIONAL),
			     MLXR_OUTPUT(MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, u64));

const struct uapi_definition mlxr_memic_ioctls[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DM, &memic_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DM, &memic_request),
	{}
};
