// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/fatal.h"

int mlxr_log_refusal(struct mlxr_dev *dev, const char *verb, u32 qpn,
		     const struct mlxr_refusal *why, int err)
{
	static DEFINE_RATELIMIT_STATE(limit, DEFAULT_RATELIMIT_INTERVAL, DEFAULT_RATELIMIT_BURST);
	char subject[sizeof(" on QP 4294967295")] = "";

	if (!why->what || !__ratelimit(&limit))
		return err;
	if (qpn)
		snprintf(subject, sizeof(subject), " on QP %u", qpn);

	if (why->least)
		ibdev_warn(&dev->ibdev, "%s%s: %s %lld %s %u to %llu (%pe)\n", verb, subject,
			   why->what, why->value, why->relation, why->least, why->limit,
			   ERR_PTR(err));
	else if (why->relation)
		ibdev_warn(&dev->ibdev, "%s%s: %s %lld %s %llu (%pe)\n", verb, subject, why->what,
			   why->value, why->relation, why->limit, ERR_PTR(err));
	else
		ibdev_warn(&dev->ibdev, "%s%s: %s %lld (%pe)\n", verb, subject, why->what,
			   why->value, ERR_PTR(err));
	return err;
}

/* mlx5_core's own line has the command and its syndrome, but neither the verb nor the object. */
int mlxr_log_command(struct mlxr_dev *dev, const char *verb, const char *kind, u32 number, int err)
{
	/* A device has no name until it is registered, and its failed stage is logged. */
	if (likely(!err) || !dev_name(&dev->ibdev.dev) || mlxr_core_has_given_up(dev))
		return err;
	if (number)
		ibdev_warn_ratelimited(&dev->ibdev, "%s: firmware refused it for %s %u (%pe)\n",
				       verb, kind, number, ERR_PTR(err));
	else
		ibdev_warn_ratelimited(&dev->ibdev, "%s: firmware refused a new %s (%pe)\n", verb,
				       kind, ERR_PTR(err));
	return err;
}
