/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From the verbs' flow specifications to the card's match. Nothing here touches the card. */
#ifndef MLXR_ETHERNET_MATCH_H
#define MLXR_ETHERNET_MATCH_H

#include <linux/mlx5/fs.h>
#include <rdma/ib_verbs.h>

#include "wq/refusal.h"

struct mlxr_match {
	struct mlx5_flow_spec spec;
	bool drops;
	/* Set when two specifications want different values in one field. */
	bool contradicts;
};

/* @match starts zeroed. */
int mlxr_match_specs(struct mlxr_match *match, const struct ib_flow_attr *attr,
		     struct mlxr_refusal *why);
/* For a match that a process wrote in the card's own form. Parts that it disabled are cleared. */
int mlxr_match_check_given(struct mlxr_match *match, struct mlxr_refusal *why);
/* Returns whether a CQE can carry the tag. */
bool mlxr_match_tag(struct mlxr_match *match, u32 tag);
/* Starts again, with a match for either all unicast or all multicast frames. */
void mlxr_match_cast(struct mlxr_match *match, bool multicast);
bool mlxr_match_is_multicast(const struct mlxr_match *match);

#endif
