# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Running the host's programs, and the failures that end the command."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path

OURS, STOCK = "mlx5_rdma", "mlx5_ib"
# An ordinary user's path lacks the folders of modprobe and rdma.
SEARCH_PATH = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
CHECKOUT = Path(__file__).resolve().parents[2]


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    IN_USE = 3


class Failure(Exception):
    """The command cannot go on. The message says why, in the user's terms."""

    def __init__(self, message: str, status: Exit = Exit.FAILED) -> None:
        super().__init__(message)
        self.status = status


def say(message: str) -> None:
    print(f"mlx5-rdma: {message}", file=sys.stderr, flush=True)


def find(program: str) -> str | None:
    return shutil.which(program, path=SEARCH_PATH)


def run(program: str, *arguments: str | Path) -> str:
    path = find(program)
    if not path:
        raise Failure(f"{program} is not installed")
    words = [str(word) for word in arguments]
    done = subprocess.run(
        [path, *words], capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        raise Failure(f"{program} {' '.join(words)} failed: {done.stderr.strip()[-2000:]}")
    return done.stdout


def output(program: str, *arguments: str) -> str | None:
    """Like run(), but a failure gives None."""
    try:
        return run(program, *arguments)
    except Failure:
        return None


def read(path: Path) -> str:
    """A file of sysfs may go at any moment, and then reads as empty."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def write(path: Path, text: str) -> None:
    """To sysfs, unbuffered: a buffer that failed to flush would be written again on closing."""
    with path.open("wb", buffering=0) as file:
        file.write(text.encode())


def kernel_log() -> list[str]:
    return (output("dmesg") or "").splitlines()


def is_loaded(module: str) -> bool:
    return Path("/sys/module", module, "initstate").exists()


def is_installed(module: str) -> bool:
    return output("modprobe", "--dry-run", module) is not None


def need_root(action: str) -> None:
    if os.geteuid():
        raise Failure(f"{action} needs root", Exit.USAGE)


def wait_until(holds: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
