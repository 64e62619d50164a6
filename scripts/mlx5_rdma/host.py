# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Running the host's programs, and the failures that end the command."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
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
    """A terminal that has gone must not stop a switch half way."""
    with suppress(OSError):
        print(f"mlx5-rdma: {message}", file=sys.stderr, flush=True)


def find(program: str) -> str | None:
    return shutil.which(program, path=SEARCH_PATH)


def need(program: str) -> str:
    path = find(program)
    if not path:
        raise Failure(f"{program} is not installed")
    return path


def run(program: str, *arguments: str | Path) -> str:
    words = [str(word) for word in arguments]
    # A program inherits the command's lock, so one that outlives a kill holds up the next run.
    done = subprocess.run(
        [need(program), *words],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        close_fds=False,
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


def replace(path: Path, text: str) -> None:
    """Whatever stops this, the file is whole: the old one or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".new")
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.chmod(0o644)
    draft.replace(path)


def mounts(*kinds: str) -> Iterator[tuple[str, Path]]:
    """What is mounted of file systems of these types, and where. A blank is an octal escape."""
    for row in map(str.split, read(Path("/proc/self/mountinfo")).splitlines()):
        if row[row.index("-") + 1] in kinds:
            yield row[3], Path(re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), row[4]))


def kernel_log() -> list[str]:
    return (output("dmesg") or "").splitlines()


def is_loaded(module: str) -> bool:
    return Path("/sys/module", module, "initstate").exists()


def is_installed(module: str, *options: str) -> bool:
    return output("modprobe", "--dry-run", *options, module) is not None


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
