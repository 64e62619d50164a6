// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a process leaves behind, and what it sees when its device goes. */
#include <infiniband/mlx5dv.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "paging.h"

static struct link with_many_objects(void)
{
	struct link link = doomed_link_new();
	struct ibv_qp_init_attr_ex wish = qp_wish(&link.a, IBV_QPT_RAW_PACKET);
	struct ibv_qp *raw = ibv_create_qp_ex(link.a.context, &wish);

	must_get(ibv_alloc_mw(link.a.pd, IBV_MW_TYPE_2));
	srq_new(&link.a);
	if (raw)
		catch_all(raw);
	return link;
}

static enum ibv_wc_status write_all(struct link *link)
{
	return reach(link, IBV_WR_RDMA_WRITE, link->a.mr->rkey, (uintptr_t)link->a.buffer,
		     BUFFER_BYTES);
}

static long live(const char *create, const char *destroy)
{
	return commands_sent(create) - commands_sent(destroy);
}

static long live_objects(void)
{
	return live("CREATE_QP", "DESTROY_QP") + live("CREATE_CQ", "DESTROY_CQ") +
	       live("ALLOC_PD", "DEALLOC_PD") + live("ALLOC_UAR", "DEALLOC_UAR") +
	       live("CREATE_RMP", "DESTROY_RMP") + live("CREATE_TIR", "DESTROY_TIR");
}

/* The first round makes what the driver keeps for good. */
static void killed_under_traffic(void)
{
	long objects = 0;

	for (int round = 0; round < 4; round++) {
		int ready[2], status;
		pid_t child;

		must(pipe(ready));
		child = fork();
		if (!child) {
			struct link link = with_many_objects();

			require_eq(write(ready[1], "", 1), 1);
			while (!write_all(&link))
				;
			exit(1);
		}
		close(ready[1]);
		require_eq(read(ready[0], &status, 1), 1);
		usleep(random_below(50000));
		must(kill(child, SIGKILL));
		require_eq(waitpid(child, &status, 0), child);
		require(WIFSIGNALED(status));

		objects = round ? objects : live_objects();
		require_eq(live_objects(), objects);
		require_eq(read_number("reg_pages"), 0);
	}
}

/* Keeps a WRITE and its page faults in flight, until an event comes. */
static void fault_until_event(struct link *link)
{
	struct pollfd event = { link->a.context->async_fd, POLLIN };
	u8 *pages = small_pages_new(BUFFER_BYTES);
	struct ibv_sge sge = sge_of(&link->b, 0, BUFFER_BYTES);
	struct ibv_send_wr write = {
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = { (uintptr_t)pages, implicit_region(&link->a)->rkey },
	};
	struct ibv_wc wc = {};

	for (int done = 1, round = 0; !poll(&event, 1, 1);) {
		if (done && !wc.status) {
			must(madvise(pages, BUFFER_BYTES, MADV_DONTNEED));
			post(link->b.qp, write);
		}
		done = ibv_poll_cq(link->b.cq, 1, &wc);
		if (done && ++round == 3)
			dprintf(STDOUT_FILENO, "ready\n");
	}
}

/* tests/guest/open-contexts takes the device away meanwhile. */
static void outlive_the_device(void)
{
	struct link link = with_many_objects();
	char path[IBV_SYSFS_PATH_MAX];
	struct ibv_async_event event;

	must(write_all(&link));
	snprintf(path, sizeof(path), "%s", link.a.context->device->ibdev_path);
	fault_until_event(&link);
	/* The WRITE may fail first, as the device's objects go one by one. */
	do {
		must(ibv_get_async_event(link.a.context, &event));
		ibv_ack_async_event(&event);
	} while (event.event_type != IBV_EVENT_DEVICE_FATAL);

	/* The doorbell and the clock are no longer the card's, and touching them does no harm. */
	while (!access(path, F_OK))
		usleep(100000);
	post_send(&link.a, sge_of(&link.a, 0, 8));
	must(ibv_query_rt_values_ex(link.a.context,
				    &(struct ibv_values_ex){ IBV_VALUES_MASK_RAW_CLOCK }));
	require(!ibv_alloc_pd(link.a.context));
	require_eq(errno, EIO);
	ibv_close_device(link.a.context);
}

const struct test_case lifetime_cases[] = {
	CASE(killed_under_traffic),
	{}
};

static void show_blueflame(void)
{
	struct mlx5dv_qp queues = {};
	struct mlx5dv_obj object = { .qp = { link_new(IBV_QPT_RC).a.qp, &queues } };

	must(mlx5dv_init_obj(&object, MLX5DV_OBJ_QP));
	printf("BlueFlame: %s\n", queues.bf.size ? "yes" : "no");
}

const struct test_case helper_cases[] = {
	CASE(show_blueflame),
	CASE(outlive_the_device),
	{}
};
