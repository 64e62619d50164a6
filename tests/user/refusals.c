// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each check on the driver's part of a request gives its documented error. */
#include <infiniband/mlx5dv.h>
#include <sys/mman.h>

#include "request.h"

#define LENIENT "mlx5_ib accepts some of these, and leaves others to the firmware"

#define IN(kind, type, ...) { kind, offsetof(struct mlx5_ib_##type, __VA_ARGS__), \
			      sizeof(((struct mlx5_ib_##type *)0)->__VA_ARGS__) }
#define CONTEXT(field) IN("open_context", alloc_ucontext_req_v2, field)
#define CQ(field) IN("create_cq", create_cq, field)
#define SRQ(field) IN("create_xrc_srq", create_srq, field)
#define QP(field) IN("create_rc_qp", create_qp, field)
#define RSS(field) IN("create_rss_qp", create_qp_rss, field)
#define WQ(field) IN("create_wq", create_wq, field)

struct field {
	const char *kind;
	u32 offset, size;
};

static const struct {
	struct field field;
	u64 value;
	int error;
} bent_fields[] = {
	{ CONTEXT(flags), MLX5_IB_ALLOC_UCTX_DEVX << 1, EOPNOTSUPP },
	{ CONTEXT(comp_mask), 1, EOPNOTSUPP },
	{ CONTEXT(reserved1), 1, EINVAL },
	{ CONTEXT(lib_caps), 0, EOPNOTSUPP },
	{ CQ(cqe_size), 128, 0 },
	{ CQ(cqe_size), 96, EINVAL },
	{ CQ(flags), 0, EOPNOTSUPP },
	{ CQ(uar_page_index), 0, EINVAL },
	{ CQ(reserved1), 1, EINVAL },
	{ CQ(buf_addr), 64, EINVAL },
	{ CQ(buf_addr), PAGE, EFAULT },
	{ CQ(db_addr), PAGE - 4, EINVAL },
	{ CQ(db_addr), PAGE, EFAULT },
	{ IN("resize_cq", resize_cq, cqe_size), 128, EINVAL },
	{ SRQ(flags), MLX5_SRQ_FLAG_SIGNATURE, EOPNOTSUPP },
	{ SRQ(uidx), 0xfffffe, 0 },
	{ SRQ(uidx), 0xffffff, EINVAL },
	{ QP(buf_addr), 32, EINVAL },
	{ QP(sq_wqe_count), 0, 0 },
	{ QP(sq_wqe_count), 48, EINVAL },
	{ QP(sq_wqe_count), 1 << 16, EINVAL },
	{ QP(rq_wqe_count), 1, EINVAL },
	{ QP(rq_wqe_count), 1U << 31, EINVAL },
	{ QP(rq_wqe_shift), 3, EINVAL },
	{ QP(rq_wqe_shift), 9, 0 },
	{ QP(rq_wqe_shift), 10, EINVAL },
	{ QP(rq_wqe_shift), ~0U, EINVAL },
	{ QP(flags), MLX5_QP_FLAG_UAR_PAGE_INDEX | MLX5_QP_FLAG_SIGNATURE, EOPNOTSUPP },
	{ QP(bfreg_index), ~0U, EINVAL },
	{ QP(reserved), 1, EINVAL },
	{ IN("modify_qp", modify_qp, comp_mask), 1, EOPNOTSUPP },
	{ RSS(rx_key_len), 41, EINVAL },
	{ RSS(rx_hash_fields_mask), MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_DST_IPV6, EINVAL },
	{ RSS(rx_hash_fields_mask), MLX5_RX_HASH_INNER, EOPNOTSUPP },
	{ WQ(comp_mask), MLX5_IB_CREATE_WQ_STRIDING_RQ, EOPNOTSUPP },
	{ WQ(rq_wqe_count), 0, EINVAL },
	{ IN("alloc_mw", alloc_mw, num_klms), 255, 0 },
	{ IN("alloc_mw", alloc_mw, reserved2), 1, EINVAL },
};

static int outcome(struct request *request)
{
	int error = request_send(request);

	request_end(request, error);
	return error;
}

static void fields_are_checked(void)
{
	world_start();
	for (const struct request_kind *kind = request_kinds; kind->name; kind++)
		check_equal(outcome(request_new(kind->name)), 0, kind->name, __FILE__, __LINE__);
	for (size_t i = 0; i < ARRAY_SIZE(bent_fields); i++) {
		const struct field *field = &bent_fields[i].field;
		struct request *request = request_new(field->kind);

		memcpy(request->body + request->core + field->offset, &bent_fields[i].value,
		       field->size);
		check_equal(outcome(request), bent_fields[i].error, field->kind, "row", i);
	}
}

static void lengths_are_checked(void)
{
	static const char *const kinds[] = { "create_cq", "create_srq", "create_rc_qp",
					     "create_wq" };
	struct request *request;

	world_start();
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		request = request_new(kinds[i]);
		request->driver = 16;
		require_eq(outcome(request), EINVAL);

		request = request_new(kinds[i]);
		request->driver += 8;
		must(outcome(request));

		request = request_new(kinds[i]);
		request->body[request->core + request->driver] = 1;
		request->driver += 8;
		require_eq(outcome(request), EOPNOTSUPP);
	}
	request = request_new("create_cq");
	request->driver_reply = 0;
	require_eq(outcome(request), EINVAL);
}

static int map_error(int fd, size_t length, int protection, int flags, u64 offset)
{
	void *pages = mmap(NULL, length, protection, flags, fd, offset);

	return pages == MAP_FAILED ? errno : munmap(pages, length);
}

static void other_contexts_pages_are_refused(void)
{
	int own, other = context_new(false)->cmd_fd;
	const u64 clock = (MLX5_IB_MMAP_CORE_CLOCK << 8) * PAGE;
	u64 offset;
	u32 handle;

	world_start();
	own = world.end.context->cmd_fd;
	must(map_error(own, PAGE, PROT_WRITE, MAP_SHARED, world.uar_offset));
	require_eq(map_error(other, PAGE, PROT_WRITE, MAP_SHARED, world.uar_offset), EINVAL);
	require_eq(map_error(own, 2 * PAGE, PROT_WRITE, MAP_SHARED, world.uar_offset), EINVAL);
	require_eq(map_error(own, PAGE, PROT_WRITE, MAP_PRIVATE, world.uar_offset), EINVAL);
	require_eq(map_error(own, PAGE, PROT_WRITE, MAP_SHARED, clock), EPERM);
	require(mprotect(must_get(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, own, clock)), PAGE,
			 PROT_WRITE));

	must(uar_alloc(other, MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC, &world.uar, &offset, &handle));
	require_eq(outcome(request_new("create_cq")), EINVAL);
	require_eq(outcome(request_new("create_rc_qp")), EINVAL);
	require_eq(outcome(request_new("create_raw_qp")), EINVAL);
}

/* The model reports a UAR that is freed under a queue. */
static void a_uar_outlives_its_queues(void)
{
	struct request *request;
	u32 handle;

	world_start();
	must(uar_alloc(world.end.context->cmd_fd, MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC, &world.uar,
		       &world.uar_offset, &handle));
	request = request_new("create_rc_qp");
	must(request_send(request));
	must(uar_free(world.end.context->cmd_fd, handle));
	request_end(request, 0);
	require_eq(outcome(request_new("create_rc_qp")), EINVAL);
}

static void missing_features_are_refused_quietly(void)
{
	struct mlx5dv_alloc_dm_attr steering = { MLX5DV_DM_TYPE_STEERING_SW_ICM };
	struct end end;

	must(system("dmesg --clear"));
	end = end_new(false);
	require(!mlx5dv_alloc_var(end.context, 0));
	require(!mlx5dv_alloc_dm(end.context, &(struct ibv_alloc_dm_attr){ .length = PAGE },
				 &steering));
	must(system("! dmesg | grep mlx5"));
}

const struct test_case refusal_cases[] = {
	CASE(fields_are_checked, LENIENT),
	CASE(lengths_are_checked, LENIENT),
	CASE(other_contexts_pages_are_refused, "mlx5_ib takes any UAR index"),
	CASE(a_uar_outlives_its_queues, "mlx5_ib frees it at once"),
	CASE(missing_features_are_refused_quietly, "mlx5_ib has these features where a card does"),
	{}
};
