# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Reading a log, and printing what it holds."""

from __future__ import annotations

import json
import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from typing import BinaryIO

from ..host import say
from . import causes, text
from .dumps import HEADING, Dumps
from .findings import Completion, Damage, Finding, Refusal
from .messages import Messages
from .rows import Rows

# Any other line can only end a row.
OF_INTEREST = re.compile(r"[0-9a-f]{8}|error|wqe dump")


def scan(source: BinaryIO) -> Iterator[Finding]:
    rows, dumps, messages = Rows(), Dumps(), Messages()
    for number, line in text.lines(source):
        if not rows.is_idle or OF_INTEREST.search(line):
            at = 0
            for heading in [*HEADING.finditer(line), None]:
                for row in rows.feed(number, line[at : heading.end() if heading else None]):
                    yield from dumps.add(row)
                if heading:
                    yield from dumps.heading(number, heading)
                    at = heading.end()
        yield from messages.feed(number, line)
    for row in rows.close():
        yield from dumps.add(row)
    yield from dumps.close()
    yield from messages.close()


def fields(found: Completion) -> dict[str, object]:
    status, meaning, check = causes.of_completion(
        found.syndrome, found.vendor_syndrome, found.hardware_syndrome
    )
    return {"status": status, **asdict(found), "cause": meaning, "check": check}


def paragraph(label: str, words: object) -> str:
    return textwrap.fill(f"{label}: {words}", 100, initial_indent="  ", subsequent_indent="    ")


def describe_completion(found: Completion) -> str:
    known = fields(found)
    owner = f" of {found.owner}" if found.owner else ""
    return "\n".join(
        [
            f"line {found.line}: {known['status']}: {found.opcode} failed on QP {found.qpn}"
            f" ({found.qpn:#x}){owner}, at WQE {found.wqe_counter}",
            f"  Syndrome {found.syndrome:#04x}, vendor syndrome {found.vendor_syndrome:#04x}",
            paragraph("Likely cause", known["cause"]),
            paragraph("Check", known["check"]),
        ]
    )


def describe_refusal(found: Refusal) -> str:
    if found.status is None or found.syndrome is None:
        advice = "mlx5_core's line just before this one has the command and its syndrome."
        return f"line {found.line}: {found.what}\n{paragraph('Check', advice)}"
    status, meaning, check = causes.of_refusal(found.status, found.syndrome)
    return "\n".join(
        [
            f"line {found.line}: firmware refused {found.what}: {status}",
            f"  Status {found.status:#04x}, syndrome {found.syndrome:#x}",
            paragraph("Likely cause", meaning),
            paragraph("Check", check),
        ]
    )


def write(source: BinaryIO, as_json: bool) -> bool:
    """Print each finding as it comes. Return whether nothing was damaged."""
    completions, others, is_whole = 0, 0, True
    for found in scan(source):
        if isinstance(found, Damage):
            say(f"line {found.line}: {found.problem}, so it is not decoded")
            is_whole = False
        elif isinstance(found, Refusal):
            print(describe_refusal(found), file=sys.stderr if as_json else sys.stdout)
            others += 1
        else:
            opening = ",\n " if completions else "["
            shown = opening + json.dumps(fields(found)) if as_json else describe_completion(found)
            print(shown, end="" if as_json else "\n")
            completions += 1
    if as_json:
        print("]" if completions else "[]")
    if is_whole and not completions and not others:
        say("the log holds no error CQE and no firmware refusal")
    return is_whole
