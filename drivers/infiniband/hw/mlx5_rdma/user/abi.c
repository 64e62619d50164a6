// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/qp.h>

#include "user/abi.h"

int mlxr_user_read(struct ib_udata *udata, void *request, size_t size, size_t least,
		   struct mlxr_refusal *why)
{
	int err;

	if (udata->inlen < least)
		return mlxr_refuse(why, -EINVAL, "the request's length", udata->inlen, "is below",
				   least);
	err = copy_struct_from_user(request, size, udata->inbuf, udata->inlen);
	return err == -E2BIG ? -EOPNOTSUPP : err;
}

int mlxr_user_write(struct ib_udata *udata, const void *reply, size_t size, size_t least,
		    struct mlxr_refusal *why)
{
	if (udata->outlen < least)
		return mlxr_refuse(why, -EINVAL, "the room for the reply", udata->outlen,
				   "is below", least);
	return copy_to_user(udata->outbuf, reply, min(size, udata->outlen)) ? -EFAULT : 0;
}

int mlxr_user_read_nothing(struct ib_udata *udata)
{
	return udata && !ib_is_udata_cleared(udata, 0, udata->inlen) ? -EOPNOTSUPP : 0;
}

int mlxr_user_write_number(struct ib_udata *udata, u32 number, struct mlxr_refusal *why)
{
	u32 reply[2] = { number };

	return udata ? mlxr_user_write(udata, reply, sizeof(reply), sizeof(number), why) : 0;
}

static int check_count(struct mlxr_refusal *why, const char *what, u32 count, u32 limit)
{
	if (count <= limit && !(count & (count - 1)))
		return 0;
	return mlxr_refuse(why, -EINVAL, what, count, "is not a power of two up to", limit);
}

int mlxr_user_size_sq(u32 max_entries, u32 blocks, struct mlxr_wq_size *size,
		      struct mlxr_refusal *why)
{
	*size = (struct mlxr_wq_size){ blocks, ilog2(MLX5_SEND_WQE_BB) };
	return check_count(why, "sq_wqe_count", blocks, max_entries);
}

int mlxr_user_size_rq(const struct mlxr_wq_caps *caps, u32 max_entries, u32 count, u32 shift,
		      struct mlxr_wq_size *size, struct mlxr_refusal *why)
{
	*size = (struct mlxr_wq_size){};
	if (!count)
		return 0;
	if (check_count(why, "rq_wqe_count", count, max_entries) ||
	    mlxr_check_limit(why, "rq_wqe_shift", shift, ilog2(caps->max_receive_wqe_bytes)))
		return -EINVAL;
	if (shift < ilog2(MLX5_SEND_WQE_DS))
		return mlxr_refuse(why, -EINVAL, "rq_wqe_shift", shift, "is below",
				   ilog2(MLX5_SEND_WQE_DS));
	if (count << shift < MLX5_SEND_WQE_BB)
		return mlxr_refuse(why, -EINVAL, "the receive ring's size", count << shift,
				   "is below", MLX5_SEND_WQE_BB);
	*size = (struct mlxr_wq_size){ count, shift, count, BIT(shift) / MLX5_SEND_WQE_DS };
	return 0;
}

bool mlxr_user_awaits(struct ib_udata *udata)
{
	const struct uverbs_attr_bundle *attrs = container_of(udata, typeof(*attrs), driver_udata);

	return udata && (attrs->ucore.inlen ||
			 !bitmap_empty(attrs->attr_present, UVERBS_API_ATTR_BKEY_LEN));
}
