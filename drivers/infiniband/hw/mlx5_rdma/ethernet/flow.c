// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "compat/mlx5.h"
#include "ethernet/flow.h"

/* Each priority has a table for rules that let frames go on, and then one for those that do not. */
#define PRIORITIES	MLX5_BY_PASS_NUM_REGULAR_PRIOS
#define MAX_ENTRIES	BIT(16)
#define MAX_GROUPS	6

enum table {
	/* Multicast rules share one table, so that every subscriber gets each frame. */
	TABLE_MULTICAST = MLX5_BY_PASS_NUM_PRIOS - 1,
	TABLE_LEFTOVERS,
	TABLE_SNIFF_IN,
	TABLE_SNIFF_OUT,
	TABLES
};

static_assert(TABLES == MLXR_FLOW_TABLES);

static const struct {
	enum mlx5_flow_namespace_type space;
	u32 entries;
} special_tables[TABLES] = {
	[TABLE_LEFTOVERS] = { MLX5_FLOW_NAMESPACE_LEFTOVERS, 2 },
	[TABLE_SNIFF_IN] = { MLX5_FLOW_NAMESPACE_SNIFFER_RX, 1 },
	[TABLE_SNIFF_OUT] = { MLX5_FLOW_NAMESPACE_SNIFFER_TX, 1 },
};

struct mlxr_flow {
	struct ib_flow ibflow;
	struct mlxr_dev *dev;
	struct mlx5_flow_destination destination, counter;
	bool passes, counts;
	int count;
	struct {
		struct mlx5_flow_handle *handle;
		enum table table;
	} rules[2];
};

static struct mlx5_flow_table *create_flow_table(struct mlxr_dev *dev, enum table index)
{
	bool is_bypass = index <= TABLE_MULTICAST;
	struct mlx5_flow_table_attr attr = {
		.prio = is_bypass ? index : 0,
		.max_fte = is_bypass ? min_t(u64, MAX_ENTRIES, dev->caps.max_flows) :
				       special_tables[index].entries,
		.autogroup.max_num_groups = is_bypass ? MAX_GROUPS : 1,
	};
	struct mlx5_flow_namespace *space;

	space = mlx5_get_flow_namespace(dev->mdev, is_bypass ? MLX5_FLOW_NAMESPACE_BYPASS :
							       special_tables[index].space);
	return space ? mlx5_create_auto_grouped_flow_table(space, &attr) : ERR_PTR(-EOPNOTSUPP);
}

static void put_flow_table(struct mlxr_dev *dev, enum table index)
{
	struct mlxr_flow_table *table = &dev->ethernet->tables[index];

	if (!--table->rules)
		mlx5_destroy_flow_table(table->core);
}

static int add_flow_rule(struct mlxr_flow *flow, enum table index, const struct mlxr_match *match,
			 u32 action)
{
	struct mlxr_flow_table *table = &flow->dev->ethernet->tables[index];
	struct mlx5_flow_act act = { .action = action };
	struct mlx5_flow_destination destinations[2];
	struct mlx5_flow_handle *handle;
	int count = 0;

	if (action & MLX5_FLOW_CONTEXT_ACTION_FWD_DEST)
		destinations[count++] = flow->destination;
	if (flow->counts) {
		destinations[count++] = flow->counter;
		act.action |= MLX5_FLOW_CONTEXT_ACTION_COUNT;
	}
	if (!table->rules)
		table->core = create_flow_table(flow->dev, index);
	if (IS_ERR(table->core))
		return PTR_ERR(table->core);
	table->rules++;

	handle = mlx5_add_flow_rules(table->core, &match->spec, &act, count ? destinations : NULL,
				     count);
	if (IS_ERR(handle)) {
		put_flow_table(flow->dev, index);
		return mlxr_log_command(flow->dev, "create_flow", "rule", 0, PTR_ERR(handle));
	}
	flow->rules[flow->count].handle = handle;
	flow->rules[flow->count++].table = index;
	return 0;
}

static int add_normal_rule(struct mlxr_flow *flow, const struct mlxr_match *match, u32 priority,
			   bool goes_on, struct mlxr_refusal *why)
{
	u32 action = match->drops ? MLX5_FLOW_CONTEXT_ACTION_DROP :
				    MLX5_FLOW_CONTEXT_ACTION_FWD_DEST;

	if (flow->passes)
		action = MLX5_FLOW_CONTEXT_ACTION_FWD_NEXT_NS;
	if (mlxr_check_limit(why, "priority", priority, PRIORITIES - 1))
		return -EINVAL;
	if (goes_on && match->drops)
		return mlxr_refuse_value(why, -EINVAL, "a rule that drops cannot have flag" AS_HEX,
					 IB_FLOW_ATTR_FLAGS_DONT_TRAP);
	if (goes_on)
		return add_flow_rule(flow, 2 * priority, match,
				     action | MLX5_FLOW_CONTEXT_ACTION_FWD_NEXT_PRIO);
	return add_flow_rule(flow,
			     mlxr_match_is_multicast(match) ? TABLE_MULTICAST : 2 * priority + 1,
			     match, action);
}

static int add_leftovers_rule(struct mlxr_flow *flow, struct mlxr_match *match, bool multicast)
{
	mlxr_match_cast(match, multicast);
	return add_flow_rule(flow, TABLE_LEFTOVERS, match, MLX5_FLOW_CONTEXT_ACTION_FWD_DEST);
}

static int add_flow_rules(struct mlxr_flow *flow, struct mlxr_match *match,
			  const struct ib_flow_attr *attr, struct mlxr_refusal *why)
{
	const u32 forward = MLX5_FLOW_CONTEXT_ACTION_FWD_DEST;
	int err;

	if (attr->flags & ~IB_FLOW_ATTR_FLAGS_DONT_TRAP)
		return mlxr_refuse_value(why, -EOPNOTSUPP, "the device lacks flags" AS_HEX,
					 attr->flags);
	if (attr->type == IB_FLOW_ATTR_NORMAL) {
		err = mlxr_match_specs(match, attr, why);
		return err ? err : add_normal_rule(flow, match, attr->priority, attr->flags, why);
	}
	if (attr->type == IB_FLOW_ATTR_MC_DEFAULT || attr->type == IB_FLOW_ATTR_ALL_DEFAULT) {
		err = add_leftovers_rule(flow, match, true);
		if (err || attr->type == IB_FLOW_ATTR_MC_DEFAULT)
			return err;
		return add_leftovers_rule(flow, match, false);
	}
	if (attr->type == IB_FLOW_ATTR_SNIFFER && flow->dev->caps.sniffing) {
		err = add_flow_rule(flow, TABLE_SNIFF_IN, match, forward);
		return err ? err : add_flow_rule(flow, TABLE_SNIFF_OUT, match, forward);
	}
	return mlxr_refuse_value(why, -EOPNOTSUPP, "the device lacks type", attr->type);
}

/* Takes the mutex, which finish_flow() releases. */
static struct mlxr_flow *begin_flow(struct mlxr_dev *dev, u32 tir)
{
	struct mlxr_flow *flow = kzalloc(sizeof(*flow), GFP_KERNEL);

	if (!flow)
		return NULL;
	flow->dev = dev;
	flow->destination.type = MLX5_FLOW_DESTINATION_TYPE_TIR;
	flow->destination.tir_num = tir;
	mutex_lock(&dev->ethernet->mutex);
	return flow;
}

static struct ib_flow *finish_flow(struct mlxr_flow *flow, int err)
{
	mutex_unlock(&flow->dev->ethernet->mutex);
	if (!err)
		return &flow->ibflow;
	mlxr_destroy_flow(&flow->ibflow);
	return ERR_PTR(err);
}

struct ib_flow *mlxr_flow_create(struct mlxr_dev *dev, u32 tir, const struct ib_flow_attr *attr,
				 struct mlxr_refusal *why)
{
	struct mlxr_match *match = kzalloc(sizeof(*match), GFP_KERNEL);
	struct mlxr_flow *flow = match ? begin_flow(dev, tir) : NULL;
	struct ib_flow *made = flow ? finish_flow(flow, add_flow_rules(flow, match, attr, why)) :
				      ERR_PTR(-ENOMEM);

	kfree(match);
	return made;
}

struct ib_flow *mlxr_flow_of_match(struct mlxr_dev *dev, const struct mlxr_flow_action *action,
				   const struct mlxr_match *match, u32 priority,
				   struct mlxr_refusal *why)
{
	struct mlxr_flow *flow = begin_flow(dev, 0);
	int err;

	if (!flow)
		return ERR_PTR(-ENOMEM);
	flow->destination = action->destination;
	flow->passes = action->passes;
	if (action->counter.count) {
		err = mlxr_counter_destination_get(&flow->counter, action->counter.first,
						   action->counter.offset, action->counter.count);
		if (err)
			return finish_flow(flow, err);
		flow->counts = true;
	}
	return finish_flow(flow, add_normal_rule(flow, match, priority, false, why));
}

int mlxr_destroy_flow(struct ib_flow *ibflow)
{
	struct mlxr_flow *flow = container_of(ibflow, struct mlxr_flow, ibflow);
	bool had_rule = flow->count;

	mutex_lock(&flow->dev->ethernet->mutex);
	while (flow->count--) {
		mlx5_del_flow_rules(flow->rules[flow->count].handle);
		put_flow_table(flow->dev, flow->rules[flow->count].table);
	}
	mutex_unlock(&flow->dev->ethernet->mutex);
	if (flow->counts)
		mlxr_counter_destination_put(&flow->counter, had_rule);
	kfree(flow);
	return 0;
}
