// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/qp.h>

#include "qp/context.h"
#include "qp/plan.h"

#define PKEY		MLX5_QP_OPTPAR_PKEY_INDEX
#define PORT		MLX5_QP_OPTPAR_PRI_PORT
#define QKEY		MLX5_QP_OPTPAR_Q_KEY
#define RNR_TIMER	MLX5_QP_OPTPAR_RNR_TIMEOUT
#define WRITE_RIGHT	MLX5_QP_OPTPAR_RWE
#define ALL_RIGHTS	(WRITE_RIGHT | MLX5_QP_OPTPAR_RRE | MLX5_QP_OPTPAR_RAE)

#define STATE(name)	BIT(IB_QPS_##name)
#define ANY_STATE	GENMASK(IB_QPS_ERR, IB_QPS_RESET)

static const struct transition {
	u8 from;
	u8 to;
	u16 opcode;
	/* The optional fields of each transport. XRC has those of RC, and GSI none. */
	u32 rc, uc, ud;
} transitions[] = {
	{ STATE(RESET), IB_QPS_INIT, MLX5_CMD_OP_RST2INIT_QP },
	{ STATE(INIT), IB_QPS_INIT, MLX5_CMD_OP_INIT2INIT_QP, ALL_RIGHTS | PKEY | PORT,
	  WRITE_RIGHT | PKEY | PORT, QKEY | PKEY | PORT },
	{ STATE(INIT), IB_QPS_RTR, MLX5_CMD_OP_INIT2RTR_QP, ALL_RIGHTS | PKEY, WRITE_RIGHT | PKEY,
	  QKEY | PKEY },
	{ STATE(RTR), IB_QPS_RTS, MLX5_CMD_OP_RTR2RTS_QP, ALL_RIGHTS | RNR_TIMER, WRITE_RIGHT,
	  QKEY },
	{ STATE(RTS), IB_QPS_RTS, MLX5_CMD_OP_RTS2RTS_QP, ALL_RIGHTS | RNR_TIMER, WRITE_RIGHT,
	  QKEY },
	{ STATE(SQE), IB_QPS_RTS, MLX5_CMD_OP_SQERR2RTS_QP, 0, WRITE_RIGHT, QKEY },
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
};

#define UNSUPPORTED (IB_QP_ALT_PATH | IB_QP_RATE_LIMIT | ~IB_QP_ATTR_STANDARD_BITS)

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
	if (type == IB_QPT_GSI)
		return 0;
	return wanted & (type == IB_QPT_UD ? row->ud : type == IB_QPT_UC ? row->uc : row->rc);
}

/* The card leaves RTS by itself, so the consumer may know a later state than we do. */
static bool may_be_in(const struct mlxr_qp_state *qp, enum ib_qp_state state)
{
	bool is_unreliable = qp->type == IB_QPT_UC || qp->type == IB_QPT_UD ||
			     qp->type == IB_QPT_GSI;

	return state == qp->state || (state == IB_QPS_ERR && qp->state != IB_QPS_RESET) ||
	       (state == IB_QPS_SQE && qp->state == IB_QPS_RTS && is_unreliable);
}

static int check_supported(const struct mlxr_qp_state *qp, const struct ib_qp_attr *attr, int mask,
			   struct mlxr_refusal *why)
{
	if (mask & UNSUPPORTED)
		return mlxr_refuse_value(why, -EOPNOTSUPP, "the device lacks attribute mask",
					 mask & UNSUPPORTED);
	if (mask & IB_QP_PATH_MIG_STATE && attr->path_mig_state != IB_MIG_MIGRATED)
		return mlxr_refuse_value(why, -EOPNOTSUPP, "the device lacks path_mig_state",
					 attr->path_mig_state);
	if (qp->type == IB_QPT_GSI && qp->state != IB_QPS_RESET && mask & IB_QP_QKEY)
		return mlxr_refuse_value(why, -EOPNOTSUPP, "QP1 cannot change to Q_Key",
					 attr->qkey);
	return 0;
}

int mlxr_plan_modify(const struct mlxr_caps *caps, const struct mlxr_qp_state *qp,
		     const struct ib_qp_attr *attr, int mask, struct mlxr_plan *plan,
		     struct mlxr_refusal *why)
{
	enum ib_qp_state from = mask & IB_QP_CUR_STATE ? attr->cur_qp_state : qp->state;
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;
	const struct transition *row;
	int err;

	if (!may_be_in(qp, from))
		return mlxr_refuse(why, -EINVAL, "cur_qp_state", from, "is not the QP's state",
				   qp->state);
	row = find_transition(from, to);
	if (!row)
		return mlxr_refuse(why, -EINVAL, "state", from, "does not lead to state", to);
	err = check_supported(qp, attr, mask, why);
	if (err)
		return err;
	if (!ib_modify_qp_is_ok(from, to, qp->type, mask))
		return mlxr_refuse(why, -EINVAL, "attribute mask", mask,
				   "does not suit the move to state", to);
	err = mlxr_context_check(caps, attr, mask, why);
	if (err)
		return err;

	*plan = (struct mlxr_plan){
		.opcode = row->opcode,
		.options = choose_options(row, qp->type, mask),
		.next = { .type = qp->type, .state = to },
	};
	if (to != IB_QPS_RESET) {
		plan->next.access = mask & IB_QP_ACCESS_FLAGS ? attr->qp_access_flags : qp->access;
		plan->next.reads_in = mask & IB_QP_MAX_DEST_RD_ATOMIC ? attr->max_dest_rd_atomic :
									qp->reads_in;
	}
	return 0;
}
