# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""From a pasted log to what its error completions and firmware refusals mean."""
