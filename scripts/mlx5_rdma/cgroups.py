# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The limits of the rdma cgroup controller, which the kernel forgets with a device."""

from __future__ import annotations

import os
from pathlib import Path

from . import host


def limits_in(file: Path) -> dict[str, str]:
    """By device, such as "hca_handle=2 hca_object=max". One that has no limit is left out."""
    found = {}
    for name, *words in map(str.split, host.read(file).splitlines()):
        limits = [word for word in words if word.startswith("hca_")]
        if not all(limit.endswith("=max") for limit in limits):
            found[name] = " ".join(limits)
    return found


def survey() -> dict[str, dict[str, str]]:
    """By device, and then by file."""
    found: dict[str, dict[str, str]] = {}
    for _, top in host.mounts("cgroup", "cgroup2"):
        for folder, _, files in os.walk(top):
            file = Path(folder, "rdma.max")
            for name, limits in limits_in(file).items() if file.name in files else ():
                found.setdefault(name, {})[str(file)] = limits
    return found
