// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* hw_counters, for the port and for sets of QPs. Monitoring tools know them by these names. */
#include <mlxr/ifc.h>

#include "compat/rdma.h"
#include "fw/command.h"
#include "port/port.h"

/* Each has its own capability. Those after ERRORS are of the whole port, and have 64 bits. */
enum group { BASIC, SEQUENCE, RETRIES, ERRORS, CONGESTION, FRAMES };

#define OF_SET(group, ...) { #__VA_ARGS__, group, MLX5_BYTE_OFF(query_q_counter_out, __VA_ARGS__) }
#define CONGESTION_COUNTERS 4
#define OF_CONGESTION(name) \
	{ #name, CONGESTION, MLX5_BYTE_OFF(query_cong_statistics_out, name##_high) }

static const struct counter {
	const char *name;
	enum group group;
	u16 offset;
} known[] = {
	OF_SET(BASIC, out_of_buffer), OF_SET(BASIC, rx_atomic_requests),
	OF_SET(BASIC, rx_dct_connect), OF_SET(BASIC, rx_read_requests),
	OF_SET(BASIC, rx_write_requests),
	OF_SET(BASIC, roce_adp_retrans), OF_SET(BASIC, roce_adp_retrans_to),
	OF_SET(BASIC, roce_slow_restart), OF_SET(BASIC, roce_slow_restart_cnps),
	OF_SET(BASIC, roce_slow_restart_trans),
	OF_SET(SEQUENCE, out_of_sequence),
	OF_SET(RETRIES, duplicate_request), OF_SET(RETRIES, implied_nak_seq_err),
	OF_SET(RETRIES, local_ack_timeout_err), OF_SET(RETRIES, packet_seq_err),
	OF_SET(RETRIES, rnr_nak_retry_err),
	OF_SET(ERRORS, req_cqe_error), OF_SET(ERRORS, req_cqe_flush_error),
	OF_SET(ERRORS, req_remote_access_errors), OF_SET(ERRORS, req_remote_invalid_request),
	OF_SET(ERRORS, req_transport_retries_exceeded),
	{ "req_rnr_retries_exceeded", ERRORS,
	  MLX5_BYTE_OFF(mlxr_q_counters, req_rnr_retries_exceeded) },
	OF_SET(ERRORS, resp_cqe_error), OF_SET(ERRORS, resp_cqe_flush_error),
	OF_SET(ERRORS, resp_local_length_error), OF_SET(ERRORS, resp_remote_access_errors),
	OF_CONGESTION(np_cnp_sent), OF_CONGESTION(np_ecn_marked_roce_packets),
	OF_CONGESTION(rp_cnp_handled), OF_CONGESTION(rp_cnp_ignored),
	{ "rx_icrc_encapsulated", FRAMES, MLX5_BYTE_OFF(ppcnt_reg, counter_set) +
	  MLX5_BYTE_OFF(eth_extended_cntrs_grp_data_layout, rx_icrc_encapsulated_high) },
};

/* Those that the card has. The `priv` of each is its entry above. */
struct mlxr_counters {
	int count;
	struct rdma_stat_desc names[ARRAY_SIZE(known)];
};

/* Both functions of a bond count. The sums go where one function's reply has them. */
static int query_congestion(struct mlxr_dev *dev, void *reply)
{
	size_t offsets[CONGESTION_COUNTERS];
	u64 sums[CONGESTION_COUNTERS];
	int count = 0, err, i;

	for (i = 0; i < ARRAY_SIZE(known) && count < CONGESTION_COUNTERS; i++)
		if (known[i].group == CONGESTION)
			offsets[count++] = known[i].offset;
	err = mlx5_lag_query_cong_counters(dev->mdev, sums, count, offsets);
	for (i = 0; i < count && !err; i++)
		*(__be64 *)(reply + offsets[i]) = cpu_to_be64(sums[i]);
	return err;
}

static int query_counter_group(struct mlxr_dev *dev, enum group group, u32 set, void *reply)
{
	u32 command[MLX5_ST_SZ_DW(query_q_counter_in)] = {};

	if (group == CONGESTION)
		return query_congestion(dev, reply);
	if (group == FRAMES) {
		memset(reply, 0, MLX5_ST_SZ_BYTES(ppcnt_reg));
		MLX5_SET(ppcnt_reg, reply, grp, MLX5_ETHERNET_EXTENDED_COUNTERS_GROUP);
		return mlxr_cmd_read_port_register(dev->mdev, MLX5_REG_PPCNT, reply,
						   MLX5_ST_SZ_BYTES(ppcnt_reg));
	}
	MLX5_SET(query_q_counter_in, command, counter_set_id, set);
	MLX5_SET(query_q_counter_in, command, opcode, MLX5_CMD_OP_QUERY_Q_COUNTER);
	return mlx5_cmd_exec_inout(dev->mdev, query_q_counter, command, reply);
}

static int read_counters(struct mlxr_dev *dev, enum group last, u32 set,
			 struct rdma_hw_stats *stats)
{
	union {
		u8 of_set[MLX5_ST_SZ_BYTES(query_q_counter_out)];
		u8 of_congestion[MLX5_ST_SZ_BYTES(query_cong_statistics_out)];
		u8 of_frames[MLX5_ST_SZ_BYTES(ppcnt_reg)];
	} reply __aligned(8);
	int loaded = -1, err, i;

	for (i = 0; i < stats->num_counters; i++) {
		const struct counter *counter = stats->descs[i].priv;
		const __be32 *words = (void *)&reply + counter->offset;
		int source = max_t(int, counter->group, ERRORS);

		if (counter->group > last)
			break;
		err = source == loaded ? 0 : query_counter_group(dev, source, set, &reply);
		if (err)
			return err;
		loaded = source;
		stats->value[i] = be32_to_cpu(words[0]);
		if (source != ERRORS)
			stats->value[i] = stats->value[i] << 32 | be32_to_cpu(words[1]);
	}
	return 0;
}

static struct rdma_hw_stats *alloc_port_stats(struct ib_device *ibdev, u32 port)
{
	const struct mlxr_counters *counters = to_mlxr_dev(ibdev)->port->counters;

	return rdma_alloc_hw_stats_struct(counters->names, counters->count,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

/* The core adds what the bound sets have counted. */
static int get_port_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	int err = read_counters(dev, FRAMES, dev->port->counter_set.id.number, stats);

	return err ? err : stats->num_counters;
}

static struct rdma_hw_stats *alloc_set_stats(struct rdma_counter *set)
{
	return alloc_port_stats(set->device, MLXR_PORT);
}

static int update_set_stats(struct rdma_counter *set)
{
	return set->id ? read_counters(to_mlxr_dev(set->device), ERRORS, set->id, set->stats) : 0;
}

/* The core lists a set for a little longer, and reads it under this lock. */
static int dealloc_counter_set(struct rdma_counter *set)
{
	struct mlxr_object object = { .id = { set->id, MLXR_COUNTER_SET } };

	mutex_lock(&set->lock);
	mlxr_object_destroy(to_mlxr_dev(set->device), &object);
	set->id = 0;
	mutex_unlock(&set->lock);
	return 0;
}

const struct ib_device_ops mlxr_counter_operations = {
	.alloc_hw_port_stats = alloc_port_stats,
	.get_hw_stats = get_port_stats,
	.counter_alloc_stats = alloc_set_stats,
	.counter_update_stats = update_set_stats,
	.counter_dealloc = dealloc_counter_set,
	MLXR_COUNTER_ALLOCATION
};

int mlxr_counters_start(struct mlxr_dev *dev)
{
	struct mlx5_core_dev *mdev = dev->mdev;
	const bool offered[] = {
		[BASIC] = true,
		[SEQUENCE] = MLX5_CAP_GEN(mdev, out_of_seq_cnt),
		[RETRIES] = MLX5_CAP_GEN(mdev, retransmission_q_counters),
		[ERRORS] = MLX5_CAP_GEN(mdev, enhanced_error_q_counters),
		[CONGESTION] = MLX5_CAP_GEN(mdev, cc_query_allowed),
		[FRAMES] = MLX5_CAP_PCAM_FEATURE(mdev, rx_icrc_encapsulated_counter),
	};
	struct mlxr_counters *counters = kzalloc(sizeof(*counters), GFP_KERNEL);
	int err, i;

	if (!counters)
		return -ENOMEM;
	err = mlxr_object_create(dev, &dev->port->counter_set, MLXR_COUNTER_SET, NULL);
	if (err) {
		kfree(counters);
		return err;
	}
	for (i = 0; i < ARRAY_SIZE(known); i++)
		if (offered[known[i].group])
			counters->names[counters->count++] =
				(struct rdma_stat_desc){ known[i].name, .priv = &known[i] };
	dev->port->counters = counters;
	return 0;
}

void mlxr_counters_stop(struct mlxr_dev *dev)
{
	mlxr_object_destroy(dev, &dev->port->counter_set);
	kfree(dev->port->counters);
}
