# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The test rig: a Debian guest in QEMU, with a software ConnectX."""
