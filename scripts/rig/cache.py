# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The cache, whose entries are either whole or absent, and the steps that fill it."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

RIG = Path(__file__).resolve().parent
CHECKOUT = RIG.parents[1]
PROGRESS_SECONDS = 30
LOG_TAIL_LINES = 30


class RigError(Exception):
    """The rig cannot go on. The message says why, in the user's terms."""


def say(message: str) -> None:
    print(f"vm: {message}", file=sys.stderr, flush=True)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:10]


def folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    path = Path(os.environ.get("MLX5_RDMA_CACHE") or Path(base) / "mlx5_rdma").resolve()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RigError(
            f"cannot create the cache {path}: {error.strerror}; MLX5_RDMA_CACHE names another place"
        ) from error
    return path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs of the rig away from `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another run, which is making {path.name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def entry(name: str, make: Callable[[Path], None], gib: int, resume: bool = False) -> Path:
    """Return a cache entry, which `make` first fills under another name if it is absent.

    With `resume`, `make` finds what an interrupted run left.
    """
    path = folder() / name
    if path.exists():
        return path
    with locked(path):
        if not path.exists():
            partial = path.with_name(f"{name}.partial")
            if partial.exists() and not resume:
                shutil.rmtree(partial)
            free = shutil.disk_usage(path.parent).free / 2**30
            if free < gib:
                raise RigError(f"{name} needs {gib} GiB in {path.parent}, which has {free:.1f}")
            partial.mkdir(exist_ok=True)
            make(partial)
            partial.rename(path)
    return path


def step(what: str, command: Sequence[str], log: Path, announce: bool = True) -> None:
    """Run a command into a log, with a sign of life while it lasts."""
    if announce:
        say(what)
    start = time.monotonic()
    with log.open("w") as out:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
    try:
        while process.poll() is None:
            try:
                process.wait(PROGRESS_SECONDS)
            except subprocess.TimeoutExpired:
                say(f"  {time.monotonic() - start:4.0f} s  {tail(log, 1).strip()[:70]}")
    finally:
        process.terminate()
        process.wait()
    if process.returncode:
        raise RigError(f"failed while {what}; {log} ends with:\n{tail(log, LOG_TAIL_LINES)}")


def tail(path: Path, lines: int) -> str:
    return "\n".join(path.read_text(errors="replace").splitlines()[-lines:])
