# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""From a pasted log to what its failed requests, refusals and time-outs mean."""
