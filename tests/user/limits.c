// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A process can create whatever the device advertises, each limit by itself. */
#include <infiniband/mlx5dv.h>

#include "link.h"

static struct ibv_device_attr_ex limits_of(const struct end *end)
{
	struct ibv_device_attr_ex limits;

	must(ibv_query_device_ex(end->context, NULL, &limits));
	return limits;
}

static void try_qp(const struct end *end, enum ibv_qp_type type, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr_ex wish = qp_wish(end, type);

	wish.cap = cap;
	must(ibv_destroy_qp(qp_new(end, wish)));
}

static void try_srq(const struct end *end, u32 requests, u32 sges)
{
	struct ibv_srq_init_attr wish = { .attr = { requests, sges } };

	must(ibv_destroy_srq(must_get(ibv_create_srq(end->pd, &wish))));
}

static void try_read_depths(const struct end *end, const struct ibv_device_attr *limits)
{
	struct ibv_qp *qp = qp_new(end, qp_wish(end, IBV_QPT_RC));
	struct ibv_qp_attr attr = attr_towards(end);

	attr.max_rd_atomic = limits->max_qp_init_rd_atom;
	attr.max_dest_rd_atomic = limits->max_qp_rd_atom;
	for (u32 step = 0; step < 3; step++) {
		attr.qp_state = IBV_QPS_INIT + step;
		must(ibv_modify_qp(qp, &attr, mask_of_step(IBV_QPT_RC, step)));
	}
}

static void try_hashing(const struct end *end, u32 size)
{
	struct ibv_wq_init_attr wish = { .max_wr = 4, .max_sge = 1, .pd = end->pd, .cq = end->cq };
	struct ibv_wq *wq = must_get(ibv_create_wq(end->context, &wish));
	struct ibv_rwq_ind_table_init_attr table = {
		.log_ind_tbl_size = __builtin_ctz(size),
		.ind_tbl = must_get(calloc(size, sizeof(wq))),
	};

	for (u32 i = 0; i < size; i++)
		table.ind_tbl[i] = wq;
	must_get(ibv_create_rwq_ind_table(end->context, &table));
}

static void advertised_queues_can_be_made(void)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	struct end end = end_new(false);
	struct ibv_device_attr_ex all = limits_of(&end);
	const struct ibv_device_attr *limits = &all.orig_attr;
	u32 requests = limits->max_qp_wr, sges = limits->max_sge;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		try_qp(&end, types[i], (struct ibv_qp_cap){ requests, requests, 1, 1 });
		try_qp(&end, types[i], (struct ibv_qp_cap){ 1, 1, sges, sges });
	}
	try_qp(&end, IBV_QPT_RC, (struct ibv_qp_cap){ 1, 1, limits->max_sge_rd, 1 });
	try_srq(&end, limits->max_srq_wr, 1);
	try_srq(&end, 1, limits->max_srq_sge);
	end.qp = qp_new(&end, qp_wish(&end, IBV_QPT_RC));
	try_read_depths(&end, limits);
	if (all.rss_caps.max_rwq_indirection_table_size)
		try_hashing(&end, all.rss_caps.max_rwq_indirection_table_size);
	must(ibv_modify_cq(end.cq, &(struct ibv_modify_cq_attr){
		IBV_CQ_ATTR_MODERATE,
		{ all.cq_mod_caps.max_cq_count, all.cq_mod_caps.max_cq_period }
	}));
}

/* Its ring is 256 MiB. */
static void advertised_cq_can_be_made(void)
{
	struct end end = end_new(false);

	must_get(ibv_create_cq(end.context, limits_of(&end).orig_attr.max_cqe, NULL, NULL, 0));
}

#define SHOW(kind, of, name) printf("%s %s = %#llx\n", kind, #name, (u64)(of).name)

/* What only a process learns, for the comparison of the two drivers. */
static void user_facts(void)
{
	struct end end = end_new(false);
	struct ibv_device_attr_ex verbs = limits_of(&end);
	struct mlx5dv_context own = { .comp_mask = ~0ULL };

	SHOW("verbs", verbs, tso_caps.max_tso);
	SHOW("verbs", verbs, tso_caps.supported_qpts);
	SHOW("verbs", verbs, rss_caps.rx_hash_fields_mask);
	SHOW("verbs", verbs, rss_caps.rx_hash_function);
	SHOW("verbs", verbs, packet_pacing_caps.qp_rate_limit_min);
	SHOW("verbs", verbs, packet_pacing_caps.qp_rate_limit_max);
	SHOW("verbs", verbs, packet_pacing_caps.supported_qpts);
	SHOW("verbs", verbs, odp_caps.per_transport_caps.rc_odp_caps);
	SHOW("verbs", verbs, xrc_odp_caps);

	must(mlx5dv_query_device(end.context, &own));
	for (int bit = 0; bit < 64; bit++)
		printf("mlx5dv flags bit %d = %d\n", bit, (int)(own.flags >> bit & 1));
	SHOW("mlx5dv", own, comp_mask);
	SHOW("mlx5dv", own, cqe_comp_caps.max_num);
	SHOW("mlx5dv", own, cqe_comp_caps.supported_format);
	SHOW("mlx5dv", own, sw_parsing_caps.sw_parsing_offloads);
	SHOW("mlx5dv", own, striding_rq_caps.supported_qpts);
	SHOW("mlx5dv", own, tunnel_offloads_caps);
	SHOW("mlx5dv", own, max_dynamic_bfregs);
	SHOW("mlx5dv", own, max_clock_info_update_nsec);
	SHOW("mlx5dv", own, flow_action_flags);
	SHOW("mlx5dv", own, dc_odp_caps);
	SHOW("mlx5dv", own, num_lag_ports);
	SHOW("mlx5dv", own, sig_caps.block_size);
	SHOW("mlx5dv", own, dci_streams_caps.max_log_num_concurent);
	SHOW("mlx5dv", own, max_wr_memcpy_length);
	SHOW("mlx5dv", own, crypto_caps.flags);
	SHOW("mlx5dv", own, max_dc_rd_atom);
	printf("mlx5dv has_clock = %d\n", !!own.hca_core_clock);
}

const struct test_case limit_cases[] = {
	CASE(advertised_queues_can_be_made),
	{}
};

const struct test_case long_limit_cases[] = {
	CASE(advertised_cq_can_be_made),
	CASE(user_facts),
	{}
};
