# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The outcome of one test, and the groups that yield them."""

import re
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    verdict: str
    name: str
    detail: str = ""


@dataclass(frozen=True)
class Group:
    name: str
    run: Callable[[], Iterable[Outcome]]
    # What a part of the long run takes beside another.
    minutes: float = 0
    # It runs alone, since it keeps both cores busy or needs what the others leave.
    is_heavy: bool = False


def check(name, holds, detail=""):
    return Outcome("ok", name) if holds else Outcome("fail", name, detail)


def reported(output):
    """Read RESULT lines. A failure's detail is the output since the result before it."""
    start = 0
    for match in re.finditer(r"^RESULT (ok|fail|skip) (\S+) ?(.*)$", output, re.MULTILINE):
        verdict, name, detail = match.groups()
        if verdict == "fail":
            detail += output[start : match.start()]
        start = match.end()
        yield Outcome(verdict, name, detail)


def capture(command, **options):
    """Return a command's status and all its output."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        **options,
    )
    return done.returncode, done.stdout
