// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* DEVX's events and its queries that do not wait, both of which arrive in files. */
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "command.h"

#define COMM_ESTABLISHED	2
#define EVENT_BYTES		64
#define CHANNEL_BYTES		MIB
#define MAX_SUBSCRIPTIONS	256

struct watched {
	struct devx devx;
	struct mlx5dv_devx_obj *qp;
	u32 qpn;
};

struct message {
	u64 tag;
	u8 data[512];
};

static struct watched watched_new(void)
{
	struct watched watched = { devx_new() };
	struct command command = qp_command(&watched.devx, watched.devx.cqn);

	watched.qp = must_get(create(&watched.devx, &command));
	watched.qpn = get_field(command.out, NUMBER, 24);
	return watched;
}

static struct mlx5dv_devx_event_channel *channel_new(const struct watched *watched, int flags)
{
	struct mlx5dv_devx_event_channel *channel =
		must_get(mlx5dv_devx_create_event_channel(watched->devx.end.context, flags));

	must(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	return channel;
}

static int subscribe(struct mlx5dv_devx_event_channel *channel, struct mlx5dv_devx_obj *object,
		     u64 cookie)
{
	u16 type = COMM_ESTABLISHED;

	return mlx5dv_devx_subscribe_devx_event(channel, object, sizeof(type), &type, cookie);
}

static bool becomes_readable(int fd, int milliseconds)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, milliseconds) == 1;
}

/* Returns the length, or a negative errno. */
static int take(int fd, struct message *message, size_t room)
{
	int length = read(fd, message, room);

	return length < 0 ? -errno : length;
}

/* Raises so many events for every QP, and waits until they have been delivered. */
static void raise_events(const struct watched *watched, u32 count)
{
	struct mlx5dv_devx_event_channel *channel = channel_new(watched, 0);
	int fd = eventfd(0, 0);

	must(mlx5dv_devx_subscribe_devx_event_fd(channel, fd, watched->qp, COMM_ESTABLISHED));
	while (count--) {
		eventfd_t signals;

		order("burst 1");
		require(becomes_readable(fd, 10000));
		must(eventfd_read(fd, &signals));
		require_eq(signals, 1);
	}
	mlx5dv_devx_destroy_event_channel(channel);
	close(fd);
}

static void devx_events_reach_their_subscribers(void)
{
	struct watched watched = watched_new();
	struct mlx5dv_devx_event_channel *full = channel_new(&watched, 0),
		*brief = channel_new(&watched, MLX5DV_DEVX_CREATE_EVENT_CHANNEL_FLAGS_OMIT_EV_DATA);
	u16 partly_unknown[] = { COMM_ESTABLISHED, 0x1ff };
	struct message message;

	require_eq(mlx5dv_devx_subscribe_devx_event(full, watched.qp, sizeof(partly_unknown),
						    partly_unknown, 1), EINVAL);
	must(subscribe(full, watched.qp, 7));
	must(subscribe(brief, watched.qp, 8));
	require_eq(take(full->fd, &message, sizeof(message)), -EAGAIN);
	raise_events(&watched, 2);
	require(becomes_readable(full->fd, 10000) && becomes_readable(brief->fd, 10000));
	require_eq(take(full->fd, &message, EVENT_BYTES), -EINVAL);
	for (int i = 0; i < 2; i++) {
		require(becomes_readable(full->fd, 10000));
		require_eq(take(full->fd, &message, sizeof(message)), sizeof(u64) + EVENT_BYTES);
		require_eq(message.tag, 7);
		require_eq(message.data[1], COMM_ESTABLISHED);
		require_eq(get_field(message.data, 0x1c8, 24), watched.qpn);
	}
	require_eq(take(brief->fd, &message, sizeof(message)), sizeof(u64));
	require_eq(message.tag, 8);
	require(!becomes_readable(full->fd, 0) && !becomes_readable(brief->fd, 0));
}

/* The card reuses a number at once. */
static void devx_events_end_with_their_object(void)
{
	struct watched watched = watched_new(), heir = { devx_new() };
	struct mlx5dv_devx_event_channel *channel = channel_new(&watched, 0);
	struct command command = qp_command(&heir.devx, heir.devx.cqn);

	must(subscribe(channel, watched.qp, 1));
	must(mlx5dv_devx_obj_destroy(watched.qp));
	heir.qp = must_get(create(&heir.devx, &command));
	require_eq(get_field(command.out, NUMBER, 24), watched.qpn);
	raise_events(&heir, 1);
	require(!becomes_readable(channel->fd, 100));
}

static void devx_events_are_bounded(void)
{
	const u32 most = CHANNEL_BYTES / EVENT_BYTES;
	struct watched watched = watched_new();
	struct mlx5dv_devx_event_channel *channel = channel_new(&watched, 0);
	struct message message;
	u32 count = 0;

	for (int i = 1; i < MAX_SUBSCRIPTIONS; i++)
		must(subscribe(channel, watched.qp, i));
	raise_events(&watched, most / (MAX_SUBSCRIPTIONS - 1) + 2);
	must(subscribe(channel, watched.qp, 0));
	require_eq(subscribe(channel, watched.qp, 0), ENOSPC);
	require_eq(take(channel->fd, &message, sizeof(message)), -EOVERFLOW);
	while (take(channel->fd, &message, sizeof(message)) > 0)
		count++;
	require_eq(count, most);
}

static void devx_queries_arrive_later(void)
{
	const size_t large = CHANNEL_BYTES / 32;
	struct watched watched = watched_new();
	struct mlx5dv_devx_cmd_comp *channel =
		must_get(mlx5dv_devx_create_cmd_comp(watched.devx.end.context));
	struct command command = command_on(QUERY_QP, watched.qpn);
	struct message message;

	must(mlx5dv_devx_obj_query_async(watched.qp, command.in, 16, 512, 9, channel));
	require(becomes_readable(channel->fd, 10000));
	require_eq(take(channel->fd, &message, 512), -ENOSPC);
	require_eq(take(channel->fd, &message, sizeof(message)), sizeof(message));
	require_eq(message.tag, 9);
	require_eq(message.data[0], 0);
	require_eq(get_field(message.data + 0x18, 0x28, 24), watched.devx.pdn);

	for (size_t i = 0; i < CHANNEL_BYTES / large; i++)
		must(mlx5dv_devx_obj_query_async(watched.qp, command.in, 16, large, i, channel));
	require_eq(mlx5dv_devx_obj_query_async(watched.qp, command.in, 16, large, 0, channel),
		   EAGAIN);
	mlx5dv_devx_destroy_cmd_comp(channel);
}

/* The caller loads the driver again. */
static void devx_channels_outlive_the_driver(void)
{
	struct watched watched = watched_new();
	struct mlx5dv_devx_event_channel *events = channel_new(&watched, 0);
	struct mlx5dv_devx_cmd_comp *queries =
		must_get(mlx5dv_devx_create_cmd_comp(watched.devx.end.context));
	struct message message;

	must(subscribe(events, watched.qp, 1));
	must(fcntl(events->fd, F_SETFL, 0));
	must(system("(sleep 1; rmmod mlx5_rdma) &"));
	require_eq(take(events->fd, &message, sizeof(message)), -EIO);
	while (!access("/sys/module/mlx5_rdma", F_OK))
		usleep(100000);
	require(becomes_readable(queries->fd, 0));
	require_eq(take(queries->fd, &message, sizeof(message)), -EIO);
}

const struct test_case channel_cases[] = {
	CASE(devx_events_reach_their_subscribers),
	CASE(devx_events_end_with_their_object),
	CASE(devx_events_are_bounded, "mlx5_ib has no bound"),
	CASE(devx_queries_arrive_later),
	{}
};

const struct test_case unloading_cases[] = {
	CASE(devx_channels_outlive_the_driver, "an open channel holds mlx5_ib"),
	{}
};
