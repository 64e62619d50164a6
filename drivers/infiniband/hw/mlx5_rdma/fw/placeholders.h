/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Objects for the fields that a QP context must fill even when the QP has no use for them. */
#ifndef MLXR_FW_PLACEHOLDERS_H
#define MLXR_FW_PLACEHOLDERS_H

#include "fw/cq.h"

struct mlxr_placeholder_srq {
	struct mlxr_object object;
	struct mlxr_memory memory;
};

struct mlxr_placeholders {
	/* Also the PD of the driver's own QP, and of every mkey that no consumer has. */
	struct mlxr_object pd;
	struct mlxr_object xrcd;
	struct mlxr_placeholder_srq srq;

	struct mutex mutex; /* the making of what only XRC QPs need */
	struct mlxr_fw_cq cq;
	struct mlxr_placeholder_srq xrc_srq;
};

int mlxr_placeholders_start(struct mlxr_dev *dev);
int mlxr_placeholders_need_xrc(struct mlxr_dev *dev);
void mlxr_placeholders_stop(struct mlxr_dev *dev);
/* What a QP uses until it is given better. */
union mlxr_uses mlxr_placeholders_for_qp(const struct mlxr_dev *dev);

#endif
