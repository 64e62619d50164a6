/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Objects for the fields that a QP context must fill even when the QP has no use for them. */
#ifndef MLXR_FW_PLACEHOLDERS_H
#define MLXR_FW_PLACEHOLDERS_H

#include "fw/cq.h"

struct mlxr_placeholder_srq {
	struct mlxr_queue_memory memory;
	u32 number;
};

struct mlxr_placeholders {
	u32 pdn;
	u32 xrcdn;
	struct mlxr_placeholder_srq srq;

	struct mutex mutex; /* the making of what only XRC QPs need */
	bool has_xrc;
	struct mlxr_private_cq cq;
	struct mlxr_placeholder_srq xrc_srq;
};

int mlxr_placeholders_start(struct mlxr_dev *dev);
int mlxr_placeholders_need_xrc(struct mlxr_dev *dev);
void mlxr_placeholders_stop(struct mlxr_dev *dev);

#endif
