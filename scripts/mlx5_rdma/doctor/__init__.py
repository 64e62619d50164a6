# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Why RDMA on this host is broken or slow. Each check has a file, and `examine` runs them."""
