// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/fatal.h"
#include "fw/kinds.h"

int mlxr_log_refusal(struct mlxr_dev *dev, const char *verb, u32 qpn,
		     const struct mlxr_refusal *why, int err)
{
	static DEFINE_RATELIMIT_STATE(limit, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);
	char subject[sizeof(" on QP 4294967295")] = "";
	char text[256];

	if (!why->what || !__ratelimit(&limit))
		return err;
	if (qpn)
		snprintf(subject, sizeof(subject), " on QP %u", qpn);
	mlxr_refusal_print(text, sizeof(text), why);
	ibdev_warn(&dev->ibdev, "%s%s: %s (%pe)\n", verb, subject, text, ERR_PTR(err));
	return err;
}

/* A device has no name until it is registered, and its failed stage is logged. */
static bool is_worth_a_line(struct mlxr_dev *dev, int err)
{
	return unlikely(err) && dev_name(&dev->ibdev.dev) && !mlxr_core_has_given_up(dev);
}

/* mlx5_core's own line has the command and its syndrome, but neither the verb nor the object. */
int mlxr_log_command(struct mlxr_dev *dev, const char *verb, const char *kind, u32 number, int err)
{
	if (!is_worth_a_line(dev, err))
		return err;
	if (number)
		ibdev_warn_ratelimited(&dev->ibdev, "%s: firmware refused it for %s %u (%pe)\n",
				       verb, kind, number, ERR_PTR(err));
	else
		ibdev_warn_ratelimited(&dev->ibdev, "%s: firmware refused a new %s (%pe)\n", verb,
				       kind, ERR_PTR(err));
	return err;
}

int mlxr_log_create(struct mlxr_dev *dev, const char *verb, enum mlxr_kind kind, int err)
{
	const u8 log_max[MLXR_KINDS] = {
		[MLXR_PD] = MLX5_CAP_GEN(dev->mdev, log_max_pd),
		[MLXR_XRCD] = MLX5_CAP_GEN(dev->mdev, log_max_xrcd),
		[MLXR_MKEY] = MLX5_CAP_GEN(dev->mdev, log_max_mkey),
		[MLXR_CQ] = MLX5_CAP_GEN(dev->mdev, log_max_cq),
		[MLXR_QP] = MLX5_CAP_GEN(dev->mdev, log_max_qp),
		[MLXR_RMP] = MLX5_CAP_GEN(dev->mdev, log_max_rmp),
		[MLXR_XRC_SRQ] = MLX5_CAP_GEN(dev->mdev, log_max_srq),
		[MLXR_SQ] = MLX5_CAP_GEN(dev->mdev, log_max_sq),
		[MLXR_RQ] = MLX5_CAP_GEN(dev->mdev, log_max_rq),
		[MLXR_RQT] = MLX5_CAP_GEN(dev->mdev, log_max_rqt),
		[MLXR_TIS] = MLX5_CAP_GEN(dev->mdev, log_max_tis),
		[MLXR_TIR] = MLX5_CAP_GEN(dev->mdev, log_max_tir),
	};
	const char *name = kind == MLXR_MKEY ? "key" : mlxr_kinds[kind].name;

	/* These are mlx5_core's errors for a limit, and for a lack of resources. */
	if (!log_max[kind] || (err != -ENOMEM && err != -EAGAIN))
		return mlxr_log_command(dev, verb, name, 0, err);
	if (is_worth_a_line(dev, err))
		ibdev_warn_ratelimited(&dev->ibdev,
				       "%s: firmware refused a new %s (%pe); the driver has %d, and the card's maximum is %lu\n",
				       verb, name, ERR_PTR(err), atomic_read(&dev->objects[kind]),
				       BIT(log_max[kind]));
	return err;
}
