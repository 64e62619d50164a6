// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Attributes that a newer libmlx5 sends, added here to the installed library's own requests. */
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5-abi.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "link.h"

/* From the headers of Linux 7.3. */
enum { CQ_BUFFER = 12, QP_BUFFER = 15, SRQ_BUFFER = 14, CQ_UAR_INDEX = 0x1002 };

/* It changes the next request that creates this kind of object. */
static struct {
	u16 object;
	void (*amend)(struct ib_uverbs_ioctl_hdr *request, struct ib_uverbs_attr *added);
	u16 id;
	int error;
} next;

/* The library calls this in place of the C library's. */
int ioctl(int fd, unsigned long command, ...)
{
	struct ib_uverbs_ioctl_hdr *request, *longer;
	va_list arguments;
	int result;

	va_start(arguments, command);
	request = va_arg(arguments, void *);
	va_end(arguments);
	if (!next.amend || command != RDMA_VERBS_IOCTL || request->object_id != next.object)
		return syscall(SYS_ioctl, fd, command, request);

	longer = memcpy(must_get(calloc(1, PAGE)), request, request->length);
	longer->attrs[longer->num_attrs].attr_id = next.id;
	longer->attrs[longer->num_attrs].flags = UVERBS_ATTR_F_MANDATORY;
	next.amend(longer, &longer->attrs[longer->num_attrs]);
	next.amend = NULL;
	longer->num_attrs++;
	longer->length += sizeof(*longer->attrs);
	result = syscall(SYS_ioctl, fd, command, longer);
	next.error = result ? errno : 0;
	memcpy(request->attrs, longer->attrs, request->num_attrs * sizeof(*request->attrs));
	return result;
}

static void move_uar_index(struct ib_uverbs_ioctl_hdr *request, struct ib_uverbs_attr *added)
{
	for (struct ib_uverbs_attr *attr = request->attrs; attr < added; attr++) {
		struct mlx5_ib_create_cq *own = (void *)(uintptr_t)attr->data;

		if (attr->attr_id != UVERBS_ATTR_UHW_IN)
			continue;
		added->len = sizeof(u32);
		added->data = own->uar_page_index;
		own->uar_page_index = 0;
		own->flags &= ~MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX;
	}
}

/* The model takes a CQ's arm only on the UAR that the CQ was made with. */
static void uar_index_comes_as_an_attribute(void)
{
	struct ibv_context *context = context_new(false);

	next = (typeof(next)){ UVERBS_OBJECT_CQ, move_uar_index, CQ_UAR_INDEX, -1 };
	must(ibv_req_notify_cq(must_get(ibv_create_cq(context, 7, NULL, NULL, 0)), 0));
	require_eq(next.error, 0);
}

static void add_buffer(struct ib_uverbs_ioctl_hdr *request, struct ib_uverbs_attr *added)
{
	static const u64 description[4];

	(void)request;
	added->len = sizeof(description);
	added->data = (uintptr_t)description;
}

/* A kernel that does not know the attribute refuses it by itself. */
static void require_refused(void)
{
	require(next.error == EOPNOTSUPP || next.error == EPROTONOSUPPORT);
}

static void rings_in_other_buffers_are_refused(void)
{
	struct end end = end_new(false);
	struct ibv_qp_init_attr_ex wish = qp_wish(&end, IBV_QPT_RC);

	next = (typeof(next)){ UVERBS_OBJECT_CQ, add_buffer, CQ_BUFFER };
	ibv_create_cq(end.context, 7, NULL, NULL, 0);
	require_refused();
	next = (typeof(next)){ UVERBS_OBJECT_QP, add_buffer, QP_BUFFER };
	ibv_create_qp_ex(end.context, &wish);
	require_refused();
	next = (typeof(next)){ UVERBS_OBJECT_SRQ, add_buffer, SRQ_BUFFER };
	ibv_create_srq(end.pd, &(struct ibv_srq_init_attr){ .attr = { 8, 1 } });
	require_refused();
}

const struct test_case attribute_cases[] = {
	CASE(uar_index_comes_as_an_attribute),
	CASE(rings_in_other_buffers_are_refused, "mlx5_ib takes such rings"),
	{}
};
