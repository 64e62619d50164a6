// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* DC through verbs: one initiator reaches any target that has its key. */
#include <infiniband/mlx5dv.h>

#include "paging.h"

#define KEY 0x1122334455667788

struct dc {
	/* The target is `a`. */
	struct link link;
	struct ibv_srq *srq;
	struct ibv_ah *ah;
};

static struct ibv_qp *dc_qp_new(const struct end *end, struct ibv_srq *srq)
{
	struct mlx5dv_qp_init_attr kind = { MLX5DV_QP_INIT_ATTR_MASK_DC };
	struct ibv_qp_init_attr_ex wish = qp_wish(end, IBV_QPT_DRIVER);
	struct ibv_qp *qp;

	wish.srq = srq;
	wish.cap.max_recv_wr = 0;
	wish.cap.max_recv_sge = 0;
	if (srq) {
		kind.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCT;
		kind.dc_init_attr.dct_access_key = KEY;
	} else {
		kind.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCI;
		wish.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		wish.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE |
				      IBV_QP_EX_WITH_RDMA_READ;
	}
	qp = mlx5dv_create_qp(end->context, &wish, &kind);
	if (!qp && errno == EOPNOTSUPP)
		skip("the card has no DC");
	return must_get(qp);
}

static void move(struct ibv_qp *qp, const struct end *peer, enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = attr_towards(peer);

	attr.qp_state = state;
	must(ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask));
}

static void start_initiator(struct dc *dc)
{
	struct ibv_qp *dci = dc->link.b.qp;

	move(dci, &dc->link.a, IBV_QPS_RESET, 0);
	move(dci, &dc->link.a, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT);
	move(dci, &dc->link.a, IBV_QPS_RTR, IBV_QP_PATH_MTU | IBV_QP_AV);
	move(dci, &dc->link.a, IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
}

static struct dc dc_new(void)
{
	struct dc dc = { { end_new(false), end_new(true) } };
	struct ibv_ah_attr target = address_of(&dc.link.a);
	struct ibv_qp *dct;

	dc.srq = srq_new(&dc.link.a);
	dct = dc_qp_new(&dc.link.a, dc.srq);
	move(dct, &dc.link.b, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	move(dct, &dc.link.b, IBV_QPS_RTR, IBV_QP_PATH_MTU | IBV_QP_AV | IBV_QP_MIN_RNR_TIMER);
	dc.link.a.qp = dct;
	dc.link.b.qp = dc_qp_new(&dc.link.b, NULL);
	dc.ah = must_get(ibv_create_ah(dc.link.b.pd, &target));
	start_initiator(&dc);
	return dc;
}

/* Moves the whole of a buffer between the two regions. */
static enum ibv_wc_status run(const struct dc *dc, enum ibv_wr_opcode opcode, u64 key,
			      const struct ibv_mr *local, const struct ibv_mr *remote)
{
	struct ibv_qp_ex *dci = ibv_qp_to_qp_ex(dc->link.b.qp);

	ibv_wr_start(dci);
	dci->wr_flags = IBV_SEND_SIGNALED;
	if (opcode == IBV_WR_SEND)
		ibv_wr_send(dci);
	else if (opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(dci, remote->rkey, (uintptr_t)remote->addr);
	else
		ibv_wr_rdma_write(dci, remote->rkey, (uintptr_t)remote->addr);
	mlx5dv_wr_set_dc_addr(mlx5dv_qp_ex_from_ibv_qp_ex(dci), dc->ah, dc->link.a.qp->qp_num, key);
	ibv_wr_set_sge(dci, local->lkey, (uintptr_t)local->addr, BUFFER_BYTES);
	must(ibv_wr_complete(dci));
	return next_completion(dc->link.b.cq).status;
}

static void move_data(const struct dc *dc, struct ibv_mr *local, struct ibv_mr *remote, bool evicts)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						      IBV_WR_SEND };
	struct ibv_sge sge = { (uintptr_t)remote->addr, BUFFER_BYTES, remote->lkey };
	struct ibv_recv_wr receive = { .sg_list = &sge, .num_sge = 1 }, *bad;

	must(ibv_post_srq_recv(dc->srq, &receive, &bad));
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		scramble(local->addr, BUFFER_BYTES);
		if (evicts) {
			evict(local->addr, BUFFER_BYTES);
			evict(remote->addr, BUFFER_BYTES);
		}
		require_eq(run(dc, opcodes[i], KEY, local, remote), IBV_WC_SUCCESS);
		must(memcmp(local->addr, remote->addr, BUFFER_BYTES));
	}
	require_eq(await(dc->link.a.cq).byte_len, BUFFER_BYTES);
}

static void dc_moves_data(void)
{
	struct dc dc = dc_new();

	move_data(&dc, dc.link.b.mr, dc.link.a.mr, false);
	must(ibv_destroy_qp(dc.link.a.qp));
	must(ibv_destroy_srq(dc.srq));
}

static void dc_checks_its_key(void)
{
	struct dc dc = dc_new();
	struct link *link = &dc.link;
	u8 *before = memcpy(pages_new(BUFFER_BYTES), link->a.buffer, BUFFER_BYTES);

	require(run(&dc, IBV_WR_RDMA_WRITE, KEY ^ 1ULL << 40, link->b.mr, link->a.mr));
	must(memcmp(link->a.buffer, before, BUFFER_BYTES));
	start_initiator(&dc);
	move_data(&dc, link->b.mr, link->a.mr, false);
}

static void paged_dc(void)
{
	struct dc dc;
	long faults;

	require_paging();
	dc = dc_new();
	faults = faults_answered();
	move_data(&dc, paged_region(&dc.link.b, small_pages_new(BUFFER_BYTES), BUFFER_BYTES, 0),
		  paged_region(&dc.link.a, small_pages_new(BUFFER_BYTES), BUFFER_BYTES, 0), true);
	require(faults_answered() >= faults + 3);
}

static void dc_target_waits_for_its_drain(void)
{
	struct dc dc = dc_new();
	double start = seconds();

	order("delay-drain 1500");
	must(ibv_destroy_qp(dc.link.a.qp));
	require(seconds() - start > 1.4);
}

const struct test_case dc_cases[] = {
	CASE(dc_moves_data),
	CASE(paged_dc),
	CASE(dc_target_waits_for_its_drain),
	{}
};

/* The request is lost, which the model reports. */
const struct test_case dc_key_cases[] = {
	CASE(dc_checks_its_key),
	{}
};
