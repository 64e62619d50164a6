# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The benchmark. Documentation/performance.md has its method."""
