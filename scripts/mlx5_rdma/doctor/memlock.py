# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Limits on locked memory, against which every registration counts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .. import host
from .port import Port
from .problem import Problem, Severity, command

PROCESSES = Path("/proc")
ENOUGH = 1 << 30
NEARLY_FULL = 0.9
CAP_IPC_LOCK = 1 << 14
# The kernel gives the first user namespace this number, and honours the capability only there.
FIRST_USERS = "user:[4026531837]"
FOR_GOOD = "A service needs LimitMEMLOCK=infinity, and a container --ulimit memlock=-1."


def size(count: int) -> str:
    return f"{count >> 20} MiB" if count >= 1 << 20 else f"{count >> 10} KiB"


def value(path: Path, pattern: str) -> str:
    match = re.search(pattern, host.read(path))
    return match[1] if match else ""


def limit_of(process: Path) -> int | None:
    """None means that it has no limit, or has ended."""
    text = value(process / "limits", r"Max locked memory +(\d+)")
    return int(text) if text else None


def is_exempt(process: Path) -> bool:
    rights = int(value(process / "status", r"CapEff:\s+(\w+)") or "0", 16)
    try:
        return bool(rights & CAP_IPC_LOCK) and os.readlink(process / "ns/user") == FIRST_USERS
    except OSError:
        # Only root may see another user's namespace.
        return True


def check_session() -> Iterator[Problem]:
    limit = limit_of(PROCESSES / "self")
    if limit is not None and limit < ENOUGH:
        yield Problem(
            Severity.WARNING,
            "the memlock limit is low",
            [f"a program that starts from here can register {size(limit)}, unless it is root's"],
            f"Lift it, and log in again. {FOR_GOOD}",
            "echo '* - memlock unlimited' >/etc/security/limits.d/rdma.conf",
        )


def check(port: Port) -> Iterator[Problem]:
    for pid in sorted({row["pid"] for row in port.resources("pd") if "pid" in row}):
        process = PROCESSES / str(pid)
        limit = limit_of(process)
        pinned = int(value(process / "status", r"VmPin:\s+(\d+)") or 0) << 10
        if limit is None or is_exempt(process):
            continue
        if limit < ENOUGH or pinned >= limit * NEARLY_FULL:
            yield Problem(
                Severity.WARNING,
                f"the memlock limit of {host.read(process / 'comm')} (process {pid}) is low",
                [f"it has pinned {size(pinned)} of {size(limit)}"],
                f"A registration beyond that fails. {FOR_GOOD}",
                command("prlimit --pid {} --memlock=unlimited", pid),
            )
