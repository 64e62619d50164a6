// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A process's own commands: what they may reach, and what is left of them. */
#include <grp.h>
#include <sys/wait.h>

#include "command.h"

#define NOBODY 65534

/* The key cache keeps keys for a while. */
static long live_objects(void)
{
	return order("count objects") - order("count mkeys");
}

static void require_refused(const struct devx *devx, struct command command, int error)
{
	require(!create(devx, &command));
	require_eq(errno, error);
}

/* The card would take these addresses as physical ones, had the driver not set the umem bits. */
static void devx_addresses_lie_in_umems(void)
{
	struct devx devx = devx_new();
	struct command key = key_command(&devx), cq = cq_command(&devx), rmp = rmp_command(&devx);
	struct link link = { devx.end, end_new(true) };
	struct command qp = qp_command(&devx, devx.cqn);
	struct mlx5dv_devx_obj *objects[4];

	link.a.qp = qp_new(&link.a, qp_wish(&link.a, IBV_QPT_RC));
	link.b.qp = qp_new(&link.b, qp_wish(&link.b, IBV_QPT_RC));
	link_connect(&link);
	objects[0] = must_get(create(&devx, &key));
	require_reachable(&link, get_field(key.out, NUMBER, 24) << 8, 0, devx.pages, UMEM_BYTES);
	objects[1] = must_get(create(&devx, &cq));
	objects[2] = must_get(create(&devx, &qp));
	objects[3] = must_get(create(&devx, &rmp));
	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		require(mlx5dv_devx_umem_dereg(devx.umem));
		must(mlx5dv_devx_obj_destroy(objects[i]));
	}
	must(mlx5dv_devx_umem_dereg(devx.umem));
}

static void devx_refusals_change_nothing(void)
{
	struct devx devx = devx_new(), other = devx_new();
	struct command cq = cq_command(&devx), bad;
	struct mlx5dv_devx_obj *object = must_get(create(&devx, &cq));
	long objects = live_objects(), sent = order("count commands");
	u32 cqn = get_field(cq.out, NUMBER, 24);

	must(system("dmesg --clear"));
	require_refused(&devx, command_new(CREATE_QP, 16), EINVAL);
	require_refused(&devx, command_new(CREATE_SRQ, 272), EINVAL);
	require_refused(&devx, command_on(QUERY_CQ, cqn), EINVAL);
	bad = cq;
	set_field(bad.in, TUNNEL, 16, 1);
	require_refused(&devx, bad, EINVAL);
	bad = command_on(QUERY_CQ, other.cqn);
	require_eq(query(object, &bad), EINVAL);
	bad = command_on(QUERY_QP, cqn);
	require_eq(query(object, &bad), EINVAL);
	bad = command_new(ALLOC_PD, 16);
	require_eq(mlx5dv_devx_general_cmd(devx.end.context, bad.in, 16, bad.out, 16), EINVAL);
	/* The netdev may send a few meanwhile. */
	require(order("count commands") - sent < 7);

	/* The uid is the driver's to write, so firmware keeps another's umem closed. */
	bad = cq_command(&devx);
	set_field(bad.in, CQ_UMEM, 32, other.umem->umem_id);
	require(!create(&devx, &bad));
	require_eq(errno, EREMOTEIO);
	require(bad.out[0]);
	require_eq(live_objects(), objects);
	must(system("! dmesg | grep mlx5"));

	bad = command_on(QUERY_CQ, cqn);
	set_field(bad.in, UID, 16, 0xffff);
	must(query(object, &bad));
	require_eq(get_field(bad.out + 0x10, 0x63, 5), 6);
}

static void devx_reaches_verbs_objects(void)
{
	struct devx devx = devx_new();
	struct ibv_qp *qp = qp_new(&devx.end, qp_wish(&devx.end, IBV_QPT_RC));
	struct command command = command_on(QUERY_QP, qp->qp_num);

	devx.end.qp = qp;
	qp_connect(qp, &devx.end);
	must(mlx5dv_devx_qp_query(qp, command.in, 16, command.out, command.out_length));
	require_eq(get_field(command.out + 0x18, 0, 4), 3);
	command = command_on(QUERY_QP, qp->qp_num + 1);
	require_eq(mlx5dv_devx_qp_query(qp, command.in, 16, command.out, 512), EINVAL);
	command = command_on(QUERY_CQ, devx.cqn);
	must(mlx5dv_devx_cq_query(devx.end.cq, command.in, 16, command.out, 512));
	command = command_on(QP_TO_RESET, qp->qp_num);
	must(mlx5dv_devx_qp_modify(qp, command.in, 16, command.out, 16));
	must(ibv_destroy_qp(qp));
}

static void leave_users_behind(void)
{
	struct devx devx = devx_new();
	struct command cq = cq_command(&devx), qp;
	struct mlx5dv_devx_obj *object = must_get(create(&devx, &cq));

	qp = qp_command(&devx, get_field(cq.out, NUMBER, 24));
	must_get(create(&devx, &qp));
	require(mlx5dv_devx_obj_destroy(object));
	cq = command_on(QUERY_CQ, get_field(cq.out, NUMBER, 24));
	must(query(object, &cq));
	must(ibv_dereg_mr(devx.end.mr));
	require(ibv_dealloc_pd(devx.end.pd));
	/* The close begins with a refusal too. */
	order("refuse-once 0x501");
}

static void in_child(void (*run)(void))
{
	int status;

	fflush(stdout);
	if (!fork()) {
		run();
		fflush(stdout);
		_exit(0);
	}
	wait(&status);
	must(status);
}

static void devx_refused_destroys_end_with_the_process(void)
{
	long objects;

	devx_new();
	objects = live_objects();
	must(system("dmesg --clear"));
	in_child(leave_users_behind);
	require_eq(live_objects(), objects);
	must(system("! dmesg | grep mlx5"));
}

static void devx_can_be_turned_off(void)
{
	struct mlx5dv_context_attr wish = { MLX5DV_CONTEXT_FLAGS_DEVX };
	struct devx earlier = devx_new();
	struct command command = command_new(ALLOC_PD, 16);
	struct ibv_context *refused;
	struct link link;
	int error;

	must(system("echo 0 >/sys/module/mlx5_rdma/parameters/devx"));
	refused = mlx5dv_open_device(earlier.end.context->device, &wish);
	error = errno;
	link = link_new(IBV_QPT_RC);
	must(system("echo 1 >/sys/module/mlx5_rdma/parameters/devx"));
	require(!refused);
	require_eq(error, EOPNOTSUPP);
	require_refused(&(struct devx){ link.a }, command, EOPNOTSUPP);
	require_reachable(&link, link.a.mr->rkey, (uintptr_t)link.a.buffer, link.a.buffer, PAGE);
	must_get(create(&earlier, &command));
}

static struct command valid_command(const struct devx *devx)
{
	static const enum opcode plain[] = { ALLOC_PD, ALLOC_TRANSPORT_DOMAIN, ALLOC_FLOW_COUNTER };

	switch (random_below(6)) {
	case 0:
		return cq_command(devx);
	case 1:
		return qp_command(devx, devx->cqn);
	case 2:
		return rmp_command(devx);
	case 3:
		return key_command(devx);
	case 4:
		return command_new(plain[random_below(ARRAY_SIZE(plain))], 16);
	default:
		return command_new(random_below(0xd00), 16 + random_below(496));
	}
}

static void bend(struct command *command)
{
	for (u32 changes = random_below(4); changes; changes--)
		command->in[random_below(command->in_length)] ^= 1 << random_below(8);
	if (!random_below(8))
		command->in_length = 1 + random_below(sizeof(command->in));
	if (!random_below(8))
		command->out_length = 1 + random_below(sizeof(command->out));
}

/* A kind's modifies and queries are among the next dozen opcodes. */
static int use_badly(struct mlx5dv_devx_obj *object, const struct command *made)
{
	struct command command = command_on(get_field(made->in, OPCODE, 16) + random_below(12),
					    get_field(made->out, NUMBER, 24));

	command.in_length = random_below(2) ? 16 : 272;
	bend(&command);
	if (random_below(2))
		return query(object, &command);
	return mlx5dv_devx_obj_modify(object, command.in, command.in_length, command.out,
				      command.out_length);
}

static void send_malformed_commands(void)
{
	long count = atol(getenv("REQUESTS") ?: "20000"), refused = 0;
	struct devx devx;

	must(system("chmod a+rw /dev/infiniband/uverbs*"));
	must(setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY));
	devx = devx_new();
	for (long sent = 0; sent < count; sent++) {
		struct command command = valid_command(&devx);
		struct mlx5dv_devx_obj *object;

		note_progress();
		bend(&command);
		if (!random_below(16)) {
			refused += !!mlx5dv_devx_general_cmd(devx.end.context, command.in,
							     command.in_length, command.out,
							     command.out_length);
			continue;
		}
		object = create(&devx, &command);
		refused += !object;
		if (!object)
			continue;
		refused += !!use_badly(object, &command);
		sent++;
		/* Some are left to the close. */
		if (random_below(64))
			mlx5dv_devx_obj_destroy(object);
	}
	printf("%ld of %ld commands were refused\n", refused, count);
	require(refused > count / 4 && refused < count * 9 / 10);
}

static void devx_malformed_commands(void)
{
	long objects, keys;

	devx_new();
	objects = live_objects();
	keys = order("count enabled_mkeys");
	must(system("dmesg --clear"));
	in_child(send_malformed_commands);
	require_eq(live_objects(), objects);
	require_eq(order("count enabled_mkeys"), keys);
	must(system("! dmesg | grep mlx5_rdma"));
}

const struct test_case devx_cases[] = {
	CASE(devx_addresses_lie_in_umems),
	CASE(devx_refusals_change_nothing, "mlx5_ib writes beyond a short input"),
	CASE(devx_reaches_verbs_objects),
	CASE(devx_refused_destroys_end_with_the_process, "mlx5_ib logs them, or leaks"),
	CASE(devx_can_be_turned_off, "mlx5_ib has no such parameter"),
	{}
};

const struct test_case malformed_devx_cases[] = {
	CASE(devx_malformed_commands, "mlx5_ib writes beyond a short input"),
	{}
};
