# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""An examination as text, as JSON and as an exit status."""

from __future__ import annotations

import json
from dataclasses import asdict

from ..explain.wording import paragraph
from .examine import Examination, Place
from .problem import Problem

# 2 and 3 have the meanings that they have for every command.
STATUSES = {"healthy": 0, "error": 1, "warning": 4}


def verdict(result: Examination) -> str:
    return result.findings[0][1].severity.name.lower() if result.findings else "healthy"


def as_json(result: Examination) -> str:
    findings = [
        {**asdict(place), **asdict(problem), "severity": problem.severity.name.lower()}
        for place, problem in result.findings
    ]
    unchecked = [{**asdict(place), "reason": reason} for place, reason in result.unchecked]
    whole = {"status": verdict(result), "findings": findings, "unchecked": unchecked}
    return json.dumps(whole, indent=2)


def subject(place: Place) -> str:
    return f"{place.device} ({place.pci})" if place.device else place.pci or "this host"


def printable(line: str) -> str:
    """A process chooses its own name, and must not steer root's terminal with it."""
    return "".join(sign if sign.isprintable() else "?" for sign in line)


def describe(place: Place, problem: Problem) -> list[str]:
    return [
        f"{problem.severity.name}: {subject(place)}: {problem.summary}",
        *(f"  Evidence: {line}" for line in problem.evidence),
        *paragraph("Advice", problem.advice).splitlines(),
        f"  Run: {problem.fix}",
    ]


def as_text(result: Examination) -> str:
    lines = [line for finding in result.findings for line in describe(*finding)]
    lines += (f"Not checked: {p.check} of {subject(p)}: {why}" for p, why in result.unchecked)
    if not result.findings:
        lines.append("No problem was found.")
    return "\n".join(map(printable, lines))
