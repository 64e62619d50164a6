// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Umems: the pinned memory into which the addresses of a process's own commands are offsets. */
#include "devx/devx.h"

#define UVERBS_MODULE_NAME mlxr
#include <rdma/uverbs_named_ioctl.h>

#define ATTR(name) MLX5_IB_ATTR_DEVX_UMEM_##name

#define RIGHTS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ | \
		IB_ACCESS_RELAXED_ORDERING)
/* The command's length is an int. */
#define MAX_PAGES BIT(27)

struct devx_umem {
	struct mlxr_object object;
	struct mlxr_memory memory;
};

static struct ib_umem *pin(struct ib_device *ibdev, struct uverbs_attr_bundle *attrs, u32 access)
{
	struct ib_umem_dmabuf *buffer;
	u64 address, length;
	int fd;

	if (uverbs_copy_from(&address, attrs, ATTR(REG_ADDR)) ||
	    uverbs_copy_from(&length, attrs, ATTR(REG_LEN)))
		return ERR_PTR(-EFAULT);
	if (!length)
		return ERR_PTR(-EINVAL);
	if (!uverbs_attr_is_valid(attrs, ATTR(REG_DMABUF_FD)))
		return mlxr_pin(ibdev, address, length, access);
	if (uverbs_get_raw_fd(&fd, attrs, ATTR(REG_DMABUF_FD)))
		return ERR_PTR(-EFAULT);
	buffer = ib_umem_dmabuf_get_pinned(ibdev, address, length, fd, access);
	return IS_ERR(buffer) ? ERR_CAST(buffer) : &buffer->umem;
}

/* The card reaches all of each listed page, so one larger than the CPU's must be pinned whole. */
static unsigned long best_page_size(struct ib_umem *umem, unsigned long sizes)
{
	for (;;) {
		unsigned long size = sizes ? ib_umem_find_best_pgoff(umem, sizes, U64_MAX) : 0;

		if (size <= PAGE_SIZE ||
		    IS_ALIGNED(ib_umem_dma_offset(umem, size) | umem->length, size))
			return size;
		sizes &= size - 1;
	}
}

static int fill_memory(struct ib_device *ibdev, struct uverbs_attr_bundle *attrs,
		       struct mlxr_memory *memory, u32 access, struct mlxr_refusal *why)
{
	struct ib_umem *umem;
	unsigned long size;
	size_t pages;
	u64 sizes;
	int err;

	err = uverbs_get_const_default(&sizes, attrs, ATTR(REG_PGSZ_BITMAP), U64_MAX);
	if (err)
		return err;
	umem = pin(ibdev, attrs, access);
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	memory->umem = umem;
	size = best_page_size(umem, sizes & MLXR_PAGE_SIZES);
	if (!size)
		return mlxr_refuse_value(why, -EINVAL, "no page size suits the umem in" AS_HEX,
					 sizes);
	pages = ib_umem_num_dma_blocks(umem, size);
	memory->buffer.page_shift = ilog2(size);
	memory->buffer.npages = pages;
	memory->page_rights = MLX5_EN_RD | (umem->writable ? MLX5_EN_WR : 0);
	return mlxr_check_limit(why, "the count of pages", pages, MAX_PAGES);
}

static int destroy_umem(struct ib_uobject *handle, enum rdma_remove_reason reason,
			struct uverbs_attr_bundle *attrs)
{
	struct devx_umem *umem = handle->object;
	int err = mlxr_object_try_destroy(to_mlxr_dev(handle->context->device), &umem->object,
					  reason == RDMA_REMOVE_DESTROY);

	if (!err)
		kfree(umem);
	return err;
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_UMEM_REG)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *handle = uverbs_attr_get_uobject(attrs, ATTR(REG_HANDLE));
	struct mlxr_dev *dev = to_mlxr_dev(handle->context->device);
	u16 uid = mlxr_uid(mlxr_caller(attrs));
	struct mlxr_refusal why = {};
	struct devx_umem *umem;
	bool is_translated;
	u32 access, number;
	int err;

	if (!uid)
		return -EOPNOTSUPP;
	err = uverbs_get_flags32(&access, attrs, ATTR(REG_ACCESS), RIGHTS);
	if (!err)
		err = ib_check_mr_access(&dev->ibdev, access);
	if (err)
		return err;
	umem = kzalloc(sizeof(*umem), GFP_KERNEL_ACCOUNT);
	if (!umem)
		return -ENOMEM;
	umem->object.uid = uid;
	umem->object.memory = &umem->memory;
	handle->object = umem;
	/* After any error from here on, the core destroys it. */
	uverbs_finalize_uobj_create(attrs, ATTR(REG_HANDLE));

	err = fill_memory(&dev->ibdev, attrs, &umem->memory, access, &why);
	if (err)
		return mlxr_devx_explain(attrs, &why, err);
	is_translated = access & IB_ACCESS_RELAXED_ORDERING && umem->memory.umem->is_dmabuf &&
			dev->caps.address_translation;
	err = mlxr_object_create(dev, &umem->object, MLXR_UMEM, &is_translated);
	if (err)
		return err;
	number = umem->object.id.number;
	return uverbs_copy_to(attrs, ATTR(REG_OUT_ID), &number, sizeof(number));
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_UMEM_REG, MLXR_INPUT(ATTR(REG_ADDR), u64),
			    MLXR_INPUT(ATTR(REG_LEN), u64), MLXR_OUTPUT(ATTR(REG_OUT_ID), u32),
			    UVERBS_ATTR_FLAGS_IN(ATTR(REG_ACCESS), enum ib_access_flags),
			    UVERBS_ATTR_CONST_IN(ATTR(REG_PGSZ_BITMAP), u64),
			    UVERBS_ATTR_RAW_FD(ATTR(REG_DMABUF_FD), UA_OPTIONAL),
			    UVERBS_ATTR_IDR(ATTR(REG_HANDLE), MLX5_IB_OBJECT_DEVX_UMEM,
					    UVERBS_ACCESS_NEW, UA_MANDATORY));
DECLARE_UVERBS_NAMED_METHOD_DESTROY(MLX5_IB_METHOD_DEVX_UMEM_DEREG,
				    UVERBS_ATTR_IDR(ATTR(DEREG_HANDLE), MLX5_IB_OBJECT_DEVX_UMEM,
						    UVERBS_ACCESS_DESTROY, UA_MANDATORY));
DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_DEVX_UMEM, UVERBS_TYPE_ALLOC_IDR(destroy_umem),
			    &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_UMEM_REG),
			    &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_UMEM_DEREG));

const struct uapi_definition mlxr_devx_umem_ioctls[] = {
	MLXR_DEVX_OBJECT_TREE(MLX5_IB_OBJECT_DEVX_UMEM),
	{}
};
