// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/qp.h>

#include "qp/plan.h"
#include "qp/qpc.h"

#define PKEY		MLX5_QP_OPTPAR_PKEY_INDEX
#define PORT		MLX5_QP_OPTPAR_PRI_PORT
#define QKEY		MLX5_QP_OPTPAR_Q_KEY
#define RNR_TIMER	MLX5_QP_OPTPAR_RNR_TIMEOUT
#define WRITE_RIGHT	MLX5_QP_OPTPAR_RWE
#define ALL_RIGHTS	(WRITE_RIGHT | MLX5_QP_OPTPAR_RRE | MLX5_QP_OPTPAR_RAE)
#define ALTERNATE	MLX5_QP_OPTPAR_ALT_ADDR_PATH
#define MIGRATION	(ALTERNATE | MLX5_QP_OPTPAR_PM_STATE)

#define STATE(name)	BIT(IB_QPS_##name)
#define ANY_STATE	GENMASK(IB_QPS_ERR, IB_QPS_RESET)

static const struct transition {
	u8 from;
	u8 to;
	u16 opcode;
	/* The optional fields of each transport. XRC has RC's; QP0, QP1 and DCIs none. */
	u32 rc, uc, ud;
	enum mlxr_pacing pacing;
} transitions[] = {
	{ STATE(RESET), IB_QPS_INIT, MLX5_CMD_OP_RST2INIT_QP },
	{ STATE(INIT), IB_QPS_INIT, MLX5_CMD_OP_INIT2INIT_QP,
	  ALL_RIGHTS | PKEY | PORT, WRITE_RIGHT | PKEY | PORT, QKEY | PKEY | PORT },
	{ STATE(INIT), IB_QPS_RTR, MLX5_CMD_OP_INIT2RTR_QP,
	  ALL_RIGHTS | PKEY | ALTERNATE, WRITE_RIGHT | PKEY | ALTERNATE, QKEY | PKEY },
	{ STATE(RTR), IB_QPS_RTS, MLX5_CMD_OP_RTR2RTS_QP,
	  ALL_RIGHTS | RNR_TIMER | MIGRATION, WRITE_RIGHT | MIGRATION, QKEY, MLXR_PACE_IN_MOVE },
	{ STATE(RTS), IB_QPS_RTS, MLX5_CMD_OP_RTS2RTS_QP,
	  ALL_RIGHTS | RNR_TIMER | MIGRATION, WRITE_RIGHT | MIGRATION, QKEY, MLXR_PACE_IN_MOVE },
	{ STATE(SQD), IB_QPS_RTS, MLX5_CMD_OP_SQD_RTS_QP,
	  ALL_RIGHTS | RNR_TIMER | MIGRATION, WRITE_RIGHT | MIGRATION, QKEY, MLXR_PACE_AFTER_MOVE },
	{ STATE(SQE), IB_QPS_RTS, MLX5_CMD_OP_SQERR2RTS_QP,
	  0, WRITE_RIGHT, QKEY, MLXR_PACE_AFTER_MOVE },
	{ ANY_STATE, IB_QPS_ERR, MLX5_CMD_OP_2ERR_QP },
	{ ANY_STATE & ~STATE(RESET), IB_QPS_RESET, MLX5_CMD_OP_2RST_QP },
	{ STATE(RESET), IB_QPS_RESET },
};

static const struct {
	int attributes;
	u32 options;
} options[] = {
	/* Remote reads and atomics also depend on the room for them. */
	{ IB_QP_ACCESS_FLAGS | IB_QP_MAX_DEST_RD_ATOMIC, ALL_RIGHTS },
	{ IB_QP_PKEY_INDEX, PKEY },
	{ IB_QP_PORT, PORT },
	{ IB_QP_QKEY, QKEY },
	{ IB_QP_MIN_RNR_TIMER, RNR_TIMER },
	{ IB_QP_ALT_PATH, ALTERNATE },
	{ IB_QP_PATH_MIG_STATE, MLX5_QP_OPTPAR_PM_STATE },
};

#define REQUESTER (IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_SQ_PSN | \
		   IB_QP_MAX_QP_RD_ATOMIC)

/* The RDMA core has no such table for a DCI. */
static const struct {
	u8 from;
	u8 to;
	int required, optional;
} dci_attributes[] = {
	{ STATE(RESET), IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT },
	{ STATE(INIT), IB_QPS_INIT, 0, IB_QP_PKEY_INDEX | IB_QP_PORT },
	{ STATE(INIT), IB_QPS_RTR, IB_QP_PATH_MTU, IB_QP_PKEY_INDEX | IB_QP_AV },
	{ STATE(RTR), IB_QPS_RTS, REQUESTER, IB_QP_MIN_RNR_TIMER },
	{ STATE(RTS), IB_QPS_RTS, 0, IB_QP_MIN_RNR_TIMER },
	{ ANY_STATE & ~STATE(RESET), IB_QPS_ERR },
	{ ANY_STATE, IB_QPS_RESET },
};

static bool attributes_suit(enum ib_qp_state from, enum ib_qp_state to, enum ib_qp_type type,
			    int mask)
{
	int i;

	/* Older kernels' tables admit a rate only as a raw packet QP enters RTS. */
	if (type != MLXR_QPT_DCI)
		return ib_modify_qp_is_ok(from, to, type, mask & ~IB_QP_RATE_LIMIT);
	for (i = 0; i < ARRAY_SIZE(dci_attributes); i++)
		if (dci_attributes[i].from & BIT(from) && dci_attributes[i].to == to)
			return (mask & ~dci_attributes[i].optional) ==
			       (dci_attributes[i].required | IB_QP_STATE);
	return false;
}

static const struct transition *find_transition(enum ib_qp_state from, enum ib_qp_state to)
{
	const struct transition *row;

	for (row = transitions; row < transitions + ARRAY_SIZE(transitions); row++)
		if (row->from & BIT(from) && row->to == to)
			return row;
	return NULL;
}

static u32 choose_options(const struct transition *row, enum ib_qp_type type, int mask)
{
	u32 wanted = 0;
	int i;

	for (i = 0; i < ARRAY_SIZE(options); i++)
		if (mask & options[i].attributes)
			wanted |= options[i].options;
	if (mlxr_is_management(type) || type == MLXR_QPT_DCI)
		return 0;
	if (type == IB_QPT_UD)
		return wanted & row->ud;
	return wanted & (type == IB_QPT_UC ? row->uc : row->rc);
}

/* The card leaves RTS by itself, so the consumer may know a later state than we do. */
static bool qp_may_be_in(const struct mlxr_qp_state *qp, enum ib_qp_state state)
{
	bool is_unreliable = qp->type == IB_QPT_UC || mlxr_is_datagram(qp->type);

	return state == qp->state || (state == IB_QPS_ERR && qp->state != IB_QPS_RESET) ||
	       (state == IB_QPS_SQE && qp->state == IB_QPS_RTS && is_unreliable);
}

static int check_qp_attrs_offered(const struct mlxr_caps *caps, const struct mlxr_qp_state *qp,
				  const struct ib_qp_attr *attr, int mask, struct mlxr_refusal *why)
{
	int lacking = ~(IB_QP_ATTR_STANDARD_BITS | IB_QP_RATE_LIMIT) |
		      (caps->path_migration ? 0 : IB_QP_ALT_PATH);

	if (mask & lacking)
		return mlxr_refuse_value(why, -EOPNOTSUPP,
					 "the device lacks attribute mask" AS_QP_MASK,
					 mask & lacking);
	if (mlxr_is_management(qp->type) && qp->state != IB_QPS_RESET && mask & IB_QP_QKEY)
		return mlxr_refuse_value(why, -EOPNOTSUPP,
					 "QP0 and QP1 cannot change to Q_Key" AS_HEX, attr->qkey);
	return 0;
}

static int check_migration(const struct mlxr_caps *caps, const struct mlxr_qp_state *next,
			   enum ib_mig_state wanted, struct mlxr_refusal *why)
{
	if (wanted == IB_MIG_MIGRATED)
		return 0;
	if (!caps->path_migration)
		return mlxr_refuse_value(why, -EOPNOTSUPP, "the device lacks path_mig_state",
					 wanted);
	if (!next->has_alternate)
		return mlxr_refuse_value(why, -EINVAL,
					 "there is no alternate path for path_mig_state", wanted);
	/* The card arms the QP, once both ends have asked for it. */
	return mlxr_check_limit(why, "path_mig_state", wanted, IB_MIG_REARM);
}

static int check_rate_detail(struct mlxr_refusal *why, const char *what, u32 value, u32 rate,
			     bool offered)
{
	if (value && !rate)
		return mlxr_refuse(why, -EINVAL, what, value, "does not suit rate_limit", rate);
	return mlxr_check_range(why, what, value, 0, offered ? U32_MAX : 0);
}

static int check_rate(const struct mlxr_pacing_caps *caps, enum ib_qp_type type,
		      const struct mlx5_rate_limit *rate, struct mlxr_refusal *why)
{
	if (!mlxr_can_pace(caps, type))
		return mlxr_refuse_value(why, -EOPNOTSUPP,
					 "the card cannot pace QP type" AS_QP_TYPE, type);
	if (rate->rate &&
	    mlxr_check_range(why, "rate_limit", rate->rate, caps->min_rate, caps->max_rate))
		return -EINVAL;
	if (check_rate_detail(why, "max_burst_sz", rate->max_burst_sz, rate->rate,
			      caps->burst_sizes))
		return -EINVAL;
	return check_rate_detail(why, "typical_pkt_sz", rate->typical_pkt_sz, rate->rate,
				 caps->packet_sizes);
}

void mlxr_plan_enter(struct mlxr_qp_state *qp, enum ib_qp_state state)
{
	if (state == IB_QPS_RESET)
		*qp = (struct mlxr_qp_state){
			.type = qp->type,
			.sends = qp->sends,
			.tx_port = qp->tx_port,
		};
	if (state == IB_QPS_ERR) {
		qp->desired = (struct mlx5_rate_limit){};
		qp->applied = qp->desired;
	}
	qp->state = state;
}

static void remember_qp_attrs(struct mlxr_qp_state *qp, const struct ib_qp_attr *attr, int mask)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->access = attr->qp_access_flags;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qp->reads_in = attr->max_dest_rd_atomic;
	if (mask & IB_QP_DEST_QPN)
		qp->remote_qpn = attr->dest_qp_num;
	if (mask & IB_QP_ALT_PATH)
		qp->has_alternate = true;
}

/* `plan->next` holds the QP as it is, with the rate that the request gives. */
static int plan_move(const struct mlxr_caps *caps, const struct ib_qp_attr *attr, int mask,
		     struct mlxr_plan *plan, struct mlxr_refusal *why)
{
	struct mlxr_qp_state *qp = &plan->next;
	enum ib_qp_state from = mask & IB_QP_CUR_STATE ? attr->cur_qp_state : qp->state;
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;
	const struct transition *row;
	int err;

	if (!qp_may_be_in(qp, from))
		return mlxr_refuse(why, -EINVAL, "cur_qp_state" AS_STATE, from,
				   "is not the QP's state" AS_STATE, qp->state);
	row = find_transition(from, to);
	if (!row)
		return mlxr_refuse(why, -EINVAL, "state" AS_STATE, from,
				   "does not lead to state" AS_STATE, to);
	err = check_qp_attrs_offered(caps, qp, attr, mask, why);
	if (err)
		return err;
	if (!attributes_suit(from, to, qp->type, mask))
		return mlxr_refuse(why, -EINVAL, "attribute mask" AS_QP_MASK, mask,
				   "does not suit the move to state" AS_STATE, to);

	plan->opcode = row->opcode;
	plan->options = choose_options(row, qp->type, mask);
	if (qp->sends && !mlx5_rl_are_equal(&qp->desired, &qp->applied))
		plan->pacing = row->pacing;
	if (plan->pacing)
		qp->applied = qp->desired;
	remember_qp_attrs(qp, attr, mask);
	mlxr_plan_enter(qp, to);
	err = mlxr_qpc_check(caps, qp->type, attr, mask, why);
	if (err || !(mask & IB_QP_PATH_MIG_STATE))
		return err;
	return check_migration(caps, qp, attr->path_mig_state, why);
}

static void plan_tx_port(const struct mlxr_caps *caps, u8 path_port, struct mlxr_plan *plan)
{
	if (plan->opcode == MLX5_CMD_OP_RST2INIT_QP)
		plan->tx_port = plan->next.tx_port;
	if (plan->opcode == MLX5_CMD_OP_INIT2RTR_QP && path_port && caps->bond.late_tx_port &&
	    !mlxr_is_datagram(plan->next.type) && plan->next.type != MLXR_QPT_DCI) {
		plan->tx_port = path_port;
		plan->options |= MLX5_QP_OPTPAR_LAG_TX_AFF;
	}
}

int mlxr_plan_modify(const struct mlxr_caps *caps, const struct mlxr_qp_state *qp,
		     const struct mlxr_modify *request, struct mlxr_plan *plan,
		     struct mlxr_refusal *why)
{
	int err;

	*plan = (struct mlxr_plan){ .next = *qp };
	if (request->mask & IB_QP_RATE_LIMIT) {
		plan->next.desired = (struct mlx5_rate_limit){
			.rate = request->attr->rate_limit,
			.max_burst_sz = request->burst_size,
			.typical_pkt_sz = request->packet_size,
		};
		err = check_rate(&caps->pacing, qp->type, &plan->next.desired, why);
		if (err || (request->mask == IB_QP_RATE_LIMIT && qp->state != IB_QPS_RTS))
			return err;
	}
	err = plan_move(caps, request->attr, request->mask, plan, why);
	if (!err)
		plan_tx_port(caps, request->path_port, plan);
	return err;
}
