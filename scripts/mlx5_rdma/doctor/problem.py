# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a check finds. One that cannot look raises Failure."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

MOST_EVIDENCE = 8


class Severity(IntEnum):
    # Something does not work.
    ERROR = 0
    # Something is slow or at risk.
    WARNING = 1


@dataclass(frozen=True)
class Problem:
    severity: Severity
    summary: str
    evidence: Sequence[str]
    advice: str
    # For a shell. Where no command can mend the fault, it shows where to go on.
    fix: str


def command(template: str, *values: object) -> str:
    """A netdev's name may hold what a shell would run."""
    return template.format(*(shlex.quote(str(value)) for value in values))


def shortened(lines: Sequence[str]) -> list[str]:
    rest = len(lines) - MOST_EVIDENCE
    return [*lines[:MOST_EVIDENCE], *([f"and {rest} more"] if rest > 0 else [])]
