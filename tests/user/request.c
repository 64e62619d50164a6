// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "request.h"

#define EX(name) (IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)
#define CMD(name) IB_USER_VERBS_CMD_##name
#define ARENA MIB

struct world world;

/* No two address fields share an arena, and a hole follows each. */
static u64 ring, other_ring, record;
static struct ibv_qp *raw_qp;
static struct ibv_wq *wq;
static struct ibv_rwq_ind_table *table;
static u32 xrcd_handle;

static int call(int fd, u16 method, struct ib_uverbs_attr *attrs, u16 count)
{
	struct {
		struct ib_uverbs_ioctl_hdr header;
		struct ib_uverbs_attr attrs[5];
	} call = { { sizeof(call.header) + count * sizeof(*attrs), MLX5_IB_OBJECT_UAR, method,
		     count, .driver_id = RDMA_DRIVER_MLX5 } };

	memcpy(call.attrs, attrs, count * sizeof(*attrs));
	if (ioctl(fd, RDMA_VERBS_IOCTL, &call))
		return errno;
	*attrs = call.attrs[0];
	return 0;
}

int uar_alloc(int fd, u64 type, u32 *index, u64 *offset, u32 *handle)
{
	u32 length;
	struct ib_uverbs_attr attrs[] = {
		{ MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE },
		{ MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE, 8, .data = type },
		{ MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, 8, .data = (uintptr_t)offset },
		{ MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, 4, .data = (uintptr_t)&length },
		{ MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, 4, .data = (uintptr_t)index },
	};
	int error = call(fd, MLX5_IB_METHOD_UAR_OBJ_ALLOC, attrs, ARRAY_SIZE(attrs));

	*handle = attrs[0].data;
	return error;
}

int uar_free(int fd, u32 handle)
{
	struct ib_uverbs_attr attr = { MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE, .data = handle };

	return call(fd, MLX5_IB_METHOD_UAR_OBJ_DESTROY, &attr, 1);
}

int request_send(struct request *request)
{
	bool extended = request->command & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	u32 length = request->core + request->driver;
	struct ib_uverbs_cmd_hdr header = { request->command, request->core / 8,
					    request->core_reply / 8 };
	struct ib_uverbs_ex_cmd_hdr more = { request->core_reply ? (uintptr_t)request->reply : 0,
					     request->driver / 8, request->driver_reply / 8 };
	u8 bytes[2 * REQUEST_BYTES], *end = bytes;

	if (extended) {
		length = request->core + request->driver / 8 * 8;
	} else {
		header.in_words = (sizeof(header) + length) / 4;
		header.out_words = (request->core_reply + request->driver_reply) / 4;
		request->words[0] = request->core_reply ? more.response : request->words[0];
	}
	end = mempcpy(end, &header, sizeof(header));
	end = mempcpy(end, &more, extended ? sizeof(more) : 0);
	end = mempcpy(end, request->body, length);
	return write(request->fd, bytes, end - bytes) < 0 ? errno : 0;
}

static void destroy(u32 command, u32 handle)
{
	struct request request = { command, .fd = world.end.context->cmd_fd };
	bool has_reply = command == CMD(DESTROY_CQ) || command == CMD(DESTROY_QP) ||
			 command == CMD(DESTROY_SRQ);
	u32 at = has_reply ? 8 : command & IB_USER_VERBS_CMD_FLAG_EXTENDED ? 4 : 0;

	request.core = has_reply ? 16 : 8;
	request.core_reply = has_reply || command == EX(DESTROY_WQ) ? 16 : 0;
	memcpy(request.body + at, &handle, sizeof(handle));
	must(request_send(&request));
}

static u32 handle_of(const struct request *request)
{
	return *(u32 *)(request->reply + request->handle_at);
}

void request_end(struct request *request, int error)
{
	if (!error && request->undo)
		destroy(request->undo, handle_of(request));
	if (request->subject_undo)
		destroy(request->subject_undo, request->subject);
	if (request->fd != world.end.context->cmd_fd)
		close(request->fd);
	free(request);
}

struct request *request_new(const char *name)
{
	struct request *request = must_get(calloc(1, sizeof(*request)));
	const struct request_kind *kind = request_kinds;

	while (strcmp(must_get((void *)kind->name), name))
		kind++;
	request->fd = world.end.context->cmd_fd;
	kind->build(request);
	if (!(request->command & IB_USER_VERBS_CMD_FLAG_EXTENDED) && request->core_reply)
		for (int i = 0; i < 8; i++)
			request->roles[i] = BYTE_FIXED;
	return request;
}

/* Makes the object that a request works on. */
static u32 subject(struct request *request, const char *kind)
{
	struct request *maker = request_new(kind);

	must(request_send(maker));
	request->subject_undo = maker->undo;
	request->subject = handle_of(maker);
	free(maker);
	return request->subject;
}

static void *begin(struct request *request, u32 command, u32 core, u32 driver, u32 core_reply,
		   u32 driver_reply)
{
	request->command = command;
	request->core = core;
	request->driver = driver;
	request->core_reply = core_reply;
	request->driver_reply = driver_reply;
	return request->body;
}

#define BEGIN(request, command, name, driver, driver_reply) \
	begin(request, command, sizeof(struct ib_uverbs_##name), driver, \
	      sizeof(struct ib_uverbs_##name##_resp), driver_reply)

static void mark(struct request *request, const void *field, size_t size, int role)
{
	for (size_t i = 0; i < size; i++)
		request->roles[(const u8 *)field - request->body + i] = role;
}

static void set_address(struct request *request, void *field, u64 address)
{
	*(u64 *)field = address;
	mark(request, field, sizeof(address), BYTE_ADDRESS);
}

static void set_fixed(struct request *request, u32 *field, u32 value)
{
	*field = value;
	mark(request, field, sizeof(value), BYTE_FIXED);
}

static void open_context(struct request *request)
{
	struct mlx5_ib_alloc_ucontext_req_v2 *driver = (void *)(request->words + 1);
	char path[64];

	BEGIN(request, CMD(GET_CONTEXT), get_context, sizeof(*driver),
	      sizeof(struct mlx5_ib_alloc_ucontext_resp));
	driver->max_cqe_version = 1;
	driver->lib_caps = MLX5_LIB_CAP_DYN_UAR;
	snprintf(path, sizeof(path), "/dev/infiniband/%.32s", world.end.context->device->dev_name);
	request->fd = open(path, O_RDWR);
}

static void query_device(struct request *request)
{
	BEGIN(request, EX(QUERY_DEVICE), ex_query_device, 8,
	      sizeof(struct mlx5_ib_query_device_resp));
}

static void alloc_pd(struct request *request)
{
	BEGIN(request, CMD(ALLOC_PD), alloc_pd, 8, 4);
	request->undo = CMD(DEALLOC_PD);
}

static void reg_mr(struct request *request)
{
	struct ib_uverbs_reg_mr *core = BEGIN(request, CMD(REG_MR), reg_mr, 0, 0);

	*core = (struct ib_uverbs_reg_mr){ 0, 0, 5 * PAGE, ring, world.end.pd->handle, ALL_ACCESS };
	set_address(request, &core->start, ring);
	request->undo = CMD(DEREG_MR);
}

static void rereg_mr(struct request *request)
{
	struct ib_uverbs_rereg_mr *core = BEGIN(request, CMD(REREG_MR), rereg_mr, 0, 0);

	*core = (struct ib_uverbs_rereg_mr){ 0, 0, 1 + random_below(7), 0, PAGE, other_ring,
					     world.end.pd->handle, IBV_ACCESS_REMOTE_READ };
	set_fixed(request, &core->mr_handle, subject(request, "reg_mr"));
	set_address(request, &core->start, other_ring);
}

static void alloc_mw(struct request *request)
{
	struct ib_uverbs_alloc_mw *core = BEGIN(request, CMD(ALLOC_MW), alloc_mw, 8, 0);

	core->pd_handle = world.end.pd->handle;
	core->mw_type = IBV_MW_TYPE_2;
	request->undo = CMD(DEALLOC_MW);
}

static void create_cq(struct request *request)
{
	struct mlx5_ib_create_cq *driver;
	struct ib_uverbs_ex_create_cq *core = BEGIN(request, EX(CREATE_CQ), ex_create_cq,
						    sizeof(*driver), 8);

	driver = (void *)(core + 1);
	/* A resize ends the old ring with an entry, which must not stay for the next CQ. */
	memset((void *)ring, 0xff, 128);
	core->cqe = 63;
	core->comp_channel = -1;
	driver->cqe_size = 64;
	driver->flags = MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX;
	driver->uar_page_index = world.uar;
	set_address(request, &driver->buf_addr, ring);
	set_address(request, &driver->db_addr, record);
	request->undo = CMD(DESTROY_CQ);
}

static void resize_cq(struct request *request)
{
	struct mlx5_ib_resize_cq *driver;
	struct ib_uverbs_resize_cq *core =
		BEGIN(request, CMD(RESIZE_CQ), resize_cq, sizeof(*driver), 0);

	driver = (void *)(core + 1);
	set_fixed(request, &core->cq_handle, subject(request, "create_cq"));
	core->cqe = 255;
	driver->cqe_size = 64;
	set_address(request, &driver->buf_addr, other_ring);
}

static void create_srq(struct request *request)
{
	struct mlx5_ib_create_srq *driver;
	struct ib_uverbs_create_xsrq *core = begin(request, CMD(CREATE_XSRQ), sizeof(*core),
						   sizeof(*driver),
						   sizeof(struct ib_uverbs_create_srq_resp), 8);

	driver = (void *)(core + 1);
	core->pd_handle = world.end.pd->handle;
	core->max_wr = 15;
	core->max_sge = 1;
	core->xrcd_handle = xrcd_handle;
	core->cq_handle = world.end.cq->handle;
	set_address(request, &driver->buf_addr, ring);
	set_address(request, &driver->db_addr, record);
	request->undo = CMD(DESTROY_SRQ);
}

static void create_xrc_srq(struct request *request)
{
	create_srq(request);
	((struct ib_uverbs_create_xsrq *)request->body)->srq_type = IBV_SRQT_XRC;
}

static void modify_srq(struct request *request)
{
	struct ib_uverbs_modify_srq *core = begin(request, CMD(MODIFY_SRQ), sizeof(*core), 0, 0, 0);

	*core = (struct ib_uverbs_modify_srq){ 0, IBV_SRQ_LIMIT, 0, 3 };
	set_fixed(request, &core->srq_handle,
		  subject(request, random_below(2) ? "create_srq" : "create_xrc_srq"));
}

static struct ib_uverbs_ex_create_qp *begin_qp(struct request *request, u8 type, u32 driver)
{
	struct ib_uverbs_ex_create_qp *core = BEGIN(request, EX(CREATE_QP), ex_create_qp, driver,
						    sizeof(struct mlx5_ib_create_qp_resp));

	core->pd_handle = world.end.pd->handle;
	core->qp_type = type;
	request->undo = CMD(DESTROY_QP);
	return core;
}

static void create_qp_of(struct request *request, u8 type)
{
	struct mlx5_ib_create_qp *driver;
	struct ib_uverbs_ex_create_qp *core = begin_qp(request, type, sizeof(*driver));

	driver = (void *)(core + 1);
	core->send_cq_handle = world.end.cq->handle;
	core->recv_cq_handle = world.end.cq->handle;
	core->max_send_wr = 16;
	core->max_recv_wr = type == IBV_QPT_XRC_SEND ? 0 : 16;
	*driver = (struct mlx5_ib_create_qp){
		.sq_wqe_count = 64,
		.rq_wqe_count = core->max_recv_wr,
		.rq_wqe_shift = 5,
		.flags = MLX5_QP_FLAG_UAR_PAGE_INDEX | MLX5_QP_FLAG_SCATTER_CQE,
		.bfreg_index = world.uar,
	};
	set_address(request, &driver->buf_addr, ring);
	set_address(request, &driver->sq_buf_addr, other_ring);
	set_address(request, &driver->db_addr, record);
}

static void create_rc_qp(struct request *request)
{
	create_qp_of(request, IBV_QPT_RC);
}

static void create_raw_qp(struct request *request)
{
	create_qp_of(request, IBV_QPT_RAW_PACKET);
}

static void create_other_qp(struct request *request)
{
	static const u8 types[] = { IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_XRC_SEND };

	create_qp_of(request, types[random_below(ARRAY_SIZE(types))]);
}

static void create_rss_qp(struct request *request)
{
	struct mlx5_ib_create_qp_rss *driver;
	struct ib_uverbs_ex_create_qp *core =
		begin_qp(request, IBV_QPT_RAW_PACKET, sizeof(*driver));

	driver = (void *)(core + 1);
	core->comp_mask = IB_UVERBS_CREATE_QP_MASK_IND_TABLE;
	core->rwq_ind_tbl_handle = table->ind_tbl_handle;
	*driver = (struct mlx5_ib_create_qp_rss){ MLX5_RX_HASH_SRC_IPV4, MLX5_RX_HASH_FUNC_TOEPLITZ,
						  40 };
	mark(request, driver->rx_hash_key, sizeof(driver->rx_hash_key), BYTE_FIXED);
}

/* The kernel looks up the destination, so that stays the port's own. */
static void set_own_gid(struct request *request, u8 *gid)
{
	memcpy(gid, address_of(&world.end).grh.dgid.raw, 16);
	mark(request, gid, 16, BYTE_FIXED);
}

static void modify_qp(struct request *request)
{
	struct ib_uverbs_ex_modify_qp *core = BEGIN(request, EX(MODIFY_QP), ex_modify_qp,
						    sizeof(struct mlx5_ib_modify_qp), 16);
	u32 is_raw = !random_below(4), steps = random_below(3);

	core->base = (struct ib_uverbs_modify_qp){
		.dest = { .sgid_index = GID_V2_IPV4, .is_global = true, .port_num = PORT },
		.qp_access_flags = ALL_ACCESS,
		.path_mtu = IBV_MTU_1024,
		.port_num = PORT,
	};
	set_fixed(request, &core->base.qp_handle,
		  subject(request, is_raw ? "create_raw_qp" : "create_rc_qp"));
	set_own_gid(request, core->base.dest.dgid);
	mark(request, &core->base.alt_dest, sizeof(core->base.alt_dest), BYTE_FIXED);
	for (u32 step = 0; step <= steps; step++) {
		if (step)
			must(request_send(request));
		core->base.attr_mask = mask_of_step(is_raw ? IBV_QPT_RAW_PACKET : IBV_QPT_RC, step);
		core->base.qp_state = IBV_QPS_INIT + step;
	}
}

static void create_ah(struct request *request)
{
	struct ib_uverbs_create_ah *core = BEGIN(request, CMD(CREATE_AH), create_ah, 0,
						 sizeof(struct mlx5_ib_create_ah_resp));

	core->pd_handle = world.end.pd->handle;
	core->attr = (struct ib_uverbs_ah_attr){ .grh.sgid_index = GID_V2_IPV4, .is_global = true,
						 .port_num = PORT };
	set_own_gid(request, core->attr.grh.dgid);
	request->undo = CMD(DESTROY_AH);
}

static void create_wq(struct request *request)
{
	struct mlx5_ib_create_wq *driver;
	struct ib_uverbs_ex_create_wq *core = BEGIN(request, EX(CREATE_WQ), ex_create_wq,
						    sizeof(*driver), 8);

	driver = (void *)(core + 1);
	core->pd_handle = world.end.pd->handle;
	core->cq_handle = world.end.cq->handle;
	driver->rq_wqe_count = 16;
	driver->rq_wqe_shift = 4;
	set_address(request, &driver->buf_addr, ring);
	set_address(request, &driver->db_addr, record);
	request->undo = EX(DESTROY_WQ);
	request->handle_at = offsetof(struct ib_uverbs_ex_create_wq_resp, wq_handle);
}

/* The RDMA core leaks a reference when it refuses a state, so states stay within its range. */
static void modify_wq(struct request *request)
{
	struct ib_uverbs_ex_modify_wq *core = begin(request, EX(MODIFY_WQ), sizeof(*core), 8, 0, 0);

	core->attr_mask = IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_FLAGS;
	set_fixed(request, &core->wq_handle, subject(request, "create_wq"));
	set_fixed(request, &core->wq_state, random_below(3));
	set_fixed(request, &core->curr_wq_state, random_below(3));
}

static void create_table(struct request *request)
{
	struct ib_uverbs_ex_create_rwq_ind_table *core;

	core = BEGIN(request, EX(CREATE_RWQ_IND_TBL), ex_create_rwq_ind_table, 0, 8);
	request->core += 8;
	core->log_ind_tbl_size = 1;
	core->wq_handles[0] = wq->handle;
	core->wq_handles[1] = wq->handle;
	request->undo = EX(DESTROY_RWQ_IND_TBL);
	request->handle_at =
		offsetof(struct ib_uverbs_ex_create_rwq_ind_table_resp, ind_tbl_handle);
}

static void create_flow(struct request *request)
{
	struct ib_uverbs_create_flow *core = BEGIN(request, EX(CREATE_FLOW), create_flow, 0, 0);
	struct {
		struct ib_uverbs_flow_spec_eth ethernet;
		struct ib_uverbs_flow_spec_ipv4 ipv4;
		struct ib_uverbs_flow_spec_tcp_udp udp;
	} *specs = (void *)(core + 1);

	request->core += sizeof(*specs);
	core->qp_handle = raw_qp->handle;
	core->flow_attr.size = sizeof(*specs);
	core->flow_attr.num_of_specs = 3;
	core->flow_attr.port = PORT;
	specs->ethernet.type = IBV_FLOW_SPEC_ETH;
	specs->ethernet.size = sizeof(specs->ethernet);
	specs->ipv4.type = IBV_FLOW_SPEC_IPV4;
	specs->ipv4.size = sizeof(specs->ipv4);
	specs->udp.type = IBV_FLOW_SPEC_UDP;
	specs->udp.size = sizeof(specs->udp);
	specs->udp.val.dst_port = 77;
	specs->udp.mask.dst_port = 0xffff;
	request->undo = EX(DESTROY_FLOW);
	request->handle_at = offsetof(struct ib_uverbs_create_flow_resp, flow_handle);
}

const struct request_kind request_kinds[] = {
	CASE(open_context), CASE(query_device), CASE(alloc_pd), CASE(reg_mr), CASE(rereg_mr),
	CASE(alloc_mw), CASE(create_cq), CASE(resize_cq), CASE(create_srq), CASE(create_xrc_srq),
	CASE(modify_srq), CASE(create_rc_qp), CASE(create_raw_qp), CASE(create_other_qp),
	CASE(create_rss_qp), CASE(modify_qp), CASE(create_ah), CASE(create_wq), CASE(modify_wq),
	CASE(create_table), CASE(create_flow),
	{}
};

static u64 arena_new(size_t length, int fill)
{
	u8 *pages = pages_new(length + ARENA);

	must(mprotect(pages + length, ARENA, PROT_NONE));
	return (uintptr_t)memset(pages, fill, length);
}

void world_start(void)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_qp_init_attr_ex wish;
	struct end *end = &world.end;
	u32 handle;

	*end = end_new(false);
	wish = qp_wish(end, IBV_QPT_RAW_PACKET);
	raw_qp = ibv_create_qp_ex(end->context, &wish);
	if (!raw_qp)
		skip("the card has no raw packet QPs");
	wq = must_get(ibv_create_wq(end->context,
				    &(struct ibv_wq_init_attr){ NULL, IBV_WQT_RQ, 8, 1, end->pd,
								end->cq }));
	table = must_get(ibv_create_rwq_ind_table(end->context,
						  &(struct ibv_rwq_ind_table_init_attr){ 0, &wq }));
	/* Handles are given out in order, and the library does not show a domain's. */
	must_get(ibv_open_xrcd(end->context, &domain));
	xrcd_handle = table->ind_tbl_handle + 1;
	must(uar_alloc(end->context->cmd_fd, MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC, &world.uar,
		       &world.uar_offset, &handle));

	ring = arena_new(ARENA, 0xff);
	other_ring = arena_new(ARENA, 0xff);
	record = arena_new(PAGE, 0);
	world.read_only = pages_new(ARENA);
	must(mprotect(world.read_only, ARENA, PROT_READ));
}
