# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What `make test` and `make test-long` run."""
