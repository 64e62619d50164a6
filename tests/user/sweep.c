// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A tour of every verb of a process, with each of its commands, UMRs or allocations failing. */
#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <pthread.h>
#include <sys/wait.h>

#include "paging.h"

#define FAIL_NTH "/proc/thread-self/fail-nth"

static void visit_memory(const struct end *end)
{
	u8 *pages = pages_new(4 * PAGE);
	struct ibv_mr *mr = must_get(ibv_reg_mr(end->pd, pages, PAGE, ALL_ACCESS));
	struct ibv_sge sge = { (uintptr_t)pages, PAGE };

	must(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_LOCAL_WRITE));
	/* DMA debugging reports a page that is mapped twice. */
	must(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, pages + PAGE, 2 * PAGE, 0));
	must(ibv_dereg_mr(mr));
	must(ibv_dereg_mr(paged_region(end, pages, 4 * PAGE, 0)));
	mr = implicit_region(end);
	sge.lkey = mr->lkey;
	must(ibv_advise_mr(end->pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH,
			   &sge, 1));
	must(ibv_dereg_mr(mr));
	must(ibv_dealloc_mw(must_get(ibv_alloc_mw(end->pd, IBV_MW_TYPE_2))));
}

static void visit_xrc(const struct end *end)
{
	struct ibv_xrcd *xrcd = xrcd_new(end);
	struct ibv_qp_init_attr_ex wish = {
		.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = xrcd,
	};

	must(ibv_destroy_qp(must_get(ibv_create_qp_ex(end->context, &wish))));
	must(ibv_destroy_srq(xrc_srq_new(end, xrcd)));
	must(ibv_close_xrcd(xrcd));
}

static void visit_ethernet(const struct end *end)
{
	struct ibv_wq_init_attr queue = { .wq_type = IBV_WQT_RQ, .max_wr = 4, .max_sge = 1,
					  .pd = end->pd, .cq = end->cq };
	struct ibv_qp *raw = qp_new(end, qp_wish(end, IBV_QPT_RAW_PACKET));
	struct ibv_wq *wq = must_get(ibv_create_wq(end->context, &queue));
	struct ibv_rwq_ind_table_init_attr table = { .ind_tbl = &wq };

	qp_connect(raw, end);
	must(ibv_modify_qp_rate_limit(raw, &(struct ibv_qp_rate_limit_attr){ 1000 }));
	must(ibv_destroy_flow(catch_all(raw)));
	must(ibv_destroy_qp(raw));
	must(ibv_modify_wq(wq, &(struct ibv_wq_attr){ IBV_WQ_ATTR_STATE, IBV_WQS_RDY }));
	must(ibv_destroy_rwq_ind_table(must_get(ibv_create_rwq_ind_table(end->context, &table))));
	must(ibv_destroy_wq(wq));
}

static void tour(void)
{
	struct end end = end_new(false);

	end.qp = qp_new(&end, qp_wish(&end, IBV_QPT_RC));
	qp_connect(end.qp, &end);
	must(ibv_resize_cq(end.cq, 2000));
	must(ibv_destroy_srq(srq_new(&end)));
	visit_memory(&end);
	visit_xrc(&end);
	visit_ethernet(&end);
}

static int *allocations_left;

static void note_allocations_left(void)
{
	char text[16] = "";

	if (read(open(FAIL_NTH, O_RDONLY), text, sizeof(text) - 1) > 0)
		*allocations_left = atoi(text);
}

/* What the process leaves behind is destroyed before it is reaped. */
static bool tour_passes(int failing_allocation)
{
	int status;

	if (!fork()) {
		if (failing_allocation) {
			atexit(note_allocations_left);
			dprintf(open(FAIL_NTH, O_WRONLY), "%d", failing_allocation);
		}
		tour();
		exit(0);
	}
	wait(&status);
	require(WIFEXITED(status));
	forget_failure();
	return !status;
}

/* The first open makes mlx5_core test write combining, and it frees what it fails to destroy. */
static void sweep(const char *how)
{
	must(system("ibv_devinfo >/dev/null"));
	for (int nth = 1;; nth++) {
		u64 injected = order("count injected");
		char line[32];
		bool has_passed;

		snprintf(line, sizeof(line), "%s %d 1", how, nth);
		order(line);
		has_passed = tour_passes(0);
		order("behave");
		if (order("count injected") == injected) {
			require(has_passed && nth > 8);
			printf("%d steps\n", nth - 1);
			return;
		}
	}
}

static void sweep_commands(void)
{
	sweep("fail-commands");
}

static void sweep_umrs(void)
{
	sweep("fail-umrs");
}

struct registrar {
	pthread_t thread;
	struct ibv_pd *pd;
	u8 *pages;
	struct ibv_mr *mr;
};

/* The second registration finds a key in the cache, and so needs a UMR. */
static void *register_twice(void *data)
{
	struct registrar *self = data;

	self->mr = ibv_reg_mr(self->pd, self->pages, PAGE, ALL_ACCESS);
	if (self->mr) {
		must(ibv_dereg_mr(self->mr));
		self->mr = ibv_reg_mr(self->pd, self->pages, PAGE, ALL_ACCESS);
	}
	return NULL;
}

static void failed_umr_spares_others(void)
{
	struct link link = link_new(IBV_QPT_RC);
	int rounds = atoi(getenv("ROUNDS") ?: "5");
	u64 injected = order("count injected");
	struct registrar all[8];

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		all[i] = (struct registrar){ .pd = link.a.pd, .pages = pages_new(PAGE) };
	for (int round = 0; round < rounds; round++) {
		int failures = 0;
		char line[32];

		snprintf(line, sizeof(line), "fail-umrs %u 1", 1 + random_below(ARRAY_SIZE(all)));
		order(line);
		for (struct registrar *one = all; one < all + ARRAY_SIZE(all); one++)
			must(pthread_create(&one->thread, NULL, register_twice, one));
		for (struct registrar *one = all; one < all + ARRAY_SIZE(all); one++)
			must(pthread_join(one->thread, NULL));
		for (struct registrar *one = all; one < all + ARRAY_SIZE(all); one++) {
			failures += !one->mr;
			if (!one->mr)
				continue;
			require_reachable(&link, one->mr->rkey, (uintptr_t)one->pages, one->pages,
					  PAGE);
			must(ibv_dereg_mr(one->mr));
		}
		require(failures <= 1);
	}
	require_eq(order("count injected"), injected + rounds);
}

static void sweep_allocations(void)
{
	int nth;

	if (access(FAIL_NTH, F_OK))
		skip("the kernel cannot fail an allocation");
	must(system("ibv_devinfo >/dev/null"));
	allocations_left = must_get(mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	for (nth = 1; !*allocations_left; nth++) {
		bool has_passed = tour_passes(nth);

		require(!*allocations_left || (has_passed && nth > 8));
	}
	printf("%d steps\n", nth - 2);
}

const struct test_case sweep_cases[] = {
	CASE(sweep_commands),
	CASE(sweep_umrs),
	CASE(failed_umr_spares_others),
	CASE(sweep_allocations),
	{}
};
