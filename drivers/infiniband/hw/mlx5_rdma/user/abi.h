/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The driver's part of a request from user space, and of its reply. Libraries probe for features,
 * so the lack of one gives -EOPNOTSUPP and no log line.
 */
#ifndef MLXR_USER_ABI_H
#define MLXR_USER_ABI_H

#include <rdma/mlx5-abi.h>

#include "compat/rdma.h"
#include "wq/size.h"

/* In the reply to create_qp: the driver has chosen no doorbell register. */
#define MLXR_NO_BFREG BIT(31)
/* The attribute of create_cq for a UAR index of over 16 bits. Older headers lack its name. */
#define MLXR_ATTR_CQ_UAR_INDEX (UVERBS_ATTR_UHW_OUT + 1)

/* An ioctl method's attributes of one plain value. */
#define MLXR_INPUT(id, type) UVERBS_ATTR_PTR_IN(id, UVERBS_ATTR_TYPE(type), UA_MANDATORY)
#define MLXR_OUTPUT(id, type) UVERBS_ATTR_PTR_OUT(id, UVERBS_ATTR_TYPE(type), UA_MANDATORY)

/*
 * Copies a request of at least @least bytes, and zeroes the fields that an older library lacks.
 * Those of a newer library must be zero.
 */
int mlxr_user_read(struct ib_udata *udata, void *request, size_t size, size_t least,
		   struct mlxr_refusal *why);
/* Copies as much of a reply as there is room for, which must be at least @least bytes. */
int mlxr_user_write(struct ib_udata *udata, const void *reply, size_t size, size_t least,
		    struct mlxr_refusal *why);
/* For a verb whose request has no fields yet. @udata may be NULL. */
int mlxr_user_read_nothing(struct ib_udata *udata);
/* The reply of a PD, a CQ and an SRQ. @udata may be NULL. */
int mlxr_user_write_number(struct ib_udata *udata, u32 number, struct mlxr_refusal *why);

static inline int mlxr_user_check_reserved(struct mlxr_refusal *why, u64 fields)
{
	return fields ? mlxr_refuse_value(why, -EINVAL, "a reserved field holds" AS_HEX,
					  fields) : 0;
}

/* The library has sized these rings. A count of zero means that there is none. */
int mlxr_user_size_sq(u32 max_entries, u32 blocks, struct mlxr_wq_size *size,
		      struct mlxr_refusal *why);
int mlxr_user_size_rq(const struct mlxr_wq_caps *caps, u32 max_entries, u32 count, u32 shift,
		      struct mlxr_wq_size *size, struct mlxr_refusal *why);

/*
 * Whether a process has asked for this destroy, and would reuse the memory after a success. The
 * core's own cleaning up has no request, and takes no refusal.
 */
bool mlxr_user_awaits(struct ib_udata *udata);

#endif
