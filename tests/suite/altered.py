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


def tree(file, line, replacement):
    copy = copy_as("altered")
    path = copy / DRIVER / file
    source = path.read_text()
    if source.count(line) != 1:
        raise RigError(f"{file} does not hold this once: {line}")
    path.write_text(source.replace(line, replacement))
    return copy
