# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The mlx5-rdma command. Documentation/mlx5-rdma.8 describes it."""
