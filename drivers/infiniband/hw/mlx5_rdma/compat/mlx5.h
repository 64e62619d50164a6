/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Differences in mlx5_core. */
#ifndef MLXR_COMPAT_MLX5_H
#define MLXR_COMPAT_MLX5_H

#include <linux/mlx5/driver.h>
#include <linux/mlx5/fs.h>

#include "generated/demux_table_attributes.h"
#include "generated/eqn_get.h"
#include "generated/flow_counter_handle.h"
#include "generated/has_flow_counter_put.h"
#include "generated/has_relaxed_read_pci.h"
#include "generated/has_terminator_key.h"
#include "generated/has_write_combining_test.h"
#include "generated/vectors_max.h"

#if !MLXR_PROBE_VECTORS_MAX
#define mlx5_comp_vectors_max mlx5_comp_vectors_count
#endif

#if !MLXR_PROBE_EQN_GET
#define mlx5_comp_eqn_get mlx5_vector2eqn
#endif

static inline bool mlxr_offers_relaxed_reads(struct mlx5_core_dev *mdev)
{
	bool on_bus = pcie_relaxed_ordering_enabled(mdev->pdev);

#if MLXR_PROBE_HAS_RELAXED_READ_PCI
	return MLX5_CAP_GEN(mdev, relaxed_ordering_read) ||
	       (on_bus && MLX5_CAP_GEN(mdev, relaxed_ordering_read_pci_enabled));
#else
	return on_bus && MLX5_CAP_GEN(mdev, relaxed_ordering_read);
#endif
}

/*
 * Whether BlueFlame pays. A wrong answer costs time and no data, since the card fetches a WQE whose
 * copy came in pieces. Where the core has no test, trust only x86 page tables that no hypervisor
 * can overrule.
 */
static inline bool mlxr_combines_writes(struct mlx5_core_dev *mdev)
{
#if MLXR_PROBE_HAS_WRITE_COMBINING_TEST
	return mlx5_wc_support_get(mdev);
#elif defined(CONFIG_X86)
	return MLX5_CAP_GEN(mdev, bf) && pat_enabled() && !boot_cpu_has(X86_FEATURE_HYPERVISOR);
#else
	return false;
#endif
}

static inline struct mlx5_flow_table *mlxr_create_demux_table(struct mlx5_flow_namespace *namespace)
{
#if MLXR_PROBE_DEMUX_TABLE_ATTRIBUTES
	struct mlx5_flow_table_attr attributes = { .max_fte = 1 };

	return mlx5_create_lag_demux_flow_table(namespace, &attributes);
#else
	return mlx5_create_lag_demux_flow_table(namespace, 0, 0);
#endif
}

/* Makes a destination of a process's counter, which lies at @offset in a bulk of @count. */
static inline int mlxr_counter_destination_get(struct mlx5_flow_destination *to, u32 first,
					       u32 offset, u32 count)
{
#if MLXR_PROBE_FLOW_COUNTER_HANDLE
	struct mlx5_fc *counter = mlx5_fc_local_create(first + offset, offset, count);

	if (IS_ERR(counter))
		return PTR_ERR(counter);
	to->counter = counter;
#else
	to->counter_id = first + offset;
#endif
	to->type = MLX5_FLOW_DESTINATION_TYPE_COUNTER;
	return 0;
}

static inline void mlxr_counter_destination_put(struct mlx5_flow_destination *to, bool had_rule)
{
#if MLXR_PROBE_FLOW_COUNTER_HANDLE
	/* A core that counts references has freed it with the rule. */
	if (!had_rule || !MLXR_PROBE_HAS_FLOW_COUNTER_PUT)
		mlx5_fc_local_destroy(to->counter);
#endif
}

/* Finds the key that ends a short receive list. */
static inline int mlxr_query_terminator(struct mlx5_core_dev *mdev, u32 *key)
{
#if MLXR_PROBE_HAS_TERMINATOR_KEY
	u32 reply[MLX5_ST_SZ_DW(query_special_contexts_out)] = {};
	u32 query[MLX5_ST_SZ_DW(query_special_contexts_in)] = {};

	if (MLX5_CAP_GEN(mdev, terminate_scatter_list_mkey)) {
		int err;

		MLX5_SET(query_special_contexts_in, query, opcode,
			 MLX5_CMD_OP_QUERY_SPECIAL_CONTEXTS);
		err = mlx5_cmd_exec_inout(mdev, query_special_contexts, query, reply);
		*key = MLX5_GET(query_special_contexts_out, reply, terminate_scatter_list_mkey);
		return err;
	}
#endif
	*key = 0x100;
	return 0;
}

#endif
