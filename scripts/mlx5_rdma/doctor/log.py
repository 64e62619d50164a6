# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The recent errors in the kernel log."""

from __future__ import annotations

import io
import re
import time
from collections.abc import Iterator
from itertools import dropwhile

from .. import host
from ..explain import causes, wording
from ..explain.findings import Damage, Error, Timeout, is_flush
from ..explain.scan import scan
from .problem import Problem, Severity, shortened

STAMP = re.compile(r"\[ *(\d+\.\d+)\]")
MOST_KINDS = 10
HEALTH = "devlink health show"
# What concerns the card itself, and is no finding of `explain`.
EVENTS = (
    (
        r"Fatal error \d+ detected|health compromised|the card is dead",
        Severity.ERROR,
        "the card has failed",
        "All its connections were lost. See whether it has recovered, and what firmware reported.",
        HEALTH,
    ),
    (
        r"High temperature",
        Severity.WARNING,
        "the card has overheated",
        "Check its airflow.",
        "grep . /sys/bus/pci/drivers/mlx5_core/*/hwmon/*/temp*_input",
    ),
    (
        r"Port module event\[error\]",
        Severity.WARNING,
        "the card has rejected a cable or a module",
        "Replace it with one that the card supports.",
        "ethtool -m NETDEV",
    ),
    (
        r"insufficient power",
        Severity.WARNING,
        "the slot gives the card too little power",
        "Move the card to a slot that gives more.",
        "lspci -vv | grep -E 'Mellanox|PowerLimit'",
    ),
)


def recent(seconds: int) -> list[str]:
    start = time.monotonic() - seconds

    def is_old(line: str) -> bool:
        stamp = STAMP.match(line)
        return not stamp or float(stamp[1]) < start

    return list(dropwhile(is_old, host.run("dmesg").split("\n")))


def is_grave(found: Error) -> bool:
    return isinstance(found, Timeout) and found.command is not None


def check(seconds: int, others: set[str]) -> Iterator[Problem]:
    """`others` are the names and addresses of the cards whose lines do not count."""
    lines = recent(seconds)

    def counts(line: str) -> bool:
        return others.isdisjoint(word.rstrip(":") for word in line.split())

    for pattern, severity, summary, advice, fix in EVENTS:
        seen = [line for line in lines if "mlx5" in line and re.search(pattern, line)]
        if seen := list(filter(counts, seen)):
            yield Problem(severity, summary, shortened(seen), advice, fix)
    tally = wording.Tally()
    for found in scan(io.BytesIO("\n".join(lines).encode())):
        if not isinstance(found, Damage) and not is_flush(found) and counts(lines[found.line - 1]):
            tally.add(found)
    by_gravity = sorted(tally.series.values(), key=lambda each: not is_grave(each.first))
    for series in by_gravity[:MOST_KINDS]:
        first, (cause, advice) = series.first, causes.of(series.first)
        repeats = [f"{series.count} times in all, last in: {lines[series.last_line - 1]}"]
        yield Problem(
            Severity.ERROR if is_grave(first) else Severity.WARNING,
            f"the log has an error: {wording.headline(first)}",
            [lines[first.line - 1], *(repeats if series.count > 1 else ())],
            f"{cause} Check {advice}",
            HEALTH if is_grave(first) else "dmesg | mlx5-rdma explain",
        )
