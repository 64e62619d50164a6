# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Notes of steps that have begun, so that a command which was killed can be run again.

They tell of devices, and so end with a reboot as those do.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from . import host

FOLDER = Path("/run/mlx5-rdma")


def path_of(subject: str) -> Path:
    return FOLDER / f"{subject}.json"


def has(subject: str) -> bool:
    return os.path.exists(path_of(subject))


def read(subject: str) -> dict[str, Any]:
    return dict(json.loads(host.read(path_of(subject)) or "{}"))


def write(subject: str, note: dict[str, Any]) -> None:
    host.replace(path_of(subject), json.dumps(note, indent=2) + "\n")


def remove(subject: str) -> None:
    path_of(subject).unlink(missing_ok=True)
