# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A copy of the driver's tree with one line changed."""

import shutil

from rig import build
from rig.cache import CHECKOUT, RigError

DRIVER = "drivers/infiniband/hw/mlx5_rdma"


def copy_as(folder):
    copy = build.BUILD / folder
    shutil.rmtree(copy, ignore_errors=True)
    copy.mkdir(parents=True)
    for name in build.DRIVER_SOURCES:
        duplicate = shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy
        duplicate(CHECKOUT / name, copy / name)
    return copy


def objection(file, line):
    """Why the line cannot be changed, or nothing."""
    count = (CHECKOUT / DRIVER / file).read_text().count(line)
    return "" if count == 1 else f"{file} holds this {count} times, not once: {line}"


def tree(file, line, replacement):
    if reason := objection(file, line):
        raise RigError(reason)
    copy = copy_as("altered")
    path = copy / DRIVER / file
    path.write_text(path.read_text().replace(line, replacement))
    return copy
